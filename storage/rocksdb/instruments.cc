#include "storage/rocksdb/instruments.h"

#include <fmt/core.h>
#include <rocksdb/perf_context.h>

#include <set>

#include "base/wording.h"

namespace gemel::storage::rocks {
namespace {

constexpr std::size_t kMostRecords = 20;

const char* NameOf(rocksdb::CompactionReason reason) {
  using enum rocksdb::CompactionReason;
  switch (reason) {
    case kManualCompaction:
      return "asked for";
    case kLevelL0FilesNum:
      return "level 0 had too many files";
    case kLevelMaxLevelSize:
      return "a level was too large";
    case kUniversalSizeAmplification:
      return "new files had outgrown the oldest";
    case kUniversalSizeRatio:
      return "files were of a similar size";
    case kUniversalSortedRunNum:
      return "there were too many files";
    default:
      return "housekeeping";
  }
}

class LsmMeter final : public Meter {
 public:
  LsmMeter(const Reader& engine, const FamilyReader& files, RowCacheProbe row_caches)
      : Meter(engine),
        files_(files),
        row_caches_(std::move(row_caches)),
        misses_before_(row_caches_.misses()) {
    rocksdb::SetPerfLevel(rocksdb::kEnableCount);
    files_.WatchFiles([scanned = scanned_](std::uint64_t file) { scanned->insert(file); });
  }
  LsmMeter(const LsmMeter&) = delete;
  LsmMeter& operator=(const LsmMeter&) = delete;
  ~LsmMeter() override {
    files_.WatchFiles(nullptr);
    rocksdb::SetPerfLevel(level_before_);
  }

  // A file's index is always in memory, and leads a look-up to the one block that could have the
  // key. So here the blocks count the files.
  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    cache_lookups_ += row_caches_.covers(space, key) ? 1 : 0;
    const std::uint64_t blocks_before = Blocks();
    const std::optional<std::string_view> value = Meter::Get(space, key);
    files_looked_into_ += Blocks() - blocks_before;
    return value;
  }

  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    cache_lookups_ += row_caches_.covers(space, range.begin) ? 1 : 0;
    has_scanned_ = true;
    return Meter::Scan(space, std::move(range));
  }

  std::vector<std::string> Report() const override {
    using Counters = rocksdb::PerfContext;
    const std::uint64_t misses = row_caches_.misses() - misses_before_;
    const std::uint64_t searches =
        Since(&Counters::get_from_memtable_count) + Since(&Counters::seek_on_memtable_count);
    const std::uint64_t said_no = Since(&Counters::bloom_sst_miss_count);
    const std::uint64_t said_maybe = Since(&Counters::bloom_sst_hit_count);
    return {
        cache_lookups_ == 0
            ? "Row cache: not used"
            : fmt::format("Row cache: {}, {}", Counted(cache_lookups_ - misses, "hit"),
                          Counted(misses, "miss", "misses")),
        fmt::format("Memtable: {}", Counted(searches, "search", "searches")),
        has_scanned_ && said_no + said_maybe == 0
            ? "Bloom filters: not asked, since they know whole keys and this read is of a range"
            : fmt::format("Bloom filters: {} said no, {} said maybe", said_no, said_maybe),
        fmt::format("SSTables read: {}", files_looked_into_ + scanned_->size()),
        fmt::format("Blocks read: {} from files, {} from the block cache",
                    Since(&Counters::block_read_count), Since(&Counters::block_cache_hit_count))};
  }

 private:
  std::uint64_t Since(std::uint64_t rocksdb::PerfContext::* counter) const {
    return rocksdb::get_perf_context()->*counter - before_.*counter;
  }

  std::uint64_t Blocks() const {
    return Since(&rocksdb::PerfContext::block_read_count) +
           Since(&rocksdb::PerfContext::block_cache_hit_count);
  }

  const FamilyReader& files_;
  RowCacheProbe row_caches_;
  std::uint64_t misses_before_;
  rocksdb::PerfLevel level_before_ = rocksdb::GetPerfLevel();
  rocksdb::PerfContext before_ = *rocksdb::get_perf_context();

  // Shared, because RocksDB copies the function that fills it into each iterator.
  std::shared_ptr<std::set<std::uint64_t>> scanned_ = std::make_shared<std::set<std::uint64_t>>();
  mutable std::uint64_t files_looked_into_ = 0;
  mutable std::uint64_t cache_lookups_ = 0;
  mutable bool has_scanned_ = false;
};

}  // namespace

// RocksDB tells of a completed flush only after those who wait for it have gone on.
void CompactionLog::OnTableFileCreated(const rocksdb::TableFileCreationInfo& file) {
  if (file.reason != rocksdb::TableFileCreationReason::kFlush || file.file_size == 0) return;
  Add({.family = file.cf_name,
       .reason = "flush",
       .is_flush = true,
       .output_files = 1,
       .bytes_written = file.file_size});
}

void CompactionLog::OnCompactionCompleted(rocksdb::DB*, const rocksdb::CompactionJobInfo& job) {
  if (!job.status.ok()) return;
  Add({.family = job.cf_name,
       .reason = NameOf(job.compaction_reason),
       .input_files = job.input_files.size(),
       .output_files = job.output_files.size(),
       .output_level = job.output_level,
       .bytes_read = job.stats.total_input_bytes,
       .bytes_written = job.stats.total_output_bytes});
}

void CompactionLog::Add(CompactionRecord record) {
  const std::scoped_lock lock(mutex_);
  ++(record.is_flush ? flush_count_ : compaction_count_);
  if (latest_.size() == kMostRecords) latest_.pop_front();
  latest_.push_back(std::move(record));
}

void CompactionLog::CopyInto(EngineShape& shape) const {
  const std::scoped_lock lock(mutex_);
  shape.compactions.assign(latest_.begin(), latest_.end());
  shape.flush_count = flush_count_;
  shape.compaction_count = compaction_count_;
}

FamilyShape ShapeOfFamily(rocksdb::DB& database, rocksdb::ColumnFamilyHandle& family) {
  const auto property = [&](const char* name) {
    std::uint64_t value = 0;
    database.GetIntProperty(&family, name, &value);
    return value;
  };
  FamilyShape shape{.name = family.GetName(),
                    .memtable_entries = property("rocksdb.num-entries-active-mem-table"),
                    .memtable_bytes = property("rocksdb.cur-size-active-mem-table"),
                    .immutable_memtables = property("rocksdb.num-immutable-mem-table")};

  rocksdb::ColumnFamilyMetaData stored;
  database.GetColumnFamilyMetaData(&family, &stored);
  for (const rocksdb::LevelMetaData& level : stored.levels) {
    for (const rocksdb::SstFileMetaData& file : level.files) {
      shape.files.push_back({file.relative_filename, level.level, file.size, file.num_entries,
                             file.num_deletions, file.being_compacted});
    }
  }
  return shape;
}

std::unique_ptr<Meter> MakeLsmMeter(const Reader& engine, const FamilyReader& files,
                                    RowCacheProbe row_caches) {
  return std::make_unique<LsmMeter>(engine, files, std::move(row_caches));
}

}  // namespace gemel::storage::rocks
