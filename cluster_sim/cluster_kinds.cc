#include "cluster_sim/cluster_kinds.h"

#include <algorithm>

#include "cluster_sim/controls/controls.h"
#include "cluster_sim/controls/ring_controls.h"
#include "cluster_sim/documents/document_stage.h"
#include "cluster_sim/documents/replica_set.h"
#include "cluster_sim/documents/replica_set_inventor.h"
#include "cluster_sim/explore/ring_inventor.h"
#include "cluster_sim/regions/region_kind.h"
#include "cluster_sim/scenario/ring_stage.h"
#include "cluster_sim/sharding/inventor.h"
#include "cluster_sim/sharding/sharded_cluster.h"

namespace gemel::sim {
namespace {

using sharding::ShardedCluster;

std::unique_ptr<Stage> MakeRingStage(std::uint64_t seed) {
  return std::make_unique<RingStage>(seed);
}

template <class Kind>
std::unique_ptr<DocumentCluster> MakeDocuments(Random& random, const KernelOptions& options,
                                               DocumentDisks& disks) {
  return std::make_unique<Kind>(random, options, disks);
}

template <class Kind>
std::unique_ptr<Stage> MakeDocumentStage(std::uint64_t seed) {
  return std::make_unique<DocumentStage>(seed, MakeDocuments<Kind>, Kind::kTopologyVerbs);
}

constexpr std::string_view kRingMechanisms[] = {"hints", "read-repair", "paxos"};
constexpr std::string_view kReplicaSetMechanisms[] = {"majority"};

constexpr ClusterKind kKinds[] = {
    {"ring", kRingTopologyVerbs, RingControls, MakeRingStage, MakeRingInventor, kRingEvents,
     kRingMechanisms},
    {"replica-set", ReplicaSetCluster::kTopologyVerbs, ReplicaSetCluster::Controls,
     MakeDocumentStage<ReplicaSetCluster>, MakeReplicaSetInventor, kReplicaSetEvents,
     kReplicaSetMechanisms, MakeDocuments<ReplicaSetCluster>},
    {"sharded", ShardedCluster::kTopologyVerbs, ShardedCluster::Controls,
     MakeDocumentStage<ShardedCluster>, sharding::MakeInventor, sharding::kEvents,
     sharding::kMechanismNames, MakeDocuments<ShardedCluster>},
    {"regions", regions::kTopologyVerbs, regions::NoControls, regions::MakeStage,
     regions::MakeInventor, regions::kEvents, regions::kMechanisms},
};

std::vector<Control> GatherControls() {
  std::vector<Control> all(CommonControls().begin(), CommonControls().end());
  for (const ClusterKind& kind : kKinds) {
    for (const Control& control : kind.controls()) {
      if (FindNamed(all, control.name) == nullptr) all.push_back(control);
    }
  }
  return all;
}

}  // namespace

std::span<const ClusterKind> ClusterKinds() { return kKinds; }

const ClusterKind& KindNamed(std::string_view name) {
  const ClusterKind* kind = FindNamed(kKinds, name);
  if (kind == nullptr) throw BadCommand("'{}' is not one of {}", name, NamesIn(kKinds));
  return *kind;
}

const ClusterKind* KindDescribedBy(std::string_view verb) {
  for (const ClusterKind& kind : kKinds) {
    if (std::ranges::count(kind.topology_verbs, verb) > 0) return &kind;
  }
  return nullptr;
}

std::span<const Control> Controls() {
  static const std::vector<Control> all = GatherControls();
  return all;
}

}  // namespace gemel::sim
