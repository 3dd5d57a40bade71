// One node's copy of the data: it applies mutations and answers read commands.
//
// A write is a blind merge. The engine stores the update beside the row's earlier versions, and
// combines them with MergeRows when it reads or compacts.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "storage/engine.h"
#include "wide_column_layer/rows/messages.h"

namespace gemel::wide_column {

class Replica {
 public:
  explicit Replica(storage::Engine& engine) : engine_(engine) {}

  /// All of the mutation or none of it, unless it has counters.
  void Apply(const Mutation& mutation, Seconds now);

  /// `command` must outlive the result.
  std::unique_ptr<RowSource> Read(const ReadCommand& command, ReadPosition from = {});

  /// Visits rows until `visit` returns false, without pausing. It must not write.
  void ReadAll(const ReadCommand& command, const std::function<bool(const LiveRow&)>& visit);

  /// Erases a table's rows outright: no tombstone stays to hide a late write.
  void Truncate(const Table& table, std::span<const TablePtr> views);

  /// Drops what is cached from storage.
  void Forget() { has_wide_tombstones_.clear(); }

 private:
  bool& HasWideTombstones(const Table& table);
  std::string AddToCounters(const RowUpdate& update, Seconds now);

  storage::Engine& engine_;
  storage::WriteBatch batch_;
  // Stored as a key that is the table's id alone.
  std::map<StorageId, bool> has_wide_tombstones_;
};

/// Reads one row, or with kHeadKey the static values. If the row does not exist, the static values
/// stand in for it.
ReadCommand ReadOneRow(const Table& table, std::string_view partition, std::string_view row_key,
                       Seconds now);

}  // namespace gemel::wide_column
