// The LSM engine.
//
// RocksDB never changes data in place. A write goes to a log and to a sorted table in memory, the
// memtable. A full memtable becomes an immutable sorted file, and compaction merges those files in
// the background. So a write reads nothing and the disk sees only long sequential runs. The cost
// falls on reads, which may have to look in the memtable and in every level of files, and
// merge what they find. So two row caches in front keep the outcome of point reads and of scans.
//
// Ranges of keys that are tuned differently lie in different column families: see layout.h.
#include "storage/rocksdb/rocksdb_engine.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "storage/basic_engine.h"
#include "storage/cache/run_cache.h"
#include "storage/cache/value_cache.h"
#include "storage/engine_facts.h"
#include "storage/rocksdb/family_reader.h"
#include "storage/rocksdb/guarded_files.h"
#include "storage/rocksdb/instruments.h"
#include "storage/rocksdb/reclaimer.h"
#include "storage/rocksdb/reopening_engine.h"
#include "storage/rocksdb/settings.h"
#include "storage/rocksdb/status.h"

namespace gemel::storage {
namespace rocks {
namespace {

// Moving this much to another family takes a few milliseconds.
constexpr std::size_t kBytesToMoveAtOnce = std::size_t{1} << 20;

// Garbage is worth a compaction once it is a fifth of its family, as with Cassandra's default
// tombstone_threshold. So the work of compacting stays in proportion to what it frees.
constexpr std::uint64_t kBytesPerByteOfGarbage = 5;
constexpr std::uint64_t kLeastGarbageBytes = std::uint64_t{1} << 20;

struct Property {
  const char* statistic;
  const char* property;
};

constexpr std::array kProperties{
    Property{"estimated_keys", "rocksdb.estimate-num-keys"},
    Property{"memtable_entries", "rocksdb.num-entries-active-mem-table"},
    Property{"pending_compaction_bytes", "rocksdb.estimate-pending-compaction-bytes"},
};

/// The places where a key may be: the memtable, each file of level 0, and each deeper level.
std::uint64_t SortedRuns(const rocksdb::ColumnFamilyMetaData& family) {
  std::uint64_t runs = 1;
  for (const rocksdb::LevelMetaData& level : family.levels) {
    runs += level.level == 0 ? level.files.size() : !level.files.empty();
  }
  return runs;
}

struct RowCaches {
  ValueCache values;
  RunCache runs;

  std::size_t used_bytes() const { return values.used_bytes() + runs.used_bytes(); }
  std::uint64_t misses() const { return values.misses() + runs.misses(); }
};

class RocksdbEngine final : public BasicEngine, public Inspectable, public OnDisk {
 public:
  RocksdbEngine(const EngineOptions& options, Opening opening)
      : options_(options),
        opening_(std::move(opening)),
        settings_(options),
        newest_(Open(options.folder), {}, FamilyReader::Moment::kAlwaysNewest, open_cursors()),
        reclaimer_(*database_) {
    FindOrMakeSpace(rocksdb::kDefaultColumnFamilyName);
    // With no promise to survive a crash there is no need for a log. Closing flushes the memtables.
    write_options_.disableWAL = options.durability == Durability::kUnsynced;
    if (const std::size_t bytes = options.row_cache_bytes; bytes > 0) {
      caches_ =
          std::make_unique<RowCaches>(RowCaches{ValueCache(bytes, options.merge), RunCache(bytes)});
    }
  }

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    return IsCached(space, key) ? caches_->values.Get(newest_, space, key)
                                : newest_.Get(space, key);
  }

  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    newest_.KeepIdleIterators(!reclaimer_.is_busy());
    if (!IsCached(space, range.begin)) return newest_.Scan(space, std::move(range));
    return caches_->runs.Scan(newest_, space, std::move(range), open_cursors());
  }

  void NoteGarbage(Space space, std::string_view key, std::uint64_t bytes) override {
    Family& family = newest_.LayoutOf(space).FamilyOf(key);
    family.garbage_bytes += bytes;
    ReclaimIfWorthIt(family);
  }

