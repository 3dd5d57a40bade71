// A client of the regions. It remembers where each was, and asks the master only when that proves
// wrong. So the master is on no request's path.
//
// HBase's client also repeats a write that timed out. This one does not, because the write may have
// happened: it says so instead.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cluster_sim/regions/region_cluster.h"

namespace gemel::sim::regions {

struct Route {
  /// If set, only this server is asked, and only once.
  std::optional<NodeId> server;
  /// For how long it starts new attempts.
  Duration patience = 2 * kSessionTimeout;
};

class RegionClient {
 public:
  using OnReply = std::function<void(const RowRequest::Reply&)>;

  explicit RegionClient(RegionCluster& cluster) : cluster_(cluster) {}

  /// Answers once, in a later event.
  void Send(RowRequest request, const Route& route, OnReply on_reply);

  /// How many requests each server has carried out since this was last called.
  std::vector<std::uint64_t> TakeLoad();

 private:
  struct Job {
    RowRequest request;
    Route route;
    Duration deadline;
    OnReply on_reply;
  };
  using JobPtr = std::shared_ptr<Job>;

  void Attempt(const JobPtr& job);
  void AskMaster(const JobPtr& job);
  void AskServer(const JobPtr& job, NodeId server);
  void Retry(const JobPtr& job, const std::string& cause);

  /// Gives nothing if there is no answer in time.
  template <class Request>
  void Call(NodeId to, const Request& request,
            const std::function<void(const std::optional<typename Request::Reply>&)>& then);

  RegionCluster& cluster_;
  std::vector<Locate::Reply> locations_;
  std::uint64_t attempts_ = 0;
  std::vector<std::uint64_t> load_;
};

}  // namespace gemel::sim::regions
