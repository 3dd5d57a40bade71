#include "wide_column_layer/rows/replica.h"

#include <algorithm>

#include "storage/open_engine.h"
#include "wide_column_layer/inspection/replica_trace.h"
#include "wide_column_layer/rows/index.h"
#include "wide_column_layer/rows/row_scanner.h"
#include "wide_column_layer/rows/wide_tombstone_mark.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {

using storage::kDefaultSpace;

namespace {

std::unique_ptr<storage::Engine> OpenInMemory() {
  return storage::OpenEngine({.kind = storage::EngineKind::kMemory, .merge = MergeRows});
}

/// All that is stored of the slices of one named partition.
storage::WriteBatch CopyOfSlices(const storage::Reader& reader, const ReadCommand& command,
                                 bool has_wide_tombstones) {
  const std::string& partition = command.partitions.front();
  storage::WriteBatch copied;
  const auto copy_range = [&](const KeyRange& rows) {
    const auto cursor = reader.Scan(kDefaultSpace, {partition + rows.begin, partition + rows.end});
    for (cursor->SeekToFirst(); cursor->valid(); cursor->Next())
      copied.Put(kDefaultSpace, cursor->key(), cursor->value());
  };
  if (has_wide_tombstones) copied.Put(kDefaultSpace, WideTombstoneMarkOf(*command.table), "");
  if (has_wide_tombstones || command.table->has_statics) copy_range({"", std::string(kRowsKey)});
  for (const KeyRange& slice : command.slices) {
    if (!command.slices_name_rows) {
      copy_range(slice);
    } else if (const auto row = reader.Get(kDefaultSpace, partition + slice.begin)) {
      copied.Put(kDefaultSpace, partition + slice.begin, *row);
    }
  }
  return copied;
}

}  // namespace

bool Replica::IsTraced() const { return tracer_ != nullptr && tracer_->is_on(); }

template <class Fill>
void Replica::WriteBatch(Fill fill) {
  batch_.Clear();
  try {
    fill();
    if (!batch_.empty()) engine_.Write(batch_);
  } catch (...) {
    Forget();
    throw;
  }
}

void Replica::Apply(std::span<const RowUpdate> mutation, Seconds now) {
  WriteBatch([&] {
    for (const auto& [table, key, row, mode] : mutation) {
      NoteRow(*table, key, row, now);
      if (mode == RowUpdate::Mode::kMerge) {
        batch_.Merge(kDefaultSpace, key, row);
      } else if (row.empty()) {
        batch_.Erase(kDefaultSpace, key);
      } else {
        batch_.Put(kDefaultSpace, key, row);
      }
    }
  });
  if (IsTraced()) TraceWrite(*tracer_, mutation, now);
}

void Replica::Merge(const Table& table, std::span<const StoredRow> rows, Seconds now) {
  WriteBatch([&] {
    for (const auto& [key, row] : rows) {
      NoteRow(table, key, row, now);
      batch_.Merge(kDefaultSpace, key, row);
    }
  });
  if (!IsTraced()) return;
  Mutation written;
  for (const auto& [key, row] : rows) written.push_back({&table, key, row});
  TraceWrite(*tracer_, written, now);
}

// Adds to the batch what is kept beside a row: the mark of a wide tombstone, and index entries.
void Replica::NoteRow(const Table& table, std::string_view key, std::string_view row, Seconds now) {
  if (DeletionOf(row) != kNoTimestamp && RowKeyOf(key) < kRowsKey &&
      !std::exchange(HasWideTombstones(table), true)) {
    batch_.Put(kDefaultSpace, WideTombstoneMarkOf(table), "");
  }
  if (table.indexes.empty()) return;
  const bool is_head = RowKeyOf(key) == kHeadKey;
  LiveRow written(table, now);
  const bool has_statics = written.LoadPartition(PrefixOfKey(key), is_head ? row : "");
  if (is_head ? has_statics : written.LoadRow(row, kNoTimestamp)) {
    for (const auto& [name, index] : table.indexes) AddEntries(table, index, key, written, batch_);
  }
}

void Replica::AddToCounters(Mutation& increments, std::string_view share, Seconds now) {
  if (increments.size() == 1) {
    increments.front().row = SumsAfter(increments.front(), share, now);
    return Apply(increments, now);
  }

  // The next update may be of the same counter and must see this one, yet a crash must leave all of
  // them or none. So they are tried one at a time on a copy of their rows, and written together.
  const auto copy = OpenInMemory();
  for (const auto& [table, key, row, mode] : increments) {
    if (DeletionOf(row) != kNoTimestamp) continue;
    const ReadCommand command = ReadOneRow(*table, PrefixOfKey(key), RowKeyOf(key), now);
    copy->Write(CopyOfSlices(engine_, command, HasWideTombstones(*table)));
  }
  Replica rehearsal(*copy);
  for (RowUpdate& update : increments) {
    update.row = rehearsal.SumsAfter(update, share, now);
    rehearsal.Apply({&update, 1}, now);
  }
  Apply(increments, now);
}

