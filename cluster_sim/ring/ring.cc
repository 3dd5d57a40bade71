#include "cluster_sim/ring/ring.h"

#include <algorithm>
#include <set>

#include "base/random.h"
#include "storage/open_engine.h"
#include "wide_column_layer/rows/cell.h"
#include "wide_column_layer/types/random_uuid.h"

namespace gemel::sim {

std::unique_ptr<storage::Engine> Disks::Open(NodeId /*node*/) {
  return storage::OpenEngine(
      {.kind = storage::EngineKind::kMemory, .merge = wide_column::MergeRows});
}

Ring::Ring(Random& random, const KernelOptions& options, Disks& disks)
    : Cluster(random, options), disks_(disks) {}

void Ring::Found(Topology topology) {
  topology_ = std::move(topology);
  topology_.DrawTokens(kernel().random());
  disks_.Record(topology_);
  settings_.partitioner = topology_.partitioner;
  ChooseSeeds();
  for (NodeId node = 0; node < topology_.nodes.size(); ++node) AddMachineFor(node);
  for (const NodeId node : topology_.Members()) Start(node);
}

// The first of each data centre. A node that is joining knows too little to be one.
void Ring::ChooseSeeds() {
  settings_.seeds.clear();
  std::set<std::string_view> datacenters;
  for (const NodeId node : topology_.Members()) {
    if (datacenters.insert(topology_.nodes[node].datacenter).second)
      settings_.seeds.push_back(node);
  }
}

void Ring::AddMachineFor(NodeId node) {
  const NodeSpec& spec = topology_.nodes[node];
  AddMachine(NodeName(node), spec.datacenter,
             spec.status == Status::kLeft ? Disks().Open(node) : disks_.Open(node));
}

NodeId Ring::NodeNamed(std::string_view name) const {
  for (NodeId node = 0; node < kernel().size(); ++node) {
    if (name != NodeName(node) && name != AddressOf(node)) continue;
    if (topology_.nodes[node].status == Status::kLeft)
      throw BadCommand("{} has left the ring", name);
    return node;
  }
  throw BadCommand("there is no node '{}'. They are node1 to node{}", name, kernel().size());
}

std::vector<RingNode*> Ring::Running() {
  std::vector<RingNode*> running;
  for (NodeId node = 0; node < kernel().size(); ++node) {
    if (RingNode* found = FindRunning(node)) running.push_back(found);
  }
  return running;
}

RingNode& Ring::GetRunning(NodeId node) {
  if (FindRunning(node) == nullptr) throw BadCommand("{} is stopped", NodeName(node));
  return *FindRunning(node);
}

RingNode& Ring::AnyRunning() {
  for (NodeId node = 0; node < kernel().size(); ++node) {
    if (RingNode* serving = FindServing(node)) return *serving;
  }
  throw BadCommand("no node is running");
}

std::unique_ptr<Node> Ring::Boot(Process& process) {
  const NodeId node = process.id();
  const NodeSpec& spec = topology_.nodes[node];
  const Announcement first{spec.datacenter, spec.rack,
                           wide_column::RandomUuidFrom(process.random()), spec.tokens, spec.status};
  // A node cannot be destroyed from inside one of its own events.
  const auto on_left = [this, node] {
    kernel().events().Schedule(Duration::zero(), nullptr, [this, node] { Retire(node); });
  };
  return std::make_unique<RingNode>(process, settings_, first, on_left);
}

void Ring::CheckReadyToMove() {
  if (IsMoving()) throw BadCommand("another node is still joining or leaving");
  const std::vector<NodeId> members = topology_.Members();
  for (const NodeId node : members) {
    const Membership& view = GetRunning(node).membership();
    for (const NodeId other : members) {
      if (view.IsUp(other)) continue;
      throw BadCommand("{} cannot reach {}, and a move needs every node", NodeName(node),
                       NodeName(other));
    }
  }
}

NodeId Ring::Add(NodeSpec spec) {
  CheckReadyToMove();
  if (kernel().size() == kMostNodes) throw BadCommand("a ring has at most {} nodes", kMostNodes);
  Topology grown = topology_;
  spec.status = Status::kJoining;
  grown.nodes.push_back(std::move(spec));
  grown.DrawTokens(kernel().random());
  disks_.Record(grown);
  topology_ = std::move(grown);

  const NodeId node = kernel().size();
  AddMachineFor(node);
  Start(node);
  return node;
}

void Ring::Remove(NodeId node) {
  CheckReadyToMove();
  RingNode& leaver = GetRunning(node);
  const std::string& datacenter = topology_.nodes[node].datacenter;
  const std::vector<NodeId> members = topology_.Members();
  if (members.size() == 1) throw BadCommand("the last node cannot leave");

  const auto neighbours = std::ranges::count(
      members, datacenter, [this](NodeId member) { return topology_.nodes[member].datacenter; });
  for (const auto& [keyspace, replication] : leaver.columns().Keyspaces()) {
    const auto here = replication.copies_by_datacenter.find(datacenter);
    const bool would_lack_copies = here != replication.copies_by_datacenter.end()
                                       ? here->second >= neighbours
                                       : replication.copies >= std::ssize(members);
    if (!would_lack_copies) continue;
    throw BadCommand(
        "too few nodes would be left for the copies of {}. Lower its replication first", keyspace);
  }
  leaver.mover().Leave();
}

void Ring::Retire(NodeId node) {
  topology_.nodes[node].status = Status::kLeft;
  disks_.Record(topology_);
  Stop(node);
  ChooseSeeds();
}

bool Ring::IsMoving() {
  return std::ranges::any_of(Running(), [](RingNode* node) { return node->mover().is_moving(); });
}

bool Ring::HasNoticed() {
  return EveryViewHolds([](const Membership&, RingNode&) { return true; });
}

bool Ring::IsSettled() {
  return !IsMoving() && EveryViewHolds([](const Membership& view, RingNode& other) {
    const Announcement& truth = other.membership().own();
    const Announcement& belief = *view.Find(other.process().id());
    return &belief == &truth || belief == truth;
  });
}

bool Ring::EveryViewHolds(bool (*is_right)(const Membership& view, RingNode& reachable)) {
  const std::vector<NodeId> members = topology_.Members();
  const auto is_paused = [this](NodeId node) { return kernel().process(node).is_paused(); };
  for (const NodeId node : members) {
    if (FindRunning(node) == nullptr || is_paused(node)) continue;
    const Membership& view = FindRunning(node)->membership();
    for (const NodeId other : members) {
      if (other == node || is_paused(other)) continue;
      const bool is_reachable = FindRunning(other) != nullptr &&
                                !kernel().network().IsCut(node, other) &&
                                !kernel().network().IsCut(other, node);
      if (view.IsUp(other) != is_reachable) return false;
      if (is_reachable && !is_right(view, *FindRunning(other))) return false;
    }
  }
  return true;
}

}  // namespace gemel::sim
