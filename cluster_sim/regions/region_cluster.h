// The machines: node1, node2 and so on, each a region server that also keeps copies of the shared
// storage; `master`; and `client`, which no fault can strike.
#pragma once

#include <span>
#include <string_view>

#include "cluster_sim/checkers/checkers.h"
#include "cluster_sim/cluster/cluster.h"
#include "cluster_sim/regions/master.h"

namespace gemel::sim::regions {

class RegionCluster final : public Cluster {
 public:
  using Cluster::Cluster;
  ~RegionCluster() override { DestroyNodes(); }

  Settings& settings() { return settings_; }
  void Found();

  std::vector<Control> OwnControls() const override { return {}; }
  std::vector<Tunable> OwnTunables() const override;
  std::vector<NodeId> Nodes() const override;
  NodeId NodeNamed(std::string_view name) const override;
  Endpoint EndpointOf(NodeId) const override { return {}; }
  bool HasNoticed() override { return true; }
  bool IsSettled() override;

  /// Throws BadCommand while it is stopped or paused.
  Master& master();
  Process& client() { return kernel().process(settings_.master() + 1); }

  /// The first moment of the whole run at which two servers would have answered for one row, or
  /// else a row that has no region in the master's list.
  Breach FindBreachOfOwnership();

 private:
  std::unique_ptr<Node> Boot(Process& process) override;
  /// Null while it is stopped.
  const RegionServer* FindServer(NodeId node) const;
  void LookForTwoOwners();

  Settings settings_;
  Breach two_owners_;
};

}  // namespace gemel::sim::regions