std::string Replica::SumsAfter(const RowUpdate& update, std::string_view share, Seconds now) {
  if (DeletionOf(update.row) != kNoTimestamp) return update.row;
  const Table& table = *update.table;
  const ReadCommand command = ReadOneRow(table, PrefixOfKey(update.key), RowKeyOf(update.key), now);
  const auto current = Read(command);
  const bool exists = current->Next();

  std::vector<Cell> cells;
  std::map<ColumnId, std::string> sums;
  for (CellReader reader(update.row); const Cell* cell = reader.Next();) {
    if (cell->path.empty()) {
      cells.push_back(*cell);
      continue;
    }
    const auto [sum, is_first] = sums.try_emplace(cell->column);
    if (is_first) {
      Cell& own = cells.emplace_back(*cell);
      own.path = share;
      // The coordinator may know of a column that this node has yet to hear of.
      const Column* column = exists ? table.ColumnWithId(cell->column) : nullptr;
      for (const Cell& old :
           column != nullptr ? current->row().CellsOf(*column) : std::vector<Cell>()) {
        if (old.path != share) continue;
        sum->second = old.value;
        own.timestamp = std::max(own.timestamp - 1, old.timestamp) + 1;
      }
    }
    const std::uint64_t so_far = ToInteger(sum->second);
    cells.back().value = sum->second = Serialize(so_far + ToInteger(cell->value));
  }
  return EncodeRow(cells);
}

std::unique_ptr<RowSource> Replica::Read(const ReadCommand& command, ReadPosition from) {
  const bool has_wide_tombstones = HasWideTombstones(*command.table);
  const auto open = [&](const storage::Reader& reader) -> std::unique_ptr<RowSource> {
    if (command.lookup && from.may_use_index) {
      if (auto source = IndexScanner::Open(reader, command, from, has_wide_tombstones))
        return source;
    }
    return std::make_unique<RowScanner>(reader, command, std::move(from), has_wide_tombstones);
  };
  if (!IsTraced()) return open(engine_);
  return OpenTraced(std::make_unique<TracedReader>(engine_, *command.table, command, *tracer_),
                    open);
}

Excerpt Replica::Copy(const Table& table, const ReadCommand& command, const ReadPosition& from,
                      std::size_t most_rows) {
  const bool has_heads = table.has_statics || HasWideTombstones(table);
  if (!IsTraced()) return CopyExcerpt(engine_, command, from, most_rows, has_heads);
  return CopyExcerpt(TracedReader(engine_, table, command, *tracer_), command, from, most_rows,
                     has_heads);
}

void Replica::ReadAll(const ReadCommand& command,
                      const std::function<bool(const LiveRow&)>& visit) {
  for (auto source = Read(command);;
       source = Read(command, source->position(RowSource::Resume::kAfterRow))) {
    while (source->Next()) {
      if (!visit(source->row())) return;
    }
    if (!source->paused()) return;
  }
}

std::unique_ptr<storage::Engine> Replica::CopyInMemory(const ReadCommand& command) {
  auto copy = OpenInMemory();
  copy->Write(CopyOfSlices(engine_, command, HasWideTombstones(*command.table)));
  return copy;
}

void Replica::Truncate(const Table& table, std::span<const TablePtr> views) {
  batch_.Clear();
  batch_.EraseRange(kDefaultSpace, PartitionsOf(table));
  for (const TablePtr& view : views) batch_.EraseRange(kDefaultSpace, PartitionsOf(*view));
  for (const auto& [name, index] : table.indexes) {
    batch_.EraseRange(kDefaultSpace, KeyRange::WithPrefix(Serialize(index.id)));
  }
  engine_.Write(batch_);
}

bool& Replica::HasWideTombstones(const Table& table) {
  auto known = has_wide_tombstones_.find(table.id);
  if (known == has_wide_tombstones_.end()) {
    const bool is_stored = engine_.Get(kDefaultSpace, WideTombstoneMarkOf(table)).has_value();
    known = has_wide_tombstones_.emplace(table.id, is_stored).first;
  }
  return known->second;
}

}  // namespace gemel::wide_column
