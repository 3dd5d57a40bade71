// One node's copy of the data: it applies mutations and answers read commands.
//
// A write is a blind merge. The engine stores the update beside the row's earlier versions, and
// combines them with MergeRows when it reads or compacts.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "storage/engine.h"
#include "wide_column_layer/rows/excerpt.h"

namespace gemel {
class Tracer;
}

namespace gemel::wide_column {

class Replica {
 public:
  explicit Replica(storage::Engine& engine) : engine_(engine) {}

  /// Is told of the reads and writes of traced requests. May be null.
  Tracer* tracer() const { return tracer_; }
  void set_tracer(Tracer& tracer) { tracer_ = &tracer; }

  /// All of the mutation or none of it.
  void Apply(std::span<const RowUpdate> mutation, Seconds now);
  /// The same, for rows of one table that came from another node.
  void Merge(const Table& table, std::span<const StoredRow> rows, Seconds now);

  /// Adds increments to this node's `share` of their counters, and leaves the new sums in their
  /// place.
  void AddToCounters(Mutation& increments, std::string_view share, Seconds now);

  /// `command` must outlive the result.
  std::unique_ptr<RowSource> Read(const ReadCommand& command, ReadPosition from = {});

  /// See CopyExcerpt. The table is this node's own definition of the command's.
  Excerpt Copy(const Table& table, const ReadCommand& command, const ReadPosition& from,
               std::size_t most_rows);

  /// Visits rows until `visit` returns false, without pausing. It must not write.
  void ReadAll(const ReadCommand& command, const std::function<bool(const LiveRow&)>& visit);

  /// An engine in memory with all that is stored of the slices of one named partition.
  std::unique_ptr<storage::Engine> CopyInMemory(const ReadCommand& command);

  /// Erases a table's rows outright: no tombstone stays to hide a late write.
  void Truncate(const Table& table, std::span<const TablePtr> views);

  /// Drops what is cached from storage.
  void Forget() { has_wide_tombstones_.clear(); }

 private:
  bool IsTraced() const;
  bool& HasWideTombstones(const Table& table);
  template <class Fill>
  void WriteBatch(Fill fill);
  void NoteRow(const Table& table, std::string_view key, std::string_view row, Seconds now);
  std::string SumsAfter(const RowUpdate& update, std::string_view share, Seconds now);

  storage::Engine& engine_;
  Tracer* tracer_ = nullptr;
  storage::WriteBatch batch_;
  // Stored as a key that is the table's id alone.
  std::map<StorageId, bool> has_wide_tombstones_;
};

}  // namespace gemel::wide_column
