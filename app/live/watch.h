// Listens to a served cluster's messages while the page is open.
//
// Naming each message costs the cluster time. So a watch begins when it is first asked, and ends by
// itself once nobody has asked for a while.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "app/live/json.h"
#include "cluster_sim/kernel/recorder.h"
#include "server/database.h"

namespace gemel::app::live {

/// Any thread may call the methods.
class Watch {
 public:
  /// The database must be a cluster, and must outlive it.
  Watch(server::Database& database, const Layer& layer) : database_(database), layer_(layer) {}
  ~Watch();

  const Layer& layer() const { return layer_; }

  /// The cluster's picture, with its latest notes and the gossip of the last second.
  Json Look();

  /// Between these two a client makes a request. The answer lists what the nodes did for it.
  std::uint64_t BeginRequest();
  Json EndRequest(std::uint64_t beginning);

 private:
  // For the host's tasks only.
  sim::Kernel& kernel();
  sim::Recorder& Renew();
  void EndIfForgotten();

  server::Database& database_;
  const Layer& layer_;
  std::optional<sim::Recorder> recorder_;
  std::chrono::steady_clock::time_point last_asked_;
  sim::Timer next_check_;
};

}  // namespace gemel::app::live
