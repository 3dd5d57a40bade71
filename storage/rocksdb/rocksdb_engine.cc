// The LSM engine.
//
// RocksDB never changes data in place. A write goes to a log and to a sorted table in memory, the
// memtable. A full memtable becomes an immutable sorted file, and compaction merges those files in
// the background. So a write reads nothing and the disk sees only long sequential runs. The cost
// falls on reads, which may have to look in the memtable and in every level of files, and
// merge what they find. So two row caches in front keep the outcome of point reads and of scans.
#include "storage/rocksdb/rocksdb_engine.h"

#include <algorithm>
#include <array>
#include <utility>

#include "storage/basic_engine.h"
#include "storage/cache/run_cache.h"
#include "storage/cache/value_cache.h"
#include "storage/rocksdb/family_reader.h"
#include "storage/rocksdb/settings.h"
#include "storage/rocksdb/status.h"

namespace gemel::storage {
namespace rocks {
namespace {

// RocksDB wants every family's options as it opens, before any layer has asked for a space. So a
// family's name records its compression: "rows" or "rows/lz4".
constexpr std::string_view kLz4Suffix = "/lz4";

std::string FamilyName(std::string_view space, Compression compression) {
  return std::string(space).append(compression == Compression::kLz4 ? kLz4Suffix : "");
}

Compression CompressionOf(std::string_view family) {
  return family.ends_with(kLz4Suffix) ? Compression::kLz4 : Compression::kNone;
}

std::string_view SpaceNameOf(std::string_view family) { return family.substr(0, family.find('/')); }

struct Property {
  const char* statistic;
  const char* property;
};

constexpr std::array kProperties{
    Property{"estimated_keys", "rocksdb.estimate-num-keys"},
    Property{"memtable_entries", "rocksdb.num-entries-active-mem-table"},
    Property{"pending_compaction_bytes", "rocksdb.estimate-pending-compaction-bytes"},
    Property{"file_bytes", "rocksdb.live-sst-files-size"},
};

struct RowCaches {
  ValueCache values;
  RunCache runs;
};

class RocksdbEngine final : public BasicEngine {
 public:
  explicit RocksdbEngine(const EngineOptions& options)
      : settings_(options),
        database_(Open(options.folder)),
        newest_(*database_, families_, FamilyReader::Moment::kAlwaysNewest, open_cursors()) {
    // With no promise to survive a crash there is no need for a log. Closing flushes the memtables.
    write_options_.disableWAL = options.durability == Durability::kUnsynced;
    if (const std::size_t bytes = options.row_cache_bytes; bytes > 0) {
      caches_ = std::make_unique<RowCaches>(RowCaches{ValueCache(bytes), RunCache(bytes)});
    }
  }

  ~RocksdbEngine() override {
    newest_.DropIdleIterators();
    families_.clear();
  }

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    return caches_ ? caches_->values.Get(newest_, space, key) : newest_.Get(space, key);
  }

  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    if (caches_) return caches_->runs.Scan(newest_, space, std::move(range), open_cursors());
    return newest_.Scan(space, std::move(range));
  }

  std::vector<Statistic> Statistics() const override {
    std::vector<rocksdb::LiveFileMetaData> files;
    database_->GetLiveFilesMetaData(&files);
    std::vector<Statistic> statistics{{"table_files", files.size()}};
    for (const auto& [statistic, property] : kProperties) {
      statistics.push_back({statistic});
      database_->GetAggregatedIntProperty(property, &statistics.back().value);
    }
    return statistics;
  }

 private:
  std::unique_ptr<rocksdb::DB> Open(const std::filesystem::path& folder) {
    std::filesystem::create_directories(folder);
    std::vector<std::string> names{rocksdb::kDefaultColumnFamilyName};
    if (std::filesystem::exists(folder / "CURRENT")) {
      ThrowIfFailed(rocksdb::DB::ListColumnFamilies(settings_.database(), folder, &names));
      std::iter_swap(names.begin(), std::ranges::find(names, rocksdb::kDefaultColumnFamilyName));
    }

    std::vector<rocksdb::ColumnFamilyDescriptor> descriptors;
    descriptors.reserve(names.size());
    for (const std::string& name : names) {
      descriptors.emplace_back(name, settings_.Family(CompressionOf(name)));
    }
    std::vector<rocksdb::ColumnFamilyHandle*> families;
    rocksdb::DB* database = nullptr;
    ThrowIfFailed(
        rocksdb::DB::Open(settings_.database(), folder, descriptors, &families, &database));
    for (rocksdb::ColumnFamilyHandle* family : families) families_.emplace_back(family);
    return std::unique_ptr<rocksdb::DB>(database);
  }

  rocksdb::Status Translate(const Change& change) {
    rocksdb::ColumnFamilyHandle* family = families_[static_cast<std::size_t>(change.space)].get();
    switch (change.kind) {
      case Change::Kind::kPut:
        return batch_.Put(family, change.key, change.value);
      case Change::Kind::kMerge:
        return batch_.Merge(family, change.key, change.value);
      case Change::Kind::kErase:
        return batch_.Delete(family, change.key);
      case Change::Kind::kEraseRange:
        return batch_.DeleteRange(family, change.key, change.value);
    }
    return rocksdb::Status::InvalidArgument();
  }

  void Apply(const WriteBatch& batch) override {
    newest_.DropIdleIterators();
    batch_.Clear();
    for (const Change& change : batch) {
      ThrowIfFailed(Translate(change));
      if (!caches_) continue;
      caches_->values.Forget(change);
      caches_->runs.Forget(change);
    }
    ThrowIfFailed(database_->Write(write_options_, &batch_));
  }

  void Persist() override {
    if (!write_options_.disableWAL) ThrowIfFailed(database_->FlushWAL(/*sync=*/true));
  }

  Space FindOrMakeSpace(std::string_view name, Compression compression) override {
    const auto is_named = [&](const auto& family) {
      return SpaceNameOf(family->GetName()) == name;
    };
    const std::size_t index = std::ranges::find_if(families_, is_named) - families_.begin();
    if (index == families_.size()) {
      rocksdb::ColumnFamilyHandle* family = nullptr;
      ThrowIfFailed(database_->CreateColumnFamily(settings_.Family(compression),
                                                  FamilyName(name, compression), &family));
      families_.emplace_back(family);
    }
    return Space{static_cast<std::uint32_t>(index)};
  }

  std::unique_ptr<Reader> PinSnapshot() override {
    return std::make_unique<FamilyReader>(*database_, families_,
                                          FamilyReader::Moment::kSnapshotOfNow, open_cursors());
  }

  void FlushFiles() override {
    newest_.DropIdleIterators();
    for (const auto& family : families_) ThrowIfFailed(database_->Flush({}, family.get()));
  }

  void CompactFiles() override {
    rocksdb::CompactRangeOptions options;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    for (const auto& family : families_) {
      ThrowIfFailed(database_->CompactRange(options, family.get(), nullptr, nullptr));
    }
  }

  Settings settings_;
  Families families_;  // Filled as the database opens, and emptied before it closes.
  std::unique_ptr<rocksdb::DB> database_;
  FamilyReader newest_;
  std::unique_ptr<RowCaches> caches_;
  rocksdb::WriteOptions write_options_;
  rocksdb::WriteBatch batch_;
};

}  // namespace
}  // namespace rocks

std::unique_ptr<Engine> OpenRocksdbEngine(const EngineOptions& options) {
  return std::make_unique<rocks::RocksdbEngine>(options);
}

}  // namespace gemel::storage
