#include "wide_column_layer/hbase/database.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "storage/on_disk.h"
#include "wide_column_layer/hbase/error.h"

namespace gemel::hbase {
namespace {

using storage::kDefaultSpace;

// HBase's limits.
constexpr std::size_t kLongestRowKey = 32767;
constexpr std::size_t kLargestCell = std::size_t{10} << 20;
constexpr std::uint64_t kMemstoreBytes = std::uint64_t{128} << 20;

constexpr std::chrono::minutes kScannerLease{10};
constexpr std::size_t kMostScanners = 100'000;

// Sequence numbers and a table's size are stored only now and then. So a restart skips some of the
// former, and forgets a little of the latter.
constexpr std::string_view kReservedSequenceKey = "s";
constexpr Sequence kSequencesPerReservation = 1 << 20;
constexpr std::uint64_t kBytesPerNoteOfSize = std::uint64_t{1} << 20;

void CheckRowKey(std::string_view row) {
  if (!row.empty() && row.size() <= kLongestRowKey) return;
  throw Error(kIllegalArgument, "Row length is {}, and must be from 1 to {}", row.size(),
              kLongestRowKey);
}

void CheckSize(const Mutation& mutation) {
  if (!mutation.value || mutation.column.size() + mutation.value->size() <= kLargestCell) return;
  throw Error(kIllegalArgument, "KeyValue size too large: a cell holds at most {} MiB",
              kLargestCell >> 20);
}

/// A family alone stands for its column with the empty qualifier.
std::string OneColumn(std::string_view column) {
  return std::string(column).append(ColumnName(column).qualifier ? "" : ":");
}

std::string SumOf(std::optional<std::string_view> counter, std::string_view amount) {
  if (counter && counter->size() != sizeof(std::uint64_t)) {
    throw Error(kDoNotRetry, "Field is not a long, it's {} bytes wide", counter->size());
  }
  std::string sum;  // It wraps round, as Java's long does.
  AppendBig(sum, (counter ? LoadBig<std::uint64_t>(counter->data()) : 0) +
                     LoadBig<std::uint64_t>(amount.data()));
  return sum;
}

}  // namespace

void CheckShape(const RowMutation& change, Timestamp timestamp) {
  CheckRowKey(change.row);
  if (timestamp < 0) throw Error(kIllegalArgument, "Timestamp cannot be negative: {}", timestamp);
  for (const auto& [column, value] : change.mutations) {
    if (!value || ColumnName(column).qualifier) continue;
    throw Error(kIllegalArgument, "a value needs a column, as family:qualifier, not '{}'",
                Printable(column));
  }
}

void CheckSizes(const RowMutation& change) { std::ranges::for_each(change.mutations, CheckSize); }

Database::Database(storage::Engine& engine, const Clock& clock) : engine_(engine), clock_(clock) {
  Reload();
}

void Database::Reload() {
  tables_ = LoadTables(engine_);
  const auto reserved = engine_.Get(kDefaultSpace, kReservedSequenceKey);
  last_sequence_ = last_reserved_ = reserved ? LoadBig<Sequence>(reserved->data()) : 0;
  scans_.clear();
  background_.reset();
}

Timestamp Database::Now() const {
  return std::chrono::floor<std::chrono::milliseconds>(clock_.Now()).time_since_epoch().count();
}

Sequence Database::NextSequence() {
  if (last_sequence_ == last_reserved_) {
    storage::RefuseIfStillFailing(engine_);  // The first write after a reload comes here.
    std::string reserved;
    AppendBig(reserved, last_reserved_ + kSequencesPerReservation);
    storage::WriteBatch batch;
    batch.Put(kDefaultSpace, kReservedSequenceKey, reserved);
    engine_.Write(batch);
    last_reserved_ += kSequencesPerReservation;
  }
  return ++last_sequence_;
}

const Table* Database::FindTable(std::string_view name) const {
  const auto found = tables_.find(CheckTableName(name));
  return found == tables_.end() ? nullptr : &found->second;
}

const Table& Database::GetTable(std::string_view name) const {
  if (const Table* table = FindTable(name)) return *table;
  throw Error(kTableNotFound, "{}", name);
}

const Table& Database::GetEnabledTable(std::string_view name) const {
  const Table& table = GetTable(name);
  if (!table.is_enabled) throw Error(kTableNotEnabled, "{} is disabled", name);
  return table;
}

template <class Change>
void Database::Alter(const Table& table, Change change) {
  Table altered = table;
  change(altered);
  storage::WriteBatch batch;
  altered.Save(batch);
  engine_.Write(batch);
  tables_[table.name] = std::move(altered);
}

void Database::CreateTable(std::string_view name, std::vector<Family> families) {
  name = CheckTableName(name);
  if (tables_.contains(name)) throw Error(kTableExists, "{}", name);
  families = CheckFamilies(std::move(families));
  if (name.find(':') != std::string_view::npos) {
    throw Error(kNoSuchNamespace, "{}: Gemel has only the default namespace", name);
  }
  Alter({.name = std::string(name), .id = NextSequence()}, [&](Table& table) {
    for (Family& family : families) {
      const Store& store = table.stores.emplace_back(NextSequence(), std::move(family));
      const auto keys = storage::KeyRange::WithPrefix(store.Prefix());
      while (!engine_.Tune(kDefaultSpace, keys, TuningOf(store.family))) continue;
    }
  });
}

void Database::EnableTable(std::string_view name) {
  const Table& table = GetTable(name);
  if (table.is_enabled) throw Error(kTableNotDisabled, "{} is enabled", name);
  Alter(table, [](Table& altered) { altered.is_enabled = true; });
}

Compaction Database::DisableTable(std::string_view name) {
  Compaction flush = Flush(name);
  Alter(GetTable(name), [](Table& table) { table.is_enabled = false; });
  return flush;
}

void Database::DropTable(std::string_view name) {
  const Table& table = GetTable(name);
  if (table.is_enabled) throw Error(kTableNotDisabled, "{} must be disabled first", name);
  storage::WriteBatch batch;
  table.Erase(batch);
  engine_.Write(batch);
  if (background_ && background_->table == table.name) background_.reset();
  tables_.erase(tables_.find(table.name));
}

void Database::AddToBatch(const Table& table, std::string_view row, const Mutation& mutation,
                          Timestamp timestamp, Sequence sequence) {
  const auto [family, qualifier] = ColumnName(mutation.column);
  AddEntry(batch_, table.StoreOf(family).PrefixOf(row), qualifier, timestamp, sequence,
           mutation.value);
}

void Database::WriteBatchTo(const Table& table) {
  if (batch_.empty()) return;
  engine_.Write(batch_);
  std::uint64_t& written = tables_.at(table.name).written_bytes;
  const std::uint64_t before = std::exchange(written, written + batch_.size_bytes());
  if (before / kBytesPerNoteOfSize != written / kBytesPerNoteOfSize) Alter(table, [](Table&) {});
}

void Database::Mutate(std::string_view table_name, const RowMutation& change, Timestamp timestamp) {
  CheckShape(change, timestamp);
  CheckSizes(change);
  const Table& table = GetEnabledTable(table_name);

  // The deletes of a mutation come before its puts, so at the server's time they must not hide
  // them.
  const bool is_now = timestamp == kLatest;
  const Timestamp put_at = is_now ? Now() : timestamp;
  const Timestamp deleted_at =
      is_now && std::ranges::any_of(change.mutations, &Mutation::is_put) ? put_at - 1 : put_at;

  const Sequence sequence = NextSequence();
  batch_.Clear();
  for (const Mutation& mutation : change.mutations) {
    AddToBatch(table, change.row, mutation, mutation.is_put() ? put_at : deleted_at, sequence);
  }
  WriteBatchTo(table);
}

template <class Combine>
std::vector<Cell> Database::Update(std::string_view table_name, const RowMutation& change,
                                   Combine combine) {
  CheckShape(change, kLatest);
  const Table& table = GetEnabledTable(table_name);
  if (change.mutations.empty()) throw Error(kIllegalArgument, "No columns are given");

  const Timestamp now = Now();
  const Sequence sequence = NextSequence();
  std::vector<Cell> cells;
  batch_.Clear();
  for (const auto& [column, operand] : change.mutations) {
    const std::vector<Cell> old = Get(table_name, change.row, {.columns = {column}});
    const auto old_value =
        old.empty() ? std::nullopt : std::optional<std::string_view>(old[0].value);
    Mutation put{column, combine(old_value, *operand)};
    CheckSize(put);
    // The new version must be the newest. Within one millisecond the later write is, so that a busy
    // counter does not run ahead of the clock.
    const bool is_ahead = !old.empty() && old[0].timestamp > now;
    const Timestamp timestamp = is_ahead ? std::min(old[0].timestamp + 1, kLatest - 1) : now;
    AddToBatch(table, change.row, put, timestamp, sequence);
    cells.push_back({column, timestamp, std::move(*put.value)});
  }
  WriteBatchTo(table);
  return cells;
}

std::int64_t Database::Increment(std::string_view table, std::string_view row,
                                 std::string_view column, std::int64_t amount) {
  std::string operand;
  AppendBig(operand, amount);
  const RowMutation change{std::string(row), {{OneColumn(column), operand}}};
  return LoadBig<std::int64_t>(Update(table, change, SumOf).front().value.data());
}

std::vector<Cell> Database::Append(std::string_view table, const RowMutation& suffixes) {
  const auto join = [](std::optional<std::string_view> old, std::string_view suffix) {
    return std::string(old.value_or("")).append(suffix);
  };
  std::vector<Cell> cells = Update(table, suffixes, join);
  std::ranges::stable_sort(cells, {}, [](const Cell& cell) { return ColumnName(cell.column); });
  return cells;
}

bool Database::CheckAndMutate(std::string_view table, std::string_view column,
                              std::string_view expected, const RowMutation& change) {
  CheckShape(change, kLatest);
  const std::vector<Cell> found = Get(table, change.row, {.columns = {OneColumn(column)}});
  if ((found.empty() ? std::string_view() : found[0].value) != expected) return false;
  // The new value must not lie under the one that was checked, should that be ahead of the clock.
  const bool is_ahead = !found.empty() && found[0].timestamp > Now();
  Mutate(table, change, is_ahead ? found[0].timestamp : kLatest);
  return true;
}

PackedRow Database::GetPacked(std::string_view table, std::string_view row,
                              const Selection& selection, std::int32_t versions) const {
  CheckRowKey(row);
  if (versions <= 0) throw Error(kIoException, "versions must be positive");
  Query query(GetEnabledTable(table), selection);
  query.versions = versions;
  std::optional<PackedRow> found =
      RowReader(engine_, query, {std::string(row), storage::KeyAfter(row)}, Now()).Next();
  return found ? std::move(*found) : PackedRow(row);
}

ScannerId Database::OpenScanner(std::string_view table, const ScanOptions& options) {
  if (scans_.size() == kMostScanners) {
    throw Error(kDoNotRetry, "at most {} scanners can be open. Close some", kMostScanners);
  }
  Scanner scanner(GetEnabledTable(table), options, last_sequence_);
  do {
    last_scanner_ = last_scanner_ % std::numeric_limits<ScannerId>::max() + 1;
  } while (scans_.contains(last_scanner_));
  scans_.emplace(last_scanner_, OpenScan{std::move(scanner), clock_.Now()});
  return last_scanner_;
}

Database::OpenScan& Database::FindScan(ScannerId id) {
  const auto found = scans_.find(id);
  if (found == scans_.end()) throw Error(kIllegalArgument, "scanner ID is invalid");
  return found->second;
}

std::optional<std::vector<PackedRow>> Database::TakeRows(ScannerId id, std::size_t count) {
  auto& [scanner, last_used] = FindScan(id);
  last_used = clock_.Now();
  if (GetEnabledTable(scanner.table()).id != scanner.table_id()) {
    throw Error(kTableNotFound, "{} was dropped during the scan", scanner.table());
  }
  return scanner.Take(engine_, Now(), count);
}

void Database::CloseScanner(ScannerId id) {
  FindScan(id);
  scans_.erase(id);
}

// An open scanner must still find what was live when it was opened.
Compaction Database::Begin(const Table& table, Compaction::Scope scope) const {
  for (const auto& [id, scan] : scans_) {
    if (scan.scanner.table_id() != table.id) continue;
    scope.up_to = std::min(scope.up_to, scan.scanner.read_point());
  }
  return {table.stores, scope, Now()};
}

Compaction Database::Flush(std::string_view name) {
  const Table& table = GetEnabledTable(name);
  Compaction flush = Begin(table, {.after = table.flushed, .up_to = last_sequence_});
  Alter(table, [this](Table& altered) { altered.flushed = last_sequence_; });
  return flush;
}

Compaction Database::Compact(std::string_view name, bool is_major) {
  const Table& table = GetTable(name);
  // A disabled table has no open region to compact.
  return Begin(table, {.up_to = table.is_enabled ? table.flushed : 0, .drops_markers = is_major});
}

// Waiting until as much was written as was kept makes the work proportional to the writes.
void Database::Tick() {
  const Time too_old = clock_.Now() - kScannerLease;
  std::erase_if(scans_, [&](const auto& scan) { return scan.second.last_used < too_old; });

  for (const auto& [name, table] : tables_) {
    if (background_) break;
    if (!table.is_enabled || table.written_bytes < std::max(kMemstoreBytes, table.kept_bytes)) {
      continue;
    }
    Alter(table, [this](Table& altered) { altered.flushed = last_sequence_; });
    background_.emplace(name, Compact(name, /*is_major=*/true));
  }
  if (!background_ || !Continue(background_->compaction)) return;
  Alter(GetTable(background_->table), [this](Table& table) {
    table.written_bytes = 0;
    table.kept_bytes = background_->compaction.kept_bytes();
  });
  background_.reset();
}

}  // namespace gemel::hbase