  std::vector<Statistic> Statistics() const override {
    std::vector<Statistic> statistics;
    std::uint64_t files = 0;
    std::uint64_t file_bytes = 0;
    std::uint64_t sorted_runs = 0;
    for (const auto& [name, family] : families_) {
      rocksdb::ColumnFamilyMetaData stored;
      database_->GetColumnFamilyMetaData(family.handle.get(), &stored);
      files += stored.file_count;
      file_bytes += stored.size;
      sorted_runs = std::max(sorted_runs, SortedRuns(stored));
      if (family.tuning == Tuning()) continue;
      statistics.push_back({name + ":table_files", stored.file_count});
      statistics.push_back({name + ":filter_bytes", FilterBytes(family)});
      statistics.push_back({name + ":file_bytes", stored.size});
    }
    for (const auto& [statistic, property] : kProperties) {
      statistics.push_back({statistic});
      database_->GetAggregatedIntProperty(property, &statistics.back().value);
    }
    statistics.push_back({"block_cache_bytes", settings_.block_cache().GetUsage()});
    statistics.push_back({"row_cache_bytes", caches_ ? caches_->used_bytes() : 0});
    statistics.push_back({"running_compactions"});
    database_->GetIntProperty("rocksdb.num-running-compactions", &statistics.back().value);
    statistics.push_back({"sorted_runs", sorted_runs});
    statistics.push_back({std::string(kSyncsCommits), !write_options_.disableWAL});
    statistics.push_back({"table_files", files});
    statistics.push_back({"file_bytes", file_bytes});
    return statistics;
  }

  EngineShape Shape() const override {
    EngineShape shape;
    for (const auto& [name, family] : families_) {
      shape.families.push_back(ShapeOfFamily(*database_, *family.handle));
      for (const TableFile& file : shape.families.back().files) shape.file_bytes += file.bytes;
    }
    compaction_log_->CopyInto(shape);
    return shape;
  }

  std::unique_ptr<Meter> MakeMeter() const override {
    const auto covers = [this](Space space, std::string_view key) { return IsCached(space, key); };
    const auto misses = [this] { return caches_ ? caches_->misses() : 0; };
    return MakeLsmMeter(*this, newest_, {covers, misses});
  }

  const EngineOptions& options() const override { return options_; }
  bool is_failing() const override { return last_commit_failed(); }
  FrozenFiles Freeze() const override { return FreezeGuardedFiles(*database_); }

  void ReadAllBlocks() const { ThrowIfFailed(database_->VerifyChecksum()); }

 private:
  rocksdb::DB& Open(const std::filesystem::path& folder) {
    std::error_code ignored;  // RocksDB says so.
    std::filesystem::create_directories(folder, ignored);
    std::vector<std::string> names{rocksdb::kDefaultColumnFamilyName};
    if (std::filesystem::exists(folder / "CURRENT")) {
      RequireOpened(rocksdb::DB::ListColumnFamilies(settings_.database(), folder, &names));
    }

    std::vector<rocksdb::ColumnFamilyDescriptor> descriptors;
    descriptors.reserve(names.size());
    for (const std::string& name : names) {
      descriptors.emplace_back(name, settings_.ForFamily(TuningOfFamily(name)));
    }
    std::vector<rocksdb::ColumnFamilyHandle*> handles;
    rocksdb::DB* database = nullptr;
    rocksdb::DBOptions options = settings_.database();
    options.listeners.push_back(compaction_log_);
    options.avoid_flush_during_recovery = opening_.keeps_logs;
    RequireOpened(
        opening_.refusal
            ? rocksdb::DB::OpenForReadOnly(options, folder, descriptors, &handles, &database)
            : rocksdb::DB::Open(options, folder, descriptors, &handles, &database));
    database_.reset(database);
    for (rocksdb::ColumnFamilyHandle* handle : handles) Adopt(handle);
    return *database_;
  }

  // RocksDB does not always say which file it stumbled on.
  void RequireOpened(const rocksdb::Status& status) const {
    if (status.ok()) return;
    throw StorageError("cannot open " + options_.folder.string() + ": " + status.ToString());
  }

  void RequireWritable() const {
    if (opening_.refusal) throw StorageError(*opening_.refusal);
  }

  /// Also gets over a flush or compaction that has failed. That begins with a flush.
  void Resume() {
    RequireWritable();
    ThrowIfFailed(database_->Resume());
  }

  Family& Adopt(rocksdb::ColumnFamilyHandle* handle) {
    Family& family = families_[handle->GetName()];
    family.handle.reset(handle);
    family.tuning = TuningOfFamily(handle->GetName());
    return family;
  }

