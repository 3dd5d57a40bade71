// Everything that a statement can reach when it runs.
//
// Statements touch data only through Read and Write, with a consistency level. That is where a
// coordinator stands in a ring. Here the node is alone, so it checks that one replica is enough and
// calls its own.
#pragma once

#include <memory>
#include <string_view>

#include "base/clock.h"
#include "wide_column_layer/rows/replica.h"
#include "wide_column_layer/schema/catalog.h"
#include "wide_column_layer/wire/protocol.h"

namespace gemel {
class Random;
}

namespace gemel::wide_column {

class Node {
 public:
  Node(storage::Engine& engine, const Clock& clock, Random& random)
      : catalog_(engine), replica_(engine), clock_(clock), random_(random) {}

  Catalog& catalog() { return catalog_; }
  Replica& replica() { return replica_; }

  std::unique_ptr<RowSource> Read(const ReadCommand& command, Consistency level,
                                  ReadPosition from = {});
  void Write(const Mutation& mutation, Consistency level);

  /// Throws Unavailable if `level` needs more replicas of the table than there are.
  void CheckAvailable(const Table& table, Consistency level) const;

  Time Now() const { return clock_.Now(); }
  Seconds NowInSeconds() const;
  /// The time in microseconds, but greater at every call.
  Timestamp NextTimestamp();

  std::string RandomUuid();
  std::string NextTimeUuid();

 private:
  Catalog catalog_;
  Replica replica_;
  const Clock& clock_;
  Random& random_;
  Timestamp last_timestamp_ = kNoTimestamp;
};

}  // namespace gemel::wide_column
