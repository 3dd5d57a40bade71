#include "wide_column_layer/cql/node.h"

#include <algorithm>

#include "base/random.h"
#include "base/test_controls.h"
#include "wide_column_layer/cql/lone_coordinator.h"
#include "wide_column_layer/cql/views.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/random_uuid.h"

namespace gemel::wide_column {

Node::Node(storage::Engine& engine, const Clock& clock, Random& random, Coordinator* coordinator,
           const TestControls* controls)
    : lone_coordinator_(coordinator == nullptr ? MakeLoneCoordinator(*this) : nullptr),
      coordinator_(coordinator == nullptr ? *lone_coordinator_ : *coordinator),
      catalog_(engine, coordinator_.partitioner()),
      replica_(engine),
      engine_(engine),
      clock_(clock),
      random_(random),
      controls_(controls) {}

Node::~Node() = default;

std::span<const ViewFeed> Node::ViewsOf(const Table& base) {
  if (std::exchange(version_of_views_, catalog_.version()) != catalog_.version())
    views_by_base_.clear();
  auto known = views_by_base_.find(base.id);
  if (known == views_by_base_.end()) {
    std::vector<ViewFeed> feeds;
    for (const TablePtr& view : catalog_.GetKeyspace(base.keyspace).ViewsOf(base.name)) {
      feeds.emplace_back(view, catalog_);
    }
    known = views_by_base_.emplace(base.id, std::move(feeds)).first;
  }
  return known->second;
}

Seconds Node::NowInSeconds() const {
  return std::chrono::floor<std::chrono::seconds>(Now()).time_since_epoch().count();
}

gemel::Duration Node::ClockLead() const {
  return controls_ != nullptr ? controls_->lead() : gemel::Duration();
}

Timestamp Node::NextTimestamp() {
  const Time true_time = Now() - ClockLead();
  return last_timestamp_ = std::max(true_time.time_since_epoch().count(), last_timestamp_ + 1);
}

std::string Node::RandomUuid() { return RandomUuidFrom(random_); }

std::string Node::NextTimeUuid() {
  constexpr std::int64_t kTicksPerMicro = kUuidTicksPerMilli / 1000;
  const std::int64_t micros = NextTimestamp() + ClockLead().count();
  return WithUuidVersion(MakeTimeUuid(micros * kTicksPerMicro, random_.Next()), 1);
}

}  // namespace gemel::wide_column
