// Puts rows together from their families, each of which is stored apart.
//
// A reader has one cursor in each family that is asked for. The next row is the least of those that
// the cursors stand on, and its cells are whatever passes the sieve and the filter. A row is read
// whole, which is what makes a read atomic, and so what is selected of it must fit in memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wide_column_layer/hbase/catalog.h"
#include "wide_column_layer/hbase/filters/filter.h"

namespace gemel::hbase {

/// A selection, bound to a table. It outlives any change to the table.
struct Query {
  struct Source {
    Store store;
    /// In order. None means all.
    std::vector<std::string> qualifiers;
    /// A filter has ended the scan of this family.
    bool is_closed = false;
  };

  /// Throws if a family is unknown.
  Query(const Table& table, const Selection& selection);

  /// In order of family.
  std::vector<Source> sources;
  Timestamp before;
  std::int32_t versions = 1;
  /// Later writes are not seen.
  Sequence read_point = std::numeric_limits<Sequence>::max();
  FilterPtr filter;
};

/// Like any cursor, it must end before the engine is changed.
class RowReader {
 public:
  enum class Direction : bool { kForward, kBackward };

  /// `rows` is a range of row keys.
  RowReader(const storage::Reader& reader, Query& query, const storage::KeyRange& rows,
            Timestamp now, Direction direction = Direction::kForward);

  /// The next row that has any entry. It may have no cell to show, so that no call takes long.
  std::optional<PackedRow> Next();

  /// How many entries have been looked at.
  std::size_t work() const { return work_; }

 private:
  struct Lane {
    Query::Source& source;
    StoreCursor cursor;
    Sieve sieve;
  };

  std::string_view NextEncodedRow() const;
  void ReadFamily(Lane& lane, PackedRow& row);
  Skip ReadColumn(Lane& lane, PackedRow& row);
  void AddCell(const CellView& cell, Shown shown, PackedRow& row);
  bool IsClosedByFilter(Lane& lane) const;

  Query& query_;
  Direction direction_;
  std::vector<Lane> lanes_;
  std::size_t work_ = 0;
  std::optional<std::size_t> last_size_;
  std::string column_;  // Of the cell that is being added.
};

}  // namespace gemel::hbase
