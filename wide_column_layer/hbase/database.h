// HBase's operations, on one engine. Each is atomic for a row, because a row's changes go to the
// engine as one batch and nothing else runs meanwhile. The caller commits.
//
// Every table here is one region. How regions split and move is in cluster_sim/regions/.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "wide_column_layer/hbase/catalog.h"
#include "wide_column_layer/hbase/compaction.h"
#include "wide_column_layer/hbase/scanner.h"

namespace gemel::hbase {

using ScannerId = std::int32_t;

/// The methods throw hbase::Error, and then have changed nothing.
class Database {
 public:
  Database(storage::Engine& engine, const Clock& clock);

  /// Reads again what it caches from the engine, and closes all scanners.
  void Reload();
  Timestamp Now() const;

  const Tables& tables() const { return tables_; }
  /// Null if there is none.
  const Table* FindTable(std::string_view name) const;
  const Table& GetTable(std::string_view name) const;
  const Table& GetEnabledTable(std::string_view name) const;

  void CreateTable(std::string_view name, std::vector<Family> families);
  void EnableTable(std::string_view name);
  /// Closing a region flushes it, so this returns that flush.
  Compaction DisableTable(std::string_view name);
  void DropTable(std::string_view name);

  void Mutate(std::string_view table, const RowMutation& change, Timestamp timestamp);
  /// Adds to a number of eight bytes, which starts at 0, and returns the sum.
  std::int64_t Increment(std::string_view table, std::string_view row, std::string_view column,
                         std::int64_t amount);
  /// Returns the new cells.
  std::vector<Cell> Append(std::string_view table, const RowMutation& suffixes);
  /// Applies `change` if the column of its row has the value. An absent column counts as empty.
  bool CheckAndMutate(std::string_view table, std::string_view column, std::string_view expected,
                      const RowMutation& change);

  std::vector<Cell> Get(std::string_view table, std::string_view row, const Selection& selection,
                        std::int32_t versions = 1) const {
    return GetPacked(table, row, selection, versions).Unpack().cells;
  }
  PackedRow GetPacked(std::string_view table, std::string_view row, const Selection& selection,
                      std::int32_t versions = 1) const;

  ScannerId OpenScanner(std::string_view table, const ScanOptions& options);
  /// As Scanner::Take.
  std::optional<std::vector<PackedRow>> TakeRows(ScannerId id, std::size_t count);
  const Scanner& GetScanner(ScannerId id) { return FindScan(id).scanner; }
  void CloseScanner(ScannerId id);

  // These only begin. Call Finish, or Continue until it returns true.
  Compaction Flush(std::string_view name);
  Compaction Compact(std::string_view name, bool is_major);
  bool Continue(Compaction& compaction) { return compaction.Step(engine_); }
  void Finish(Compaction compaction) {
    while (!Continue(compaction)) continue;
  }

  /// Closes forgotten scanners, and compacts a little of any table that has doubled in size.
  void Tick();
  bool is_compacting() const { return background_.has_value(); }

 private:
  struct OpenScan {
    Scanner scanner;
    Time last_used;
  };
  struct BackgroundCompaction {
    std::string table;
    Compaction compaction;
  };

  Sequence NextSequence();
  /// Applies the change to the table and to its record.
  template <class Change>
  void Alter(const Table& table, Change change);
  Compaction Begin(const Table& table, Compaction::Scope scope) const;
  OpenScan& FindScan(ScannerId id);

  void AddToBatch(const Table& table, std::string_view row, const Mutation& mutation,
                  Timestamp timestamp, Sequence sequence);
  void WriteBatchTo(const Table& table);
  /// Replaces the newest value of each column by `combine(old value, mutation's value)`.
  template <class Combine>
  std::vector<Cell> Update(std::string_view table, const RowMutation& change, Combine combine);

  storage::Engine& engine_;
  const Clock& clock_;
  Tables tables_;
  Sequence last_sequence_ = 0;
  Sequence last_reserved_ = 0;
  storage::WriteBatch batch_;

  std::map<ScannerId, OpenScan> scans_;
  ScannerId last_scanner_ = 0;
  std::optional<BackgroundCompaction> background_;
};

// What HBase's client checks before it sends anything. The database checks it too.
void CheckShape(const RowMutation& change, Timestamp timestamp);
void CheckSizes(const RowMutation& change);

}  // namespace gemel::hbase