  Family& FindOrMakeFamily(const std::string& name) {
    if (const auto found = families_.find(name); found != families_.end()) return found->second;
    Resume();
    rocksdb::ColumnFamilyHandle* handle = nullptr;
    ThrowIfFailed(
        database_->CreateColumnFamily(settings_.ForFamily(TuningOfFamily(name)), name, &handle));
    return Adopt(handle);
  }

  Space FindOrMakeSpace(std::string_view name) override {
    Family& plain = FindOrMakeFamily(std::string(name));
    std::vector<Layout>& layouts = newest_.layouts();
    const auto is_its = [&](const Layout& layout) { return &layout.plain() == &plain; };
    const std::size_t number = std::ranges::find_if(layouts, is_its) - layouts.begin();
    if (number == layouts.size()) {
      std::string stored;
      const rocksdb::Status status = database_->Get({}, plain.handle.get(), "", &stored);
      if (!status.IsNotFound()) ThrowIfFailed(status);
      layouts.emplace_back(plain).Decode(
          stored, [this](const std::string& family) -> auto& { return families_.at(family); });
    }
    return Space{static_cast<std::uint32_t>(number)};
  }

  bool IsCached(Space space, std::string_view key) const {
    return caches_ && newest_.LayoutOf(space).FamilyOf(key).tuning.caches_rows;
  }

  void Apply(const WriteBatch& batch) override {
    batch_.Clear();
    for (const Change& change : batch) Translate(change);
    WriteTranslated();
    if (!caches_) return;
    for (const Change& change : batch) {
      caches_->values.Follow(change);
      caches_->runs.Forget(change);
    }
  }

  void Translate(const Change& change) {
    const Layout& layout = newest_.LayoutOf(change.space);
    rocksdb::ColumnFamilyHandle* family = layout.FamilyOf(change.key).handle.get();
    switch (change.kind) {
      case Change::Kind::kPut:
        return ThrowIfFailed(batch_.Put(family, change.key, change.value));
      case Change::Kind::kMerge:
        return ThrowIfFailed(batch_.Merge(family, change.key, change.value));
      case Change::Kind::kErase:
        return ThrowIfFailed(batch_.Delete(family, change.key));
      case Change::Kind::kEraseRange:
        for (const auto& piece :
             layout.PiecesOf({std::string(change.key), std::string(change.value)})) {
          Erase(piece);
        }
    }
  }

  void Erase(const Layout::Piece& piece) {
    // The empty key holds the layout.
    const std::string begin = std::max(piece.keys.begin, KeyAfter(""));
    if (begin >= piece.keys.end) return;
    rocksdb::ColumnFamilyHandle* family = piece.family->handle.get();
    ThrowIfFailed(batch_.DeleteRange(family, begin, piece.keys.end));

    const rocksdb::Range range(begin, piece.keys.end);
    std::uint64_t bytes = 0;
    ThrowIfFailed(
        database_->GetApproximateSizes({.include_memtables = true}, family, &range, 1, &bytes));
    piece.family->garbage_bytes += bytes;
    erased_from_.push_back(piece.family);
  }

  void WriteTranslated() {
    RequireWritable();
    newest_.DropIdleIterators();
    rocksdb::Status status = database_->Write(write_options_, &batch_);
    if (status.severity() == rocksdb::Status::kHardError) [[unlikely]] {
      std::uint64_t memtable_bytes = 0;
      database_->GetAggregatedIntProperty("rocksdb.cur-size-all-mem-tables", &memtable_bytes);
      RequireRoom(options_.folder, memtable_bytes);
      Resume();
      status = database_->Write(write_options_, &batch_);
    }
    ThrowIfFailed(status);
    for (Family* family : std::exchange(erased_from_, {})) ReclaimIfWorthIt(*family);
  }

  void ReclaimIfWorthIt(Family& family) {
    if (family.garbage_bytes < kLeastGarbageBytes) return;
    if (family.tuning.compaction == Compaction::kManual) return;
    std::uint64_t bytes = 0;
    database_->GetIntProperty(family.handle.get(), "rocksdb.live-sst-files-size", &bytes);
    if (family.garbage_bytes * kBytesPerByteOfGarbage < bytes) return;
    family.garbage_bytes = 0;
    newest_.DropIdleIterators();
    for (const auto& [name, any] : families_) {
      // The log holds the garbage too, until every family that wrote to it has been flushed.
      reclaimer_.Request({any.handle.get(), /*compacts=*/false});
    }
    reclaimer_.Request({family.handle.get(), /*compacts=*/true});
  }

