// TRUNCATE erases a table's rows outright. With no tombstones left to win a merge, a node that
// missed it would bring every row back. So it needs all nodes, whatever the consistency level.
//
// Each node notes the time, so that its older hints and logged batches are not replayed.
//
//   FF 't'  table id (4)       the time (8)
#pragma once

#include "cluster_sim/columns/local_node.h"
#include "cluster_sim/columns/schema_sync.h"
#include "cluster_sim/kernel/poll.h"

namespace gemel::sim {

/// The earliest time there is, if the table never was.
Time TruncatedAt(LocalNode& local, StorageId table);

class Truncation {
 public:
  Truncation(LocalNode& local, SchemaSync& schema);

  void Truncate(const Table& table, const Finish& finish);
  /// Erases what the ring has kept about a table that was dropped.
  void Forget(const Table& table);

 private:
  void TruncateHere(const TablePtr& table);

  LocalNode& local_;
  RecentRequests recent_;
};

}  // namespace gemel::sim
