#include "wide_column_layer/inspection/replica_trace.h"

#include <algorithm>

#include "base/wording.h"
#include "wide_column_layer/inspection/key_words.h"
#include "wide_column_layer/inspection/stored_rows.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::wide_column {
namespace {

constexpr std::size_t kMostWrittenRows = 10;
constexpr std::size_t kMostLineBytes = 500;

std::string DescribeRead(const Table& table, const ReadCommand& command) {
  const std::string name = table.keyspace + '.' + table.name;
  if (command.lookup) {
    return fmt::format("Reading {} through the index {}", name, command.lookup->index->name);
  }
  if (command.scan) return "Scanning the partitions of " + name;
  if (command.partitions.size() != 1) {
    return fmt::format("Reading {} partitions of {}", command.partitions.size(), name);
  }
  return fmt::format("Reading the partition {} of {}",
                     ShowPartition(table, command.partitions.front()), name);
}

std::string DescribeCell(const StoredCell& cell) {
  std::string text = cell.column;
  if (!cell.value.empty()) text += " = " + cell.value;
  if (cell.state != "live") text += ' ' + cell.state;
  return cell.timestamp ? fmt::format("{} at {}", text, *cell.timestamp) : text;
}

class TracedSource final : public RowSource {
 public:
  TracedSource(std::unique_ptr<TracedReader> reader, std::unique_ptr<RowSource> source)
      : reader_(std::move(reader)), source_(std::move(source)) {}

  bool Next() override { return source_->Next(); }
  bool paused() const override { return source_->paused(); }
  const LiveRow& row() const override { return source_->row(); }
  std::string_view partition() const override { return source_->partition(); }
  void SkipPartition() override { source_->SkipPartition(); }
  ReadPosition position(Resume resume) const override { return source_->position(resume); }

 private:
  std::unique_ptr<TracedReader> reader_;
  std::unique_ptr<RowSource> source_;
};

}  // namespace

class TracedReader::WatchedCursor final : public storage::Cursor {
 public:
  WatchedCursor(const TracedReader& reader, std::unique_ptr<Cursor> cursor)
      : reader_(reader), cursor_(std::move(cursor)) {}

  void SeekToFirst() override { Move(&Cursor::SeekToFirst); }
  void SeekToLast() override { Move(&Cursor::SeekToLast); }
  void Seek(std::string_view key) override { Move(&Cursor::Seek, key); }
  void SeekBefore(std::string_view key) override { Move(&Cursor::SeekBefore, key); }
  void Next() override { Move(&Cursor::Next); }
  void Prev() override { Move(&Cursor::Prev); }

 private:
  template <class... Args>
  void Move(void (Cursor::*move)(Args...), Args... args) {
    (*cursor_.*move)(args...);
    StandOn(cursor_->key(), cursor_->value());
    if (valid()) reader_.Look(key(), value());
  }

  const TracedReader& reader_;
  std::unique_ptr<Cursor> cursor_;
};

TracedReader::TracedReader(const storage::Engine& engine, const Table& table,
                           const ReadCommand& command, Tracer& tracer)
    : table_(table), command_(command), tracer_(tracer), meter_(storage::MeterOn(engine)) {
  tracer.Add(DescribeRead(table, command));
}

// NOLINTNEXTLINE(bugprone-exception-escape): nothing here throws but a lack of memory.
TracedReader::~TracedReader() {
  if (!tracer_.is_on()) return;
  for (std::string& line : meter_->Report()) tracer_.Add(std::move(line));
  if (command_.lookup) tracer_.Add(fmt::format("Index entries read: {}", tally_.index_entries));
  tracer_.Add(fmt::format("Stored rows read: {}", tally_.rows));
  tracer_.Add(DescribeTombstones());
}

std::optional<std::string_view> TracedReader::Get(storage::Space space,
                                                  std::string_view key) const {
  const std::string own_key(key);  // It may be the value that the last call returned.
  const std::optional<std::string_view> value = meter_->Get(space, own_key);
  if (value) Look(own_key, *value);
  return value;
}

std::unique_ptr<storage::Cursor> TracedReader::Scan(storage::Space space, KeyRange range) const {
  return std::make_unique<WatchedCursor>(*this, meter_->Scan(space, std::move(range)));
}

// A cursor also stands on the row beyond a slice, only to learn that the slice has ended.
bool TracedReader::IsWanted(std::string_view row_key) const {
  const auto slice = std::ranges::partition_point(
      command_.slices, [&](const KeyRange& rows) { return rows.IsPastEnd(row_key); });
  return row_key < kRowsKey || (slice != command_.slices.end() && slice->Contains(row_key));
}

void TracedReader::Look(std::string_view key, std::string_view value) const {
  if (key == last_key_) return;
  last_key_ = key;
  if (TableIdOfKey(key) != table_.id) return void(++tally_.index_entries);
  const std::string_view row_key = RowKeyOf(key);
  if (!IsWanted(row_key)) return;

  if (row_key >= kRowsKey) ++tally_.rows;
  for (CellReader reader(value); const Cell* cell = reader.Next();) {
    if (cell->column == kRowDeletion) {
      ++(row_key == kHeadKey  ? tally_.partition_tombstones
         : row_key < kRowsKey ? tally_.range_tombstones
                              : tally_.row_tombstones);
    } else if (cell->column >= kFirstColumnId && !cell->IsLiveAt(command_.now)) {
      ++(cell->kind == CellKind::kTombstone ? tally_.cell_tombstones : tally_.expired_cells);
    }
  }
}

std::string TracedReader::DescribeTombstones() const {
  const std::pair<std::uint64_t, std::string_view> kinds[] = {
      {tally_.partition_tombstones, "partition"},
      {tally_.range_tombstones, "range"},
      {tally_.row_tombstones, "row"},
      {tally_.cell_tombstones, "cell"},
      {tally_.expired_cells, "expired cell"}};
  std::uint64_t total = 0;
  std::vector<std::string> parts;
  for (const auto& [count, kind] : kinds) {
    total += count;
    if (count > 0) parts.push_back(Counted(count, kind));
  }
  if (total == 0) return "Tombstones skipped: 0";
  return fmt::format("Tombstones skipped: {} ({})", total, Join(parts, ", "));
}

std::unique_ptr<RowSource> OpenTraced(
    std::unique_ptr<TracedReader> reader,
    const std::function<std::unique_ptr<RowSource>(const storage::Reader&)>& open) {
  std::unique_ptr<RowSource> source = open(*reader);
  return std::make_unique<TracedSource>(std::move(reader), std::move(source));
}

void TraceWrite(Tracer& tracer, std::span<const RowUpdate> rows, Seconds now) {
  for (const auto& [table, key, row, mode] : rows.first(std::min(rows.size(), kMostWrittenRows))) {
    const StoredKey written = ExplainRow(*table, key, row, now);
    const std::string cells = row.empty() ? "erased" : Join(written.cells, ", ", DescribeCell);
    tracer.Add(Shortened(fmt::format("Wrote the {} {} of {}.{}: {}", written.kind, written.meaning,
                                     table->keyspace, table->name, cells),
                         kMostLineBytes));
  }
  if (rows.size() > kMostWrittenRows) {
    tracer.Add("Wrote " + Counted(rows.size() - kMostWrittenRows, "more key"));
  }
}

}  // namespace gemel::wide_column
