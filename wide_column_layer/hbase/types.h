// The Bigtable model, as HBase has it: a table is a sorted map
//
//   (row, family:qualifier, timestamp) -> value
//
// Only the families are declared. Everything else is bytes that each write chooses for itself.
// These are the words in which the database, its gateway and its client speak of it.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::hbase {

/// Milliseconds since the Unix epoch, unless a writer gives them another meaning.
using Timestamp = std::int64_t;
/// For a write, the server's time. For a read, no limit.
inline constexpr Timestamp kLatest = std::numeric_limits<Timestamp>::max();

inline constexpr std::int32_t kForever = std::numeric_limits<std::int32_t>::max();

/// The defaults are those of HBase's Java client and shell. Thrift's clients bring their own.
struct Family {
  std::string name;
  std::int32_t versions = 1;
  /// A cell's age counts from its timestamp, not from when it was written.
  std::int32_t ttl_seconds = kForever;
  std::string compression = "NONE";
  std::string bloom_filter = "ROW";
  bool in_memory = false;
  bool caches_blocks = true;

  bool operator==(const Family&) const = default;
};

struct Cell {
  /// "family:qualifier".
  std::string column;
  Timestamp timestamp = 0;
  std::string value;

  bool operator==(const Cell&) const = default;
};

struct Row {
  std::string key;
  /// By family, then by qualifier, then newest first.
  std::vector<Cell> cells;

  bool operator==(const Row&) const = default;
};

struct Mutation {
  /// "family:qualifier", or for a delete also "family".
  std::string column;
  /// Without one, it deletes every version up to the timestamp.
  std::optional<std::string> value;

  bool is_put() const { return value.has_value(); }
};

struct RowMutation {
  std::string row;
  std::vector<Mutation> mutations;
};

struct Selection {
  /// Each is "family" or "family:qualifier". None means all.
  std::vector<std::string> columns;
  /// Only versions older than this.
  Timestamp before = kLatest;
};

/// How the gateway sends a row's cells. Not every language's map keeps an order.
enum class RowShape : bool { kMap, kSortedList };

struct ScanOptions {
  /// From `start` up to `stop`, which is left out unless the two are equal. Empty is no bound.
  std::string start;
  std::string stop;
  /// Then `start` is the greater.
  bool is_reversed = false;
  Selection selection;
  /// In HBase's filter language.
  std::optional<std::string> filter;
  /// If positive, a longer row comes in pieces of so many cells.
  std::int32_t batch = 0;
  RowShape shape = RowShape::kMap;
};

struct ColumnName {
  /// "f" names a family, and "f:" its column with the empty qualifier.
  explicit ColumnName(std::string_view column) : family(column.substr(0, column.find(':'))) {
    if (family.size() < column.size()) qualifier = column.substr(family.size() + 1);
  }

  auto operator<=>(const ColumnName&) const = default;

  std::string_view family;
  std::optional<std::string_view> qualifier;
};

/// As HBase prints bytes: \xNN for a backslash and for all that is not printable ASCII.
std::string Printable(std::string_view bytes);

}  // namespace gemel::hbase
