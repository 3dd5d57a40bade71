#include "cluster_sim/ring/gossiper.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/random.h"
#include "cluster_sim/ring/disk_layout.h"

namespace gemel::sim {
namespace {

constexpr Duration kRoundInterval = std::chrono::seconds(1);
// A node that was paused for longer has heard nothing through its own fault.
constexpr Duration kLongestOwnPause = std::chrono::seconds(5);

}  // namespace

Gossiper::Gossiper(Process& process, Membership& membership, const RingSettings& settings)
    : process_(process),
      membership_(membership),
      settings_(settings),
      last_round_(process.Elapsed()) {
  // What the disk remembers of the peers is older than any news, but must still be passed on. A
  // newcomer that heard only of the nodes that are up would join without asking the others.
  constexpr Version kRemembered{.generation = 0, .heartbeat = 1};
  for (const NodeId peer : membership_.Members()) {
    PeerAt(peer) = {.version = kRemembered, .announced = kRemembered};
  }
  StartGeneration();

  process_.On<Syn>([this](NodeId from, const Syn& syn) { AnswerSyn(from, syn); });
  process_.On<Ack>([this](NodeId from, const Ack& ack) { AnswerAck(from, ack); });
  process_.On<Ack2>([this](NodeId, const Ack2& ack) {
    for (const News& news : ack.news) Apply(news);
  });
  process_.Serve<Echo>([this](NodeId, const Echo& echo, const Responder<News>& respond) {
    Apply(echo.news);
    NoticeOwnChanges();
    respond(NewsOf(process_.id(), {}));
  });
  process_.On<ConnectionRestored>([this](NodeId peer, ConnectionRestored) { Greet(peer); });
  process_.On<ConnectionLost>([this](NodeId peer, ConnectionLost) {
    ++PeerAt(peer).lost_connections;
    membership_.MarkDown(peer);
  });

  process_.Later(Duration::zero(), [this] {
    for (const NodeId peer : membership_.Members()) Greet(peer);
    SendSyns();
  });
  // Nodes that start together should not gossip in step.
  process_.Later(Duration(process_.random().Below(kRoundInterval.count())), [this] { Round(); });
}

void Gossiper::StartGeneration() {
  const auto stored = process_.disk().Get(storage::kDefaultSpace, kGenerationKey);
  const std::uint32_t generation = (stored ? LoadBig<std::uint32_t>(stored->data()) : 0) + 1;
  PeerAt(process_.id()).version.generation = generation;

  std::string value;
  AppendBig(value, generation);
  process_.Put(kGenerationKey, value);
  // Even a node that syncs only now and then must never use a generation twice.
  process_.disk().Commit();
}

void Gossiper::Round() {
  ++peers_[process_.id()].version.heartbeat;
  for (Peer& peer : peers_) peer.was_greeted_this_round = false;
  const Duration previous_round = std::exchange(last_round_, process_.Elapsed());
  if (last_round_ - previous_round <= kLongestOwnPause) ConvictTheSilent();
  SendSyns();
  process_.Later(kRoundInterval, [this] { Round(); });
}

void Gossiper::ConvictTheSilent() {
  for (NodeId node = 0; node < peers_.size(); ++node) {
    if (node == process_.id() || !membership_.IsUp(node)) continue;
    if (peers_[node].detector.Phi(process_.Elapsed()) <= FailureDetector::kThreshold) continue;
    process_.Count("convicted by phi");
    membership_.MarkDown(node);
  }
}

// Besides a live peer, it sometimes tries one that is down, to find out that it is back, and a
// seed, so that two groups cannot go on gossiping apart.
void Gossiper::SendSyns() {
  NoticeOwnChanges();
  Syn syn;
  syn.versions.reserve(peers_.size());
  for (const Peer& peer : peers_) syn.versions.push_back(peer.version);

  std::vector<NodeId> live;
  std::vector<NodeId> down;
  for (const NodeId node : membership_.Members()) {
    if (node != process_.id()) (membership_.IsUp(node) ? live : down).push_back(node);
  }
  std::vector<NodeId> seeds = settings_.seeds;
  std::erase(seeds, process_.id());

  Random& random = process_.random();
  const auto send_to_one_of = [&](const std::vector<NodeId>& nodes) {
    process_.Send(nodes[random.Below(nodes.size())], syn);
  };
  if (!live.empty()) send_to_one_of(live);
  if (random.Below(live.size() + 1) < down.size()) send_to_one_of(down);
  if (random.Below(live.size() + 1) < seeds.size()) send_to_one_of(seeds);
}

void Gossiper::AnswerSyn(NodeId from, const Syn& syn) {
  NoticeOwnChanges();
  PeerAt(syn.versions.size() - 1);
  Ack ack;
  for (NodeId node = 0; node < peers_.size(); ++node) {
    const Version ours = peers_[node].version;
    const Version theirs = node < syn.versions.size() ? syn.versions[node] : Version{};
    if (ours > theirs) ack.news.push_back(NewsOf(node, theirs));
    if (ours < theirs) ack.wanted.emplace_back(node, ours);
  }
  process_.Send(from, std::move(ack));
}

void Gossiper::AnswerAck(NodeId from, const Ack& ack) {
  for (const News& news : ack.news) Apply(news);
  has_compared_notes_ = true;
  NoticeOwnChanges();
  Ack2 answer;
  for (const auto& [node, theirs] : ack.wanted) {
    if (PeerAt(node).version > theirs) answer.news.push_back(NewsOf(node, theirs));
  }
  if (!answer.news.empty()) process_.Send(from, std::move(answer));
}

void Gossiper::Greet(NodeId peer, const Action& on_answer) {
  if (peer == process_.id()) return;
  NoticeOwnChanges();
  PeerAt(peer).was_greeted_this_round = true;
  const auto echo = std::make_shared<const Echo>(NewsOf(process_.id(), {}));
  process_.Call(peer, echo,
                [this, peer, on_answer, lost = peers_[peer].lost_connections](const News& news) {
                  Apply(news);
                  if (lost == peers_[peer].lost_connections) {
                    peers_[peer].detector.Heard(process_.Elapsed());
                    membership_.MarkUp(peer);
                  }
                  if (on_answer) on_answer();
                });
}

void Gossiper::NoticeOwnChanges() {
  const AnnouncementPtr& current = membership_.AnnouncementOf(process_.id());
  if (current == last_announced_) return;
  last_announced_ = current;
  Peer& own = peers_[process_.id()];
  ++own.version.heartbeat;
  own.announced = own.version;
}

Gossiper::News Gossiper::NewsOf(NodeId node, Version known) const {
  const Peer& peer = peers_[node];
  return {node, peer.version, peer.announced,
          peer.announced > known ? membership_.AnnouncementOf(node) : nullptr};
}

void Gossiper::Apply(const News& news) {
  Peer& peer = PeerAt(news.node);
  if (news.node == process_.id() || news.version <= peer.version) return;
  const bool is_announcement_new = news.announced > peer.announced;
  // It answers what this node knew before a restart, and leaves out what it has since forgotten.
  if (is_announcement_new && !news.announcement) return;

  peer.version = news.version;
  peer.announced = news.announced;
  peer.detector.Heard(process_.Elapsed());
  if (is_announcement_new) membership_.Learn(news.node, news.announcement);
  if (!membership_.IsUp(news.node) && !peer.was_greeted_this_round) Greet(news.node);
}

Gossiper::Peer& Gossiper::PeerAt(NodeId node) {
  if (node >= peers_.size()) peers_.resize(node + 1);
  return peers_[node];
}

}  // namespace gemel::sim
