#include "wide_column_layer/hbase/row_reader.h"

#include <algorithm>
#include <map>
#include <set>

#include "storage/key_encoding.h"
#include "wide_column_layer/hbase/error.h"

namespace gemel::hbase {
namespace {

using Reach = Skip::Reach;

storage::KeyRange KeysOf(const Store& store, const storage::KeyRange& rows) {
  return {store.PrefixOf(rows.begin),
          rows.end.empty() ? storage::KeyAfterPrefix(store.Prefix()) : store.PrefixOf(rows.end)};
}

Cell CellOf(const CellView& view, Shown shown) {
  Cell cell{.timestamp = view.timestamp};
  cell.column.append(view.family).append(1, ':').append(view.qualifier);
  if (shown == Shown::kValue) cell.value = view.value;
  if (shown == Shown::kLength) AppendBig<std::int32_t>(cell.value, view.value.size());
  return cell;
}

/// Nothing if the column is wanted.
std::optional<Skip> SkipToWanted(const std::vector<std::string>& wanted,
                                 std::optional<std::string_view> qualifier) {
  if (wanted.empty() || !qualifier) return std::nullopt;
  const auto next = std::ranges::lower_bound(wanted, *qualifier);
  if (next == wanted.end()) return Skip{Reach::kFamily};
  if (*next == *qualifier) return std::nullopt;
  return Skip{Reach::kQualifier, *next};
}

}  // namespace

Query::Query(const Table& table, const Selection& selection) : before(selection.before) {
  if (before < 0) throw Error(kIllegalArgument, "Timestamp cannot be negative: {}", before);
  // As in HBase, whichever is named last counts: a whole family, or some of its columns.
  std::map<std::string_view, std::set<std::string_view>> wanted;
  for (const std::string& column : selection.columns) {
    const auto [family, qualifier] = ColumnName(column);
    std::set<std::string_view>& qualifiers = wanted[family];
    qualifier ? void(qualifiers.insert(*qualifier)) : qualifiers.clear();
  }
  for (const auto& [family, qualifiers] : wanted) {
    sources.push_back({table.StoreOf(family), {qualifiers.begin(), qualifiers.end()}});
  }
  if (!wanted.empty()) return;
  for (const Store& store : table.stores) sources.push_back({store});
}

RowReader::RowReader(const storage::Reader& reader, Query& query, const storage::KeyRange& rows,
                     Timestamp now, Direction direction)
    : query_(query), direction_(direction) {
  if (rows.IsPastEnd(rows.begin)) return;
  lanes_.reserve(query.sources.size());
  for (Query::Source& source : query.sources) {
    lanes_.push_back({source, StoreCursor(reader, KeysOf(source.store, rows)),
                      Sieve(source.store.family, now, query.before)});
    storage::Cursor& cursor = lanes_.back().cursor.raw();
    direction == Direction::kForward ? cursor.SeekToFirst() : cursor.SeekToLast();
  }
}

std::string_view RowReader::NextEncodedRow() const {
  std::string_view next;
  for (const Lane& lane : lanes_) {
    const std::string_view row = lane.cursor.EncodedRow();
    if (row.empty() || lane.source.is_closed) continue;
    if (next.empty() || (direction_ == Direction::kForward ? row < next : row > next)) next = row;
  }
  return next;
}

std::optional<Row> RowReader::Next() {
  Filter* filter = query_.filter.get();
  const std::string encoded(NextEncodedRow());
  if (encoded.empty() || (filter != nullptr && filter->IsDone())) return std::nullopt;

  Row row{.key = storage::KeyReader(encoded).ReadBytes()};
  const bool is_skipped = filter != nullptr && filter->SkipsRow(row.key);
  if (!is_skipped) row.cells.reserve(last_width_);
  const bool is_backward = direction_ == Direction::kBackward;
  for (Lane& lane : lanes_) {
    if (lane.source.is_closed || lane.cursor.EncodedRow() != encoded) continue;
    ++work_;
    // Rows may be taken backward, but the cells of each are read forward.
    const std::string start = is_backward ? lane.source.store.Prefix() + encoded : "";
    if (is_backward) lane.cursor.raw().Seek(start);
    lane.cursor.EnterRow();
    if (!is_skipped) ReadFamily(lane, row);
    is_backward ? lane.cursor.raw().SeekBefore(start) : lane.cursor.LeaveRow();
  }
  last_width_ = row.cells.size();
  if (filter == nullptr) return row;

  if (!is_skipped) filter->EditRow(row.cells);
  if (!row.cells.empty() && filter->DropsRow()) row.cells.clear();
  filter->EndRow();
  return row;
}

bool RowReader::IsClosedByFilter(Lane& lane) const {
  lane.source.is_closed |= query_.filter && query_.filter->IsDone();
  return lane.source.is_closed;
}

void RowReader::ReadFamily(Lane& lane, Row& row) {
  lane.sieve.StartRow();
  while (!IsClosedByFilter(lane) && lane.cursor.EnterColumn()) {
    const auto unwanted = SkipToWanted(lane.source.qualifiers, lane.cursor.qualifier());
    const Skip skip = unwanted ? *unwanted : ReadColumn(lane, row);
    if (skip.reach == Reach::kFamily) break;
    skip.reach == Reach::kQualifier ? lane.cursor.SkipTo(skip.qualifier)
                                    : lane.cursor.LeaveColumn();
  }
  IsClosedByFilter(lane);
}

// A filter is shown every live version, not just the newest. So one that rejects the newest value
// can bring an older one to light, as it does in HBase.
Skip RowReader::ReadColumn(Lane& lane, Row& row) {
  storage::Cursor& cursor = lane.cursor.raw();
  const std::optional<std::string_view> qualifier = lane.cursor.qualifier();
  lane.sieve.StartColumn(/*is_of_family_markers=*/!qualifier);
  for (std::int32_t taken = 0; lane.cursor.IsInColumn(); cursor.Next()) {
    ++work_;
    const EntryKey entry(cursor.key());
    if (entry.sequence() > query_.read_point) continue;
    const Sieve::Fate fate = lane.sieve.Judge(entry);
    // A column's first marker hides all that follows it.
    if (fate == Sieve::Fate::kDead || fate == Sieve::Fate::kMarker) break;
    if (fate == Sieve::Fate::kPassedOver) continue;

    const CellView cell{lane.source.store.family.name, *qualifier, entry.timestamp(),
                        cursor.value()};
    const Verdict verdict = query_.filter ? query_.filter->Judge(cell) : kInclude;
    if (verdict.includes && taken++ == query_.versions) break;
    if (verdict.includes) row.cells.push_back(CellOf(cell, verdict.shown));
    if (verdict.skip.reach != Reach::kNothing) return verdict.skip;
    if (query_.filter ? query_.filter->IsDone() : taken == query_.versions) break;
  }
  return {Reach::kColumn};
}

}  // namespace gemel::hbase
