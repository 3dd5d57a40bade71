// What lies in an engine for one table or collection, put into words. Each layer explains its own
// keys, and says it in these terms. Long values are cut short.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gemel {

struct StoredCell {
  std::string column;
  std::string value;
  /// In microseconds, unless the writer chose its own unit.
  std::optional<std::int64_t> timestamp;
  /// "live", "expiring", "expired", "tombstone", or "hidden" by a tombstone under another key.
  std::string state = "live";
  std::string detail;
};

struct StoredKey {
  /// The engine's own bytes.
  std::string key;
  /// Such as "row", "range tombstone", "document" or "index entry".
  std::string kind;
  std::string meaning;
  std::vector<StoredCell> cells;
};

struct KeyQuery {
  /// A database or keyspace, and a collection or table.
  std::string database;
  std::string table;
  /// An _id, or the values of a partition key between commas. Nothing for all.
  std::optional<std::string> key;
  /// How many rows or documents. Their index entries do not count.
  std::size_t limit = 20;

  /// An HBase table has no database, and its name is taken whole.
  std::string full_name() const { return table.empty() ? database : database + '.' + table; }
};

struct KeyListing {
  std::vector<StoredKey> keys;
  bool has_more = false;
};

}  // namespace gemel
