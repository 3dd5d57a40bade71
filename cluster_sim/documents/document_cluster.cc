#include "cluster_sim/documents/document_cluster.h"

#include <algorithm>

#include "cluster_sim/replica_set/member.h"
#include "document_layer/commands/request.h"
#include "document_layer/oplog/replay.h"
#include "storage/open_engine.h"

namespace gemel::sim {

using replication::LocalMember;
using replication::Member;
using replication::MemberConfig;
using replication::SetConfig;

std::unique_ptr<storage::Engine> DocumentDisks::Open(const std::string& /*node_name*/) {
  return storage::OpenEngine({.kind = storage::EngineKind::kMemory});
}

DocumentCluster::DocumentCluster(Random& random, const KernelOptions& options, DocumentDisks& disks)
    : Cluster(random, options), disks_(disks) {
  settings_.on_elected = [this](const SetConfig& set, std::int64_t term, NodeId winner) {
    const auto [earlier, is_first] = winners_.emplace(std::pair(set.name, term), winner);
    if (is_first) return;
    double_election_ =
        fmt::format("{} and {} both won term {}", NameOf(earlier->second), NameOf(winner), term);
  };
}

DocumentCluster::~DocumentCluster() { DestroyNodes(); }

std::size_t DocumentCluster::NextPort() const {
  return first_endpoint_.port == 0 ? 0 : first_endpoint_.port + names_.size();
}

NodeId DocumentCluster::AddNode(const std::string& name) {
  const std::size_t port = NextPort();
  if (port > UINT16_MAX) throw BadCommand("{} would be at port {}, and there is none", name, port);
  const NodeId node = AddMachine(name, "", disks_.Open(name));
  names_.push_back(name);
  present_.push_back(node);
  settings_.endpoints.push_back({first_endpoint_.address, static_cast<std::uint16_t>(port)});
  return node;
}

SetConfig& DocumentCluster::AddSet(std::string name) {
  return sets_.emplace_back(SetConfig{std::move(name)});
}

NodeId DocumentCluster::AddMember(SetConfig& set, const std::string& name, MemberConfig member) {
  member.node = AddNode(name);
  return set.members.emplace_back(std::move(member)).node;
}

void DocumentCluster::StartSet(const SetConfig& set) {
  const auto fitness = [](Member* member) {
    return std::pair(member->local().applied(), member->local().own_config().priority);
  };
  Member* fittest = nullptr;
  for (const MemberConfig& config : set.members) {
    Start(config.node);
    Member* member = FindMember(config.node);
    if (!member->elections().MayStand()) continue;
    if (fittest == nullptr || fitness(member) > fitness(fittest)) fittest = member;
  }
  if (fittest == nullptr) return;
  fittest->local().process().Later(Duration::zero(), [fittest] { fittest->elections().Stand(); });
}

void DocumentCluster::Retire(NodeId node) {
  Stop(node);
  std::erase(present_, node);
  if (SetConfig* set = SetOf(node)) {
    std::erase_if(set->members, [node](const MemberConfig& member) { return member.node == node; });
    ++set->version;
    AnnounceChangeOf(*set);
  }
}

void DocumentCluster::AnnounceChangeOf(const SetConfig& set) {
  for (const MemberConfig& config : set.members) {
    if (Member* member = FindMember(config.node)) member->local().Announce();
  }
}

SetConfig* DocumentCluster::SetOf(NodeId node) {
  for (SetConfig& set : sets_) {
    if (set.Find(node) != nullptr) return &set;
  }
  return nullptr;
}

void DocumentCluster::SetLag(NodeId node, Duration lag) {
  SetConfig* set = SetOf(node);
  if (set == nullptr) throw BadCommand("{} is no member of a replica set", NameOf(node));
  MemberConfig& config = *std::ranges::find(set->members, node, &MemberConfig::node);
  first_lags_.emplace(node, std::exchange(config.lag, lag));
  if (Member* member = FindMember(node)) member->local().Announce();
}

void DocumentCluster::EndLags() {
  for (const auto& [node, lag] : first_lags_) {
    if (SetOf(node) != nullptr) SetLag(node, lag);
  }
}

std::unique_ptr<Node> DocumentCluster::Boot(Process& process) {
  return std::make_unique<Member>(process, *SetOf(process.id()), settings_);
}

Member* DocumentCluster::FindMember(NodeId node) const {
  return dynamic_cast<Member*>(FindNode(node));
}

Member* DocumentCluster::PrimaryOf(const SetConfig& set) {
  Member* primary = nullptr;
  for (const MemberConfig& config : set.members) {
    Member* member = IsServing(config.node) ? FindMember(config.node) : nullptr;
    if (member == nullptr || !member->local().is_primary()) continue;
    if (primary == nullptr || member->local().term() > primary->local().term()) primary = member;
  }
  return primary;
}

NodeId DocumentCluster::NodeNamed(std::string_view name) const {
  std::string known;
  for (const NodeId node : present_) {
    if (name == names_[node] || name == settings_.HostOf(node)) return node;
    known.append(known.empty() ? "" : ", ").append(names_[node]);
  }
  throw BadCommand("there is no node '{}'. They are {}", name, known);
}

std::vector<storage::Image> DocumentCluster::Save() {
  std::vector<storage::Image> images;
  for (const SetConfig& set : sets_) {
    Member* primary = PrimaryOf(set);
    if (primary == nullptr) throw BadCommand("{} has no primary", set.name);
    images.push_back(primary->local().database().Save());
  }
  return images;
}

void DocumentCluster::Restore(std::span<const storage::Image> images) {
  const storage::Image empty;
  for (std::size_t i = 0; i < sets_.size(); ++i)
    Restore(sets_[i], images.empty() ? empty : images[i]);
}

// Each oplog begins afresh with the same entry, so the secondaries have nothing to roll back.
void DocumentCluster::Restore(const SetConfig& set, const storage::Image& image) {
  std::vector<LocalMember*> members;
  document::Timestamp time = 0;
  for (const MemberConfig& config : set.members) {
    if (config.is_arbiter) continue;
    if (!IsServing(config.node) || PrimaryOf(set) == nullptr ||
        FindMember(config.node)->local().role() == replication::Role::kSyncing) {
      throw BadCommand("{} is not ready for a restore. Try again", set.name);
    }
    members.push_back(&FindMember(config.node)->local());
    time = std::max(time, members.back()->state().oplog.last_given());
  }
  for (LocalMember* member : members) {
    member->database().Restore(image, time);
    member->Reload();
  }
  LocalMember& primary = PrimaryOf(set)->local();
  primary.WriteNoOp("restored");
  const document::CopiedEntry first = primary.state().oplog.EntriesAfter(0, 1).front();
  for (LocalMember* member : members) {
    if (member != &primary) Replay(member->state(), first);
  }
}

bool DocumentCluster::CanTalk(NodeId one, NodeId other) {
  const Network& network = kernel().network();
  return IsServing(one) && IsServing(other) && !network.IsCut(one, other) &&
         !network.IsCut(other, one);
}

// A primary that has gone is not waited for: it takes an election to replace it.
bool DocumentCluster::HasNoticed() {
  for (const SetConfig& set : sets_) {
    for (const MemberConfig& one : set.members) {
      for (const MemberConfig& other : set.members) {
        if (one.node == other.node || !CanTalk(one.node, other.node)) continue;
        const LocalMember& truth = FindMember(other.node)->local();
        const replication::Heartbeat* belief =
            FindMember(one.node)->heartbeats().LastFrom(other.node);
        if (belief == nullptr || belief->role != truth.role() || belief->term != truth.term()) {
          return false;
        }
      }
    }
  }
  return true;
}

bool DocumentCluster::IsSettled() {
  return HasNoticed() &&
         std::ranges::all_of(sets_, [this](const SetConfig& set) { return IsSettled(set); });
}

bool DocumentCluster::IsSettled(const SetConfig& set) {
  Member* primary = PrimaryOf(set);
  if (primary == nullptr) return false;
  LocalMember& leader = primary->local();
  int reached = 0;
  for (const MemberConfig& config : set.members) {
    if (!CanTalk(leader.id(), config.node)) continue;
    ++reached;
    LocalMember& member = FindMember(config.node)->local();
    if (member.primary() != leader.id() || member.role() == replication::Role::kSyncing)
      return false;
    // One that lags on purpose may never have caught up.
    if (config.is_arbiter || config.lag != Duration::zero()) continue;
    if (member.applied() != leader.applied() || member.commit_point() != leader.commit_point() ||
        primary->source().PositionOf(config.node) != leader.applied()) {
      return false;
    }
  }
  return reached >= set.majority_of_votes();
}

}  // namespace gemel::sim
