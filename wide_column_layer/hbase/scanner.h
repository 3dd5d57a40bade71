// A scan that a client takes a few rows at a time.
//
// It holds nothing in the engine between calls: only the range of rows that is left, and the number
// of the last write before it was opened. Later entries are passed over, so it reads a snapshot.
#pragma once

#include <deque>
#include <vector>

#include "wide_column_layer/hbase/row_reader.h"

namespace gemel::hbase {

class Scanner {
 public:
  /// Throws if the options do not fit the table.
  Scanner(const Table& table, const ScanOptions& options, Sequence read_point);

  /// The next `count` rows, or fewer at the end or if they are large. Nothing if it has worked for
  /// some milliseconds without finding them all: ask again.
  std::optional<std::vector<PackedRow>> Take(const storage::Reader& reader, Timestamp now,
                                             std::size_t count);

  const std::string& table() const { return table_; }
  std::uint64_t table_id() const { return table_id_; }
  RowShape shape() const { return shape_; }
  Sequence read_point() const { return query_.read_point; }

 private:
  bool HasEnough(std::size_t count) const;
  void ReadAhead(const storage::Reader& reader, Timestamp now, std::size_t count);
  void Keep(PackedRow row);

  std::string table_;
  std::uint64_t table_id_;
  Query query_;
  RowReader::Direction direction_;
  std::size_t batch_;
  RowShape shape_;

  storage::KeyRange rows_left_;
  bool is_at_end_ = false;
  std::deque<PackedRow> found_;
  std::size_t found_bytes_ = 0;
};

}  // namespace gemel::hbase
