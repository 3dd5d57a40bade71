#include "wide_column_layer/hbase/scanner.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/vigil.h"
#include "wide_column_layer/hbase/error.h"

namespace gemel::hbase {
namespace {

using Direction = RowReader::Direction;
using storage::KeyAfter;

constexpr std::size_t kEntriesPerTurn = 16384;

storage::KeyRange RowsOf(const ScanOptions& options) {
  const auto after = [](const std::string& row) { return row.empty() ? row : KeyAfter(row); };
  if (options.start == options.stop) return {options.start, after(options.stop)};
  if (options.is_reversed) return {after(options.stop), after(options.start)};
  return {options.start, options.stop};
}

}  // namespace

Scanner::Scanner(const Table& table, const ScanOptions& options, Sequence read_point)
    : table_(table.name),
      table_id_(table.id),
      query_(table, options.selection),
      direction_(options.is_reversed ? Direction::kBackward : Direction::kForward),
      batch_(std::max(options.batch, 0)),
      shape_(options.shape),
      rows_left_(RowsOf(options)) {
  query_.read_point = read_point;
  if (!options.filter) return;
  query_.filter = ParseFilter(*options.filter, options.is_reversed);
  if (batch_ > 0 && query_.filter->NeedsWholeRows()) {
    throw Error(kRetriesExhausted,
                "IncompatibleFilterException: this filter needs whole rows, so it takes no batch");
  }
}

std::optional<std::vector<PackedRow>> Scanner::Take(const storage::Reader& reader, Timestamp now,
                                                    std::size_t count) {
  if (!HasEnough(count)) ReadAhead(reader, now, count);
  if (!HasEnough(count)) return std::nullopt;
  const auto end = found_.begin() + std::min(count, found_.size());
  std::vector<PackedRow> rows(std::make_move_iterator(found_.begin()),
                              std::make_move_iterator(end));
  found_.erase(found_.begin(), end);
  for (const PackedRow& row : rows) found_bytes_ -= row.size_bytes();
  return rows;
}

bool Scanner::HasEnough(std::size_t count) const {
  return is_at_end_ || found_.size() >= count || found_bytes_ >= kEnoughScannedBytes;
}

void Scanner::ReadAhead(const storage::Reader& reader, Timestamp now, std::size_t count) {
  RowReader rows(reader, query_, rows_left_, now, direction_);
  while (!HasEnough(count) && rows.work() < kEntriesPerTurn && !Vigil::IsTurnOver()) {
    std::optional<PackedRow> row = rows.Next();
    is_at_end_ = !row;
    if (is_at_end_) return;
    if (direction_ == Direction::kForward) {
      rows_left_.begin.assign(row->key()).push_back('\0');
    } else {
      rows_left_.end = row->key();
    }
    if (!row->empty()) Keep(std::move(*row));
  }
}

void Scanner::Keep(PackedRow row) {
  if (batch_ == 0 || row.size() <= batch_) {
    found_bytes_ += row.size_bytes();
    return found_.push_back(std::move(row));
  }
  PackedRow piece(row.key());
  row.ForEach([&](const PackedRow::CellRef& cell) {
    if (piece.size() == batch_) Keep(std::exchange(piece, PackedRow(row.key())));
    piece.Add(cell);
  });
  Keep(std::move(piece));
}

}  // namespace gemel::hbase
