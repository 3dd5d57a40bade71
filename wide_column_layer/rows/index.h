// Secondary indexes: for each value of a column, the rows that have had it.
//
// An entry is a key of the engine, made of the index's id, the term's sort key, and the row's own
// key without its table's id. So the rows of one term come in the table's order. The entry of a
// static or partition key column leads to the partition's head, and stands for all of its rows.
//
// As in Cassandra, a write adds entries and never looks for old ones to remove. An entry is only a
// hint: the query tests the row that it leads to, and the sweeper removes the hints that are stale.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/engine.h"
#include "wide_column_layer/rows/row_scanner.h"

namespace gemel::wide_column {

/// What the keys of the entries for a term start with. The term of a map's entry has two parts.
std::string TermPrefix(const Index& index, std::string_view term);

/// The keys of the entries that lead to the row or head under `key`, which is loaded in `row`.
std::vector<std::string> EntryKeys(const Table& table, const Index& index, std::string_view key,
                                   const LiveRow& row);

void AddEntries(const Table& table, const Index& index, std::string_view key, const LiveRow& row,
                storage::WriteBatch& batch);

/// The key of the row or head that the entry under a cursor leads to.
std::string TargetOfEntry(const Table& table, const storage::Cursor& entry);

/// Answers a read command that has a lookup, by reading the rows that the entries lead to.
class IndexScanner final : public RowSource {
 public:
  /// Null if the lookup is of a range of terms with too many entries to sort. A scan of the table
  /// then finds rows often enough.
  static std::unique_ptr<RowSource> Open(const storage::Reader& reader, const ReadCommand& command,
                                         const ReadPosition& from, bool has_wide_tombstones);

  IndexScanner(const storage::Reader& reader, const ReadCommand& command, ReadPosition from,
               bool has_wide_tombstones);

  bool Next() override;
  bool paused() const override { return paused_; }
  const LiveRow& row() const override { return scanner_->row(); }
  std::string_view partition() const override { return scanner_->partition(); }
  void SkipPartition() override;
  ReadPosition position(Resume resume) const override;

 private:
  bool SortTargets();
  std::optional<std::string> NextTarget();
  void StartReading(const std::string& target);

  const storage::Reader& reader_;
  const ReadCommand& command_;
  ReadPosition from_;
  bool has_wide_tombstones_;

  /// Targets before this key have been read, or are not wanted.
  std::string first_wanted_;
  /// For one term, the entries. For a range of terms, all of their targets in order.
  std::unique_ptr<storage::Cursor> entries_;
  std::deque<std::string> sorted_targets_;

  ReadCommand read_of_target_;
  std::optional<RowScanner> scanner_;
  int targets_read_ = 0;
  bool paused_ = false;
  ReadPosition next_target_;
};

}  // namespace gemel::wide_column
