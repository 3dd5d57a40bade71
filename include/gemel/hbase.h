// HBase's tables, from C++. Keys, qualifiers and values are bytes, held in std::string.
//
//   gemel::Hbase hbase = db.ConnectHbase();
//   hbase.CreateTable("pages", {{.name = "contents", .versions = 3}});
//   hbase.Put("pages", "org.example", {{"contents:html", "<p>Hello"}});
//
// The message of a gemel::Error starts with the name of HBase's exception.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gemel/error.h"

namespace gemel {

namespace embed {
class Core;
}

/// A connection. Copies share it, and threads that do take turns.
class Hbase {
 public:
  /// Milliseconds since the Unix epoch.
  using Timestamp = std::int64_t;
  /// For a write, the instance's time. For a read, no limit.
  static constexpr Timestamp kLatest = std::numeric_limits<Timestamp>::max();

  struct Family {
    std::string name;
    int versions = 1;
    /// Without one, cells never expire.
    std::optional<int> ttl_seconds;

    bool operator==(const Family&) const = default;
  };

  struct Cell {
    std::string value;
    Timestamp timestamp = 0;

    bool operator==(const Cell&) const = default;
  };

  /// By "family:qualifier".
  using Cells = std::map<std::string, Cell>;
  /// Each is "family" or "family:qualifier". None means all.
  using Columns = std::vector<std::string>;

  struct Row {
    std::string key;
    Cells cells;
  };

  struct ScanOptions {
    /// From `start` up to `stop`, which is left out unless the two are equal. Empty is no bound.
    std::string start;
    std::string stop;
    /// In place of both.
    std::string prefix;
    /// Then `start` is the greater.
    bool reversed = false;
    Columns columns;
    /// Only versions older than this.
    Timestamp before = kLatest;
    /// In HBase's filter language.
    std::string filter;
    /// To go through a large table, take it in pieces, each starting after the last key.
    std::size_t limit = std::numeric_limits<std::size_t>::max();
  };

  void CreateTable(const std::string& table, const std::vector<Family>& families) const;
  std::vector<std::string> ListTables() const;
  std::vector<Family> Describe(const std::string& table) const;
  bool IsEnabled(const std::string& table) const;
  void Enable(const std::string& table) const;
  void Disable(const std::string& table) const;
  /// The table must be disabled.
  void Drop(const std::string& table) const;

  // Each write is atomic.

  /// `values` are by "family:qualifier".
  void Put(const std::string& table, const std::string& row,
           const std::map<std::string, std::string>& values, Timestamp at = kLatest) const;
  /// Hides every version up to and including `up_to`.
  void Delete(const std::string& table, const std::string& row, const Columns& columns = {},
              Timestamp up_to = kLatest) const;
  /// Returns the sum.
  std::int64_t Increment(const std::string& table, const std::string& row,
                         const std::string& column, std::int64_t amount = 1) const;
  /// Returns the whole value.
  std::string Append(const std::string& table, const std::string& row, const std::string& column,
                     const std::string& suffix) const;
  /// Puts `value` in `column` if `checked` holds `expected`. An absent column counts as empty.
  bool CheckAndPut(const std::string& table, const std::string& row, const std::string& checked,
                   const std::string& expected, const std::string& column,
                   const std::string& value) const;

  /// The newest version of each column that is older than `before`.
  Cells Get(const std::string& table, const std::string& row, const Columns& columns = {},
            Timestamp before = kLatest) const;
  /// Newest first.
  std::vector<Cell> GetVersions(const std::string& table, const std::string& row,
                                const std::string& column, int versions,
                                Timestamp before = kLatest) const;
  std::vector<Row> Scan(const std::string& table, const ScanOptions& options) const;
  std::vector<Row> Scan(const std::string& table) const;

 private:
  friend class Instance;
  class Connection;
  explicit Hbase(std::shared_ptr<embed::Core> core);

  std::shared_ptr<Connection> connection_;
};

}  // namespace gemel
