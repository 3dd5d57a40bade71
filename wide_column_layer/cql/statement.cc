#include "wide_column_layer/cql/statement.h"

#include <algorithm>

#include "wide_column_layer/types/notation.h"

namespace gemel::wide_column {

Metadata::Metadata(std::vector<ColumnSpec> columns) : columns_(std::move(columns)) {
  is_of_one_table_ = !columns_.empty() && std::ranges::all_of(columns_, [&](const ColumnSpec& c) {
    return c.keyspace == columns_.front().keyspace && c.table == columns_.front().table;
  });
  for (const ColumnSpec& column : columns_) {
    if (encoded_.empty() || !is_of_one_table_) {
      AppendString(encoded_, column.keyspace);
      AppendString(encoded_, column.table);
    }
    AppendString(encoded_, column.name);
    AppendType(encoded_, *column.type);
  }
}

void Result::StartRows(std::shared_ptr<const Metadata> columns) {
  kind = ResultKind::kRows;
  metadata = std::move(columns);
}

void Result::AddRow(std::span<const Value> values) {
  for (const Value& value : values) AppendBytes(rows, value);
  ++row_count;
}

void Result::Clear() {
  constexpr std::size_t kMaxKeptBytes = 1 << 20;
  kind = ResultKind::kVoid;
  warnings.clear();
  metadata.reset();
  row_count = 0;
  rows.clear();
  if (rows.capacity() > kMaxKeptBytes) rows.shrink_to_fit();
  paging_state.reset();
}

}  // namespace gemel::wide_column
