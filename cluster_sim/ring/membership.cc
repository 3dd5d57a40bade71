#include "cluster_sim/ring/membership.h"

#include <algorithm>

#include "cluster_sim/ring/disk_layout.h"
#include "storage/key_encoding.h"

namespace gemel::sim {
namespace {

// status (1), data centre, rack, host id, schema version, count of tokens (4), tokens.
std::string Encode(const Announcement& about) {
  std::string bytes;
  storage::AppendKeyInteger(bytes, static_cast<char>(about.status));
  for (const auto* text : {&about.datacenter, &about.rack, &about.host_id, &about.schema_version}) {
    storage::AppendKeyBytes(bytes, *text);
  }
  storage::AppendKeyInteger<std::uint32_t>(bytes, about.tokens.size());
  for (const Token& token : about.tokens) storage::AppendKeyBytes(bytes, token);
  return bytes;
}

Announcement Decode(std::string_view bytes) {
  storage::KeyReader reader(bytes);
  Announcement about{.status = static_cast<Status>(reader.ReadInteger<char>())};
  for (auto* text : {&about.datacenter, &about.rack, &about.host_id, &about.schema_version}) {
    *text = reader.ReadBytes();
  }
  about.tokens.resize(reader.ReadInteger<std::uint32_t>());
  for (Token& token : about.tokens) token = reader.ReadBytes();
  return about;
}

}  // namespace

std::string_view NameOf(Status status) {
  switch (status) {
    case Status::kJoining:
    case Status::kTakingOver:
      return "Joining";
    case Status::kNormal:
      return "Normal";
    case Status::kLeaving:
    case Status::kHandingOver:
      return "Leaving";
    case Status::kLeft:
      break;
  }
  return "Left";
}

Membership::Membership(Process& process, const Announcement& first) : process_(process) {
  Load();
  if (Find(self()) == nullptr) Announce(first);
  peers_[self()].is_up = true;
}

void Membership::Load() {
  const auto peers =
      process_.disk().Scan(storage::kDefaultSpace, storage::KeyRange::WithPrefix(kPeerPrefix));
  for (peers->SeekToFirst(); peers->valid(); peers->Next()) {
    const auto node = LoadBig<NodeId>(peers->key().data() + kPeerPrefix.size());
    PeerAt(node).announcement = std::make_shared<const Announcement>(Decode(peers->value()));
  }
}

void Membership::Store(NodeId node) {
  std::string key(kPeerPrefix);
  AppendBig(key, node);
  process_.Put(key, Encode(*Find(node)));
}

Membership::Peer& Membership::PeerAt(NodeId node) {
  if (node >= peers_.size()) peers_.resize(node + 1, {.down_since = process_.Now()});
  return peers_[node];
}

std::vector<NodeId> Membership::Members() const {
  std::vector<NodeId> members;
  for (NodeId node = 0; node < peers_.size(); ++node) {
    if (Find(node) != nullptr && Find(node)->status != Status::kLeft) members.push_back(node);
  }
  return members;
}

Duration Membership::Downtime(NodeId node) const {
  if (node >= peers_.size() || IsUp(node)) return Duration::zero();
  return process_.Now() - peers_[node].down_since;
}

std::shared_ptr<const Placement> Membership::PlacementOf(const Replication& replication) {
  for (const auto& [known, placement] : placements_) {
    if (known == replication) return placement;
  }
  std::vector<Member> members;
  for (const NodeId node : Members()) members.push_back({node, Find(node)});
  return placements_.emplace_back(replication, std::make_shared<Placement>(members, replication))
      .second;
}

void Membership::AnnounceSchema(std::string version) {
  if (version == own().schema_version) return;
  Announcement changed = own();
  changed.schema_version = std::move(version);
  Announce(changed);
}

void Membership::AnnounceStatus(Status status) {
  Announcement changed = own();
  changed.status = status;
  Announce(changed);
}

void Membership::Announce(const Announcement& announcement) {
  Learn(self(), std::make_shared<const Announcement>(announcement));
}

void Membership::Learn(NodeId node, AnnouncementPtr announcement) {
  const AnnouncementPtr now = announcement;
  const AnnouncementPtr before = std::exchange(PeerAt(node).announcement, std::move(announcement));
  if (before && *before == *now) return;
  Store(node);
  if (!before || before->status != now->status) placements_.clear();
  if (node == self()) return;

  if (now->status == Status::kLeft) {
    if (before && before->status != Status::kLeft) Tell(node, PeerEvent::kLeft);
    return MarkDown(node);
  }
  if (AnswersReads(now->status) && !(before && AnswersReads(before->status))) {
    Tell(node, PeerEvent::kJoined);
  }
  if (!before || before->schema_version != now->schema_version) {
    Tell(node, PeerEvent::kSchemaChanged);
  }
}

void Membership::MarkUp(NodeId node) {
  if (Find(node) == nullptr || Find(node)->status == Status::kLeft) return;
  if (std::exchange(peers_[node].is_up, true)) return;
  process_.Note("sees up", "{}", NodeName(node));
  Tell(node, PeerEvent::kUp);
}

void Membership::MarkDown(NodeId node) {
  if (!IsUp(node)) return;
  peers_[node].is_up = false;
  peers_[node].down_since = process_.Now();
  process_.Note("sees down", "{}", NodeName(node));
  Tell(node, PeerEvent::kDown);
}

void Membership::Tell(NodeId node, PeerEvent event) {
  for (const Watcher& watcher : watchers_) watcher(node, event);
}

}  // namespace gemel::sim
