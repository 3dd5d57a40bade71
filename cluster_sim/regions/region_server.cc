#include "cluster_sim/regions/region_server.h"

#include <algorithm>

namespace gemel::sim::regions {
namespace {

constexpr std::string_view kLifeKey = "life";

}  // namespace

RegionServer::RegionServer(Process& process, const Settings& settings, Action on_gain)
    : process_(process),
      settings_(settings),
      on_gain_(std::move(on_gain)),
      life_(LoadRecord<std::uint64_t>(process, kLifeKey) + 1) {
  SaveRecord(process, kLifeKey, life_);
  ServeSharedStorage(process, settings);
  process.On<Summons>([this](NodeId, const Summons&) { Beat(); });
  process.Serve<RowRequest>(
      [this](NodeId, const RowRequest& request, const auto& respond) { Take(request, respond); });
  HearNews();
}

std::vector<const Region*> RegionServer::Serving() const {
  std::vector<const Region*> serving;
  for (const auto& [epoch, hosted] : regions_) {
    if (hosted.is_serving()) serving.push_back(&hosted.region());
  }
  return serving;
}

bool RegionServer::is_busy() const {
  return std::ranges::any_of(regions_, [](const auto& entry) {
    return !entry.second.is_serving() || !entry.second.Report().split_at.empty();
  });
}

bool RegionServer::has_lease() const {
  return !settings_.has_leases || process_.Elapsed() < lease_ends_;
}

void RegionServer::HearNews() {
  next_beat_ = process_.After(Duration::zero(), [this] {
    on_gain_();
    Beat();
  });
}

void RegionServer::Beat() {
  auto heartbeat = std::make_shared<Heartbeat>(life_, as_of_);
  for (const auto& [epoch, hosted] : regions_) {
    if (!hosted.is_closed()) heartbeat->reports.push_back(hosted.Report());
  }
  process_.Call<Heartbeat>(
      settings_.master(), heartbeat,
      [this, now = process_.Elapsed()](const Heartbeat::Reply& orders) { Obey(orders, now); });
  next_beat_ = process_.After(kHeartbeatPeriod, [this] { Beat(); });
}

void RegionServer::Obey(const Heartbeat::Reply& orders, Duration asked_at) {
  if (orders.as_of < as_of_) return;
  const bool had_lease = has_lease();
  as_of_ = orders.as_of;
  lease_ends_ = std::max(lease_ends_, asked_at + kSessionTimeout);

  // A region that was fenced stays until it is taken away, so that no epoch opens it twice.
  for (auto entry = regions_.begin(); entry != regions_.end();) {
    auto& [epoch, hosted] = *entry;
    const bool is_wanted = std::ranges::count(orders.regions, epoch, &Region::epoch) > 0;
    if (!is_wanted) hosted.Close();
    entry = !is_wanted && hosted.is_closed() ? regions_.erase(entry) : std::next(entry);
  }
  for (const Region& region : orders.regions) {
    regions_.try_emplace(region.epoch, process_, settings_, static_cast<RegionHost&>(*this),
                         region);
  }
  if (!had_lease) on_gain_();
}

void RegionServer::Take(const RowRequest& request, const HostedRegion::Respond& respond) {
  if (!requests_seen_.insert(request.number).second) return;
  for (auto& [epoch, hosted] : regions_) {
    if (hosted.is_serving() && hosted.region().Holds(request.table, request.change.row)) {
      return hosted.Take(request, respond);
    }
  }
  process_.Count(has_lease() ? "wrong server asked" : "refused without a lease");
  respond({RowRequest::Outcome::kNotServing,
           process_.name() + (has_lease() ? " does not serve that row" : " has lost its lease")});
}

}  // namespace gemel::sim::regions
