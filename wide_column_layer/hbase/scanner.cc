#include "wide_column_layer/hbase/scanner.h"

#include <algorithm>
#include <iterator>

#include "wide_column_layer/hbase/error.h"

namespace gemel::hbase {
namespace {

using Direction = RowReader::Direction;
using storage::KeyAfter;

constexpr std::size_t kEntriesPerTurn = 16384;
constexpr std::size_t kEnoughBytes = std::size_t{64} << 20;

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

std::optional<std::vector<Row>> Scanner::Take(const storage::Reader& reader, Timestamp now,
                                              std::size_t count) {
  if (!HasEnough(count)) ReadAhead(reader, now, count);
  if (!HasEnough(count)) return std::nullopt;
  std::vector<Row> rows(std::min(count, found_.size()));
  for (Row& row : rows) {
    row = std::move(found_.front());
    found_.pop_front();
    found_bytes_ -= SizeOf(row);
  }
  return rows;
}

bool Scanner::HasEnough(std::size_t count) const {
  return is_at_end_ || found_.size() >= count || found_bytes_ >= kEnoughBytes;
}

void Scanner::ReadAhead(const storage::Reader& reader, Timestamp now, std::size_t count) {
  RowReader rows(reader, query_, rows_left_, now, direction_);
  while (!HasEnough(count) && rows.work() < kEntriesPerTurn) {
    std::optional<Row> row = rows.Next();
    is_at_end_ = !row;
    if (is_at_end_) return;
    if (direction_ == Direction::kForward) {
      rows_left_.begin.assign(row->key).push_back('\0');
    } else {
      rows_left_.end = row->key;
    }
    if (!row->cells.empty()) Keep(std::move(*row));
  }
}

void Scanner::Keep(Row row) {
  if (batch_ == 0 || row.cells.size() <= batch_) {
    found_bytes_ += SizeOf(row);
    return found_.push_back(std::move(row));
  }
  for (std::size_t taken = 0; taken < row.cells.size(); taken += batch_) {
    const auto first = std::make_move_iterator(row.cells.begin()) + taken;
    Keep({row.key, {first, first + std::min(batch_, row.cells.size() - taken)}});
  }
}

}  // namespace gemel::hbase
