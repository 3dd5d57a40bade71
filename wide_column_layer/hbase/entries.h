// How cells lie in the engine, and which of them count.
//
// Nothing is ever changed in place. A put adds an entry, and so does a delete: a marker, which
// hides every version up to its timestamp, even one that is put later. The keys are
//
//   'c'  family id  row  00              ~timestamp  00  ~sequence    a marker for the family
//   'c'  family id  row  01  qualifier   ~timestamp  00  ~sequence    a marker for the column
//   'c'  family id  row  01  qualifier   ~timestamp  01  ~sequence    a put, with its value
//
// The family comes first, so each is stored apart, and a read of one never passes over another. The
// inverted numbers put the newest first. So a marker comes before all that it hides, and one pass
// down a row can tell what is live.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/engine.h"
#include "wide_column_layer/hbase/types.h"

namespace gemel::hbase {

/// Writes are numbered in the order in which they happened, whatever their timestamps say.
using Sequence = std::uint64_t;

/// One family of one table.
struct Store {
  /// Never used again, so a new table cannot meet the cells of a dropped one.
  std::uint64_t id = 0;
  Family family;

  std::string Prefix() const;
  /// What all the keys of the row start with.
  std::string PrefixOf(std::string_view row) const;
};

/// Adds the entry for a put, or without a value for a marker.
void AddEntry(storage::WriteBatch& batch, std::string row_prefix,
              std::optional<std::string_view> qualifier, Timestamp timestamp, Sequence sequence,
              std::optional<std::string_view> value);

/// The parts of a key, in place.
class EntryKey {
 public:
  explicit EntryKey(std::string_view key) : key_(key) {}

  /// As the key has it, which sorts as the row does.
  std::string_view EncodedRow() const;
  /// All that comes before the timestamp.
  std::string_view ColumnPrefix() const;
  Timestamp timestamp() const;
  bool is_marker() const;
  Sequence sequence() const;

 private:
  std::string_view key_;
};

/// Walks a store, row by row and column by column.
class StoreCursor {
 public:
  StoreCursor(const storage::Reader& reader, storage::KeyRange keys);

  storage::Cursor& raw() { return *cursor_; }
  /// Empty at the end.
  std::string_view EncodedRow() const;

  /// Starts on the row whose first entry the cursor is at.
  void EnterRow();
  /// Starts on the column that the cursor is at, unless the row has ended.
  bool EnterColumn();
  bool IsInColumn() const { return cursor_->key().starts_with(column_prefix_); }
  /// Moves to the next entry, and returns whether that is of the same column.
  bool StepInColumn() {
    cursor_->Next();
    return IsInColumn();
  }
  /// Nothing among the family's markers.
  std::optional<std::string_view> qualifier() const { return qualifier_; }

  void LeaveColumn();
  void LeaveRow();
  /// Moves on to the row's first column that is not before `qualifier`.
  void SkipTo(std::string_view qualifier);

 private:
  void SkipPast(std::string_view prefix);

  std::unique_ptr<storage::Cursor> cursor_;
  std::string row_prefix_;
  std::string column_prefix_;
  std::optional<std::string_view> qualifier_;
  std::string unescaped_;  // The qualifier, if it has a zero byte.
};

/// Is shown the entries of a row in order, and says what each amounts to. Reads and compactions
/// share it, so they cannot disagree.
class Sieve {
 public:
  enum class Fate {
    kLive,
    kMarker,
    /// Too new, or replaced by a later put with the same timestamp.
    kPassedOver,
    /// Deleted, expired, or one version too many. So is the rest of its column.
    kDead,
  };

  /// Puts from `before` on do not count as versions. Markers count whatever their time.
  Sieve(const Family& family, Timestamp now, Timestamp before = kLatest);

  void StartRow() { family_deleted_at_ = kNever; }
  void StartColumn(bool is_of_family_markers);
  Fate Judge(EntryKey entry);

 private:
  static constexpr Timestamp kNever = -1;

  std::int32_t most_versions_;
  Timestamp oldest_unexpired_;
  Timestamp before_;

  Timestamp family_deleted_at_ = kNever;
  bool is_of_family_markers_ = false;
  Timestamp deleted_at_ = kNever;
  Timestamp last_version_ = kNever;
  std::int32_t versions_ = 0;
};

}  // namespace gemel::hbase
