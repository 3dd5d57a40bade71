#include "cluster_sim/regions/region_client.h"

#include <algorithm>

namespace gemel::sim::regions {
namespace {

using namespace std::chrono_literals;
using Outcome = RowRequest::Outcome;

constexpr Duration kTimeToAnswer = 10s;
constexpr Duration kTimeToLocate = 1s;
constexpr Duration kPauseBeforeRetry = 100ms;

auto HoldsRowOf(const RowRequest& request) {
  return [&](const Locate::Reply& known) {
    return known.region->Holds(request.table, request.change.row);
  };
}

}  // namespace

template <class Request>
void RegionClient::Call(
    NodeId to, const Request& request,
    const std::function<void(const std::optional<typename Request::Reply>&)>& then) {
  const auto is_over = std::make_shared<bool>(false);
  const auto finish = [is_over, then](const std::optional<typename Request::Reply>& reply) {
    if (!std::exchange(*is_over, true)) then(reply);
  };
  cluster_.client().Call<Request>(to, std::make_shared<Request>(request), finish);
  cluster_.client().Later(std::same_as<Request, Locate> ? kTimeToLocate : kTimeToAnswer,
                          [finish] { finish(std::nullopt); });
}

void RegionClient::Send(RowRequest request, const Route& route, OnReply on_reply) {
  Process& process = cluster_.client();
  const auto job = std::make_shared<Job>(std::move(request), route,
                                         process.Elapsed() + route.patience, std::move(on_reply));
  process.Later(Duration::zero(), [this, job] { Attempt(job); });
}

std::vector<std::uint64_t> RegionClient::TakeLoad() {
  load_.resize(cluster_.settings().servers);
  return std::exchange(load_, {});
}

void RegionClient::Attempt(const JobPtr& job) {
  if (job->route.server) return AskServer(job, *job->route.server);
  const auto known = std::ranges::find_if(locations_, HoldsRowOf(job->request));
  known == locations_.end() ? AskMaster(job) : AskServer(job, *known->server);
}

void RegionClient::AskMaster(const JobPtr& job) {
  const Locate locate{job->request.table, job->request.change.row};
  Call(cluster_.settings().master(), locate, [this, job](const auto& reply) {
    if (!reply) return Retry(job, "the master does not answer");
    if (!reply->region) return job->on_reply({Outcome::kInvalid, "there is no such table"});
    if (!reply->server) return Retry(job, "the region has no server");
    locations_.push_back(*reply);
    AskServer(job, *reply->server);
  });
}

void RegionClient::AskServer(const JobPtr& job, NodeId server) {
  if (cluster_.FindNode(server) == nullptr) {
    return Retry(job, cluster_.NameOf(server) + " refuses the connection");
  }
  job->request.number = ++attempts_;
  Call(server, job->request, [this, job, server](const auto& reply) {
    if (!reply) {
      const std::string cause = cluster_.NameOf(server) + " does not answer";
      if (!job->request.is_write()) return Retry(job, cause);
      std::erase_if(locations_, HoldsRowOf(job->request));
      return job->on_reply({Outcome::kUnknown, cause});
    }
    if (reply->outcome == Outcome::kNotServing) return Retry(job, reply->cause);
    load_.resize(cluster_.settings().servers);
    ++load_[server];
    job->on_reply(*reply);
  });
}

void RegionClient::Retry(const JobPtr& job, const std::string& cause) {
  Process& process = cluster_.client();
  if (!job->route.server) std::erase_if(locations_, HoldsRowOf(job->request));
  if (job->route.server || process.Elapsed() >= job->deadline) {
    return job->on_reply({Outcome::kNotServing, cause});
  }
  process.Later(kPauseBeforeRetry, [this, job] { Attempt(job); });
}

}  // namespace gemel::sim::regions