  bool IsTuned(Space space, const KeyRange& range, const Tuning& tuning) const override {
    const Family* family = newest_.LayoutOf(space).SoleFamilyOf(range);
    return range.begin >= range.end || (family != nullptr && family->tuning == tuning);
  }

  // The first keys that are out of place leave one family and join the other in a single batch,
  // together with the new layout. So a crash finds each key where the layout says it is.
  void TuneALittle(Space space, const KeyRange& range, const Tuning& tuning) override {
    Layout layout = newest_.LayoutOf(space);
    Family& target = FindOrMakeFamily(FamilyName(layout.plain().handle->GetName(), tuning));
    batch_.Clear();
    for (Layout::Piece& piece : layout.PiecesOf(range)) {
      if (piece.family == &target) continue;
      const bool is_whole = MoveSome(space, piece, target);
      layout.Assign(piece.keys, target);
      if (!is_whole) break;
    }
    ThrowIfFailed(batch_.Put(layout.plain().handle.get(), "", layout.Encode()));
    WriteTranslated();
    newest_.layouts()[static_cast<std::size_t>(space)] = std::move(layout);
  }

  // Returns whether the batch had room for the whole piece. If not, cuts the piece to what it had.
  bool MoveSome(Space space, Layout::Piece& piece, const Family& target) {
    const std::unique_ptr<Cursor> cursor = newest_.Scan(space, piece.keys);
    cursor->SeekToFirst();
    if (!cursor->valid()) return true;
    do {
      ThrowIfFailed(batch_.Put(target.handle.get(), cursor->key(), cursor->value()));
      cursor->Next();
    } while (cursor->valid() && batch_.GetDataSize() < kBytesToMoveAtOnce);
    if (cursor->valid()) piece.keys.end = cursor->key();
    Erase(piece);
    return !cursor->valid();
  }

  std::uint64_t FilterBytes(const Family& family) const {
    rocksdb::TablePropertiesCollection files;
    ThrowIfFailed(database_->GetPropertiesOfAllTables(family.handle.get(), &files));
    std::uint64_t bytes = 0;
    for (const auto& [name, properties] : files) bytes += properties->filter_size;
    return bytes;
  }

  void Persist() override {
    if (!write_options_.disableWAL) ThrowIfFailed(database_->FlushWAL(/*sync=*/true));
  }

  std::unique_ptr<Reader> PinSnapshot() override {
    return std::make_unique<FamilyReader>(*database_, newest_.layouts(),
                                          FamilyReader::Moment::kSnapshotOfNow, open_cursors());
  }

  void FlushFiles() override {
    reclaimer_.Wait();
    Resume();
    newest_.DropIdleIterators();
    for (const auto& [name, family] : families_) {
      ThrowIfFailed(database_->Flush({}, family.handle.get()));
    }
  }

  void CompactFiles() override {
    for (auto& [name, family] : families_) {
      ThrowIfFailed(CompactWhole(*database_, family.handle.get()));
      family.garbage_bytes = 0;
    }
  }

  EngineOptions options_;
  Opening opening_;

  // Each of these needs those before it.
  Settings settings_;
  std::shared_ptr<CompactionLog> compaction_log_ = std::make_shared<CompactionLog>();
  std::unique_ptr<rocksdb::DB> database_;
  std::map<std::string, Family> families_;
  FamilyReader newest_;
  Reclaimer reclaimer_;

  std::unique_ptr<RowCaches> caches_;
  rocksdb::WriteOptions write_options_;
  rocksdb::WriteBatch batch_;
  std::vector<Family*> erased_from_;  // By batch_.
};

}  // namespace
}  // namespace rocks

std::unique_ptr<Engine> OpenRocksdbEngine(const EngineOptions& options) {
  const auto open = [](const EngineOptions& same, const rocks::Opening& opening) {
    return std::make_unique<rocks::RocksdbEngine>(same, opening);
  };
  // With no log, closing after a failure would lose the memtables.
  if (options.durability == Durability::kUnsynced) return open(options, {});
  return rocks::OpenAndReopen(options, open);
}

std::unique_ptr<Engine> OpenRocksdbToCheck(const EngineOptions& options) {
  auto engine = std::make_unique<rocks::RocksdbEngine>(
      options, rocks::Opening{"the folder is being checked"});
  engine->ReadAllBlocks();
  return engine;
}

}  // namespace gemel::storage
