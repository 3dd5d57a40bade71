// Where a served cluster runs: the thread that paces it, and an operator's way in from the others.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cluster_sim/serving/paced_cluster.h"
#include "server/host.h"

namespace gemel::server {

/// The methods wait until their work is done. The nodes' timers are hurried meanwhile, so that
/// takes no time on the wall clock.
class ClusterHost {
 public:
  /// The cluster must outlive it.
  ClusterHost(sim::Cluster& cluster, const Endpoint& first)
      : cluster_(cluster), paced_(cluster), host_(paced_, first) {}

  Host& host() { return host_; }
  Listener* listener() { return host_.listener(); }
  void Run(const std::function<void()>& task);

  /// Runs `begin` as a task, and returns what it passes, then or later, to its callback.
  template <class Result>
  Result Await(const std::function<void(const std::function<void(const Result&)>&)>& begin);

  sim::Answer Control(std::string_view name, sim::Words words);
  /// Runs `change` as a task, and waits until the nodes agree again. Throws if they do not.
  void Settle(const std::function<void()>& change);
  /// Runs the nodes for so long.
  void LetPass(Duration time);
  std::string NodeNames();

  /// Mends the network, and has every node running. For tasks only.
  void UndoFaults();

 private:
  sim::Cluster& cluster_;
  sim::PacedCluster paced_;
  Host host_;
};

template <class Result>
Result ClusterHost::Await(
    const std::function<void(const std::function<void(const Result&)>&)>& begin) {
  // Shared, because the answer may still come after this thread has left with an exception.
  const auto result = std::make_shared<std::optional<Result>>();
  std::optional<Result> seen;
  const auto hurry = [&] {
    paced_.Hurry([&] { return result->has_value(); });
    seen = *result;
  };
  Run([&] {
    begin([result](const Result& answer) { *result = answer; });
    hurry();
  });
  while (!seen) Run(hurry);
  return *seen;
}

}  // namespace gemel::server
