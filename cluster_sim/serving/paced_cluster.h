// A cluster as a Service: the simulation, paced by the wall clock, behind real sockets.
//
// The nodes run the same code as in a scenario, all on the listener's thread. Their messages take
// no time unless a latency is set, so a request is answered as fast as the replicas can work.
#pragma once

#include <chrono>
#include <memory>

#include "base/service.h"
#include "cluster_sim/cluster/cluster.h"

namespace gemel::sim {

class PacedCluster final : public Service {
 public:
  /// The cluster must outlive it, and must be driven by nothing else.
  explicit PacedCluster(Cluster& cluster) : cluster_(cluster) {}

  /// Runs a turn's share of events without waiting for their time, so that an operator need not sit
  /// through the nodes' timers. Their calendars are not affected.
  void Hurry(const std::function<bool()>& is_done);

  /// The address and port that the client dialled pick the node.
  std::unique_ptr<Session> Connect(Channel& channel) override;
  bool HasUncommittedWrites() const override { return true; }
  void Commit() override;
  void Tick() override {}
  Duration UntilTickIsDue() const override;

 private:
  class PacedSession;

  Duration PacedNow() const;
  void CatchUp();

  Cluster& cluster_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::uint64_t disk_failures_ = 0;
  bool has_caught_up_this_turn_ = false;
};

}  // namespace gemel::sim
