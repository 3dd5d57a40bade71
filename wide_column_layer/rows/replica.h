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

  void ReadWholeTable(const Table& table, Seconds now,
                      const std::function<void(const LiveRow&)>& visit);

  /// An engine in memory with all that is stored of the slices of one named partition.
  std::unique_ptr<storage::Engine> CopyInMemory(const ReadCommand& command);

  /// Erases a table's rows outright: no tombstone stays to hide a late write.
  void Truncate(const Table& table, std::span<const TablePtr> views);

  /// Drops what is cached from storage.
  void Forget() { has_wide_tombstones_.clear(); }

 private:
  bool& HasWideTombstones(const Table& table);
  void AddToBatch(const RowUpdate& update, Seconds now);
  std::string AddToCounters(const RowUpdate& update, Seconds now);

  storage::Engine& engine_;
  storage::WriteBatch batch_;
  // Stored as a key that is the table's id alone.
  std::map<StorageId, bool> has_wide_tombstones_;
};

}  // namespace gemel::wide_column
