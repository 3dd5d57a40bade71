#include "wide_column_layer/hbase/row_reader.h"

#include <algorithm>
#include <map>
#include <set>

#include "storage/key_encoding.h"
#include "wide_column_layer/hbase/error.h"

namespace gemel::hbase {
namespace {

using Reach = Skip::Reach;

// A row is expected to be as large as the one before, up to this.
constexpr std::size_t kMostRoom = 2048;

storage::KeyRange KeysOf(const Store& store, const storage::KeyRange& rows) {
  return {store.PrefixOf(rows.begin),
          rows.end.empty() ? storage::KeyAfterPrefix(store.Prefix()) : store.PrefixOf(rows.end)};
}

/// The filter's last word on a row.
PackedRow Reviewed(const PackedRow& row, Filter& filter) {
  PackedRow kept(row.key(), row.size_bytes());
  row.ForEach([&](const PackedRow::CellRef& cell) {
    if (filter.Keeps(cell)) kept.Add(cell);
  });
  return kept;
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

std::optional<PackedRow> RowReader::Next() {
  Filter* filter = query_.filter.get();
  const std::string encoded(NextEncodedRow());
  if (encoded.empty() || (filter != nullptr && filter->IsDone())) return std::nullopt;

  const std::string key = storage::KeyReader(encoded).ReadBytes();
  const bool is_skipped = filter != nullptr && filter->SkipsRow(key);
  PackedRow row(key, is_skipped ? 0 : std::min(last_size_.value_or(kMostRoom), kMostRoom));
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
  last_size_ = row.size_bytes();
  if (filter == nullptr) return row;

  if (!row.empty() && filter->NeedsWholeRows()) row = Reviewed(row, *filter);
  if (!row.empty() && filter->DropsRow()) row = PackedRow(key);
  filter->EndRow();
  return row;
}

void RowReader::AddCell(const CellView& cell, Shown shown, PackedRow& row) {
  column_.erase(cell.family.size() + 1).append(cell.qualifier);
  if (shown == Shown::kValue) return row.Add({column_, cell.timestamp, cell.value});
  std::string stand_in;
  if (shown == Shown::kLength) AppendBig<std::int32_t>(stand_in, cell.value.size());
  row.Add({column_, cell.timestamp, stand_in});
}

bool RowReader::IsClosedByFilter(Lane& lane) const {
  lane.source.is_closed |= query_.filter && query_.filter->IsDone();
  return lane.source.is_closed;
}

void RowReader::ReadFamily(Lane& lane, PackedRow& row) {
  lane.sieve.StartRow();
  column_.assign(lane.source.store.family.name).push_back(':');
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
Skip RowReader::ReadColumn(Lane& lane, PackedRow& row) {
  storage::Cursor& cursor = lane.cursor.raw();
  const std::optional<std::string_view> qualifier = lane.cursor.qualifier();
  lane.sieve.StartColumn(/*is_of_family_markers=*/!qualifier);
  std::int32_t taken = 0;
  for (bool is_in_column = true; is_in_column; is_in_column = lane.cursor.StepInColumn()) {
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
    if (verdict.includes) AddCell(cell, verdict.shown, row);
    if (verdict.skip.reach != Reach::kNothing) return verdict.skip;
    if (query_.filter ? query_.filter->IsDone() : taken == query_.versions) break;
  }
  return {Reach::kColumn};
}

}  // namespace gemel::hbase
