// Everything that a statement can reach when it runs. It touches rows only through the coordinator.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "base/clock.h"
#include "wide_column_layer/cql/coordinator.h"
#include "wide_column_layer/rows/replica.h"
#include "wide_column_layer/schema/catalog.h"

namespace gemel {
class Random;
class TestControls;
}  // namespace gemel

namespace gemel::wide_column {

class ViewFeed;

class Node {
 public:
  /// Without a `coordinator`, which must outlive it, the node is alone.
  Node(storage::Engine& engine, const Clock& clock, Random& random, Coordinator* coordinator,
       const TestControls* controls = nullptr);
  ~Node();

  Coordinator& coordinator() { return coordinator_; }
  Catalog& catalog() { return catalog_; }
  Replica& replica() { return replica_; }
  /// For describing it.
  const storage::Engine& engine() const { return engine_; }

  /// The views of a table. They last until the schema changes.
  std::span<const ViewFeed> ViewsOf(const Table& base);

  Time Now() const { return clock_.Now(); }
  Seconds NowInSeconds() const;
  /// The time in microseconds, but greater at every call. It stays true when a test turns the
  /// clock, because drivers stamp their writes with the true time.
  Timestamp NextTimestamp();

  std::string RandomUuid();
  std::string NextTimeUuid();

 private:
  gemel::Duration ClockLead() const;

  std::unique_ptr<Coordinator> lone_coordinator_;
  Coordinator& coordinator_;
  Catalog catalog_;
  Replica replica_;
  const storage::Engine& engine_;
  const Clock& clock_;
  Random& random_;
  const TestControls* controls_;
  Timestamp last_timestamp_ = kNoTimestamp;
  std::map<StorageId, std::vector<ViewFeed>> views_by_base_;
  std::optional<std::uint64_t> version_of_views_;
};

}  // namespace gemel::wide_column
