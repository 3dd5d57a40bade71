#include "storage/rocksdb/settings.h"

#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/merge_operator.h>
#include <rocksdb/table.h>

#include <array>
#include <cstdio>
#include <limits>

#include "storage/ledger.h"
#include "storage/rocksdb/guarded_files.h"
#include "storage/rocksdb/unsynced_files.h"

namespace gemel::storage::rocks {
namespace {

// As Cassandra's chunks. With RocksDB's 4 KiB, a scan spends most of its time on fetching, caching
// and freeing blocks.
constexpr std::size_t kBlockBytes = std::size_t{16} << 10;
constexpr std::size_t kBlockCacheBytes = std::size_t{256} << 20;
// Over all families.
constexpr std::size_t kMostMemtableBytes = std::size_t{256} << 20;
constexpr std::size_t kMostLogBytes = std::size_t{256} << 20;

constexpr std::size_t kLongestLogLine = 1000;

// In the order of Compression.
constexpr std::array kCompressions{rocksdb::kNoCompression, rocksdb::kLZ4Compression,
                                   rocksdb::kSnappyCompression, rocksdb::kZlibCompression,
                                   rocksdb::kZSTD};

class MergeAdapter final : public rocksdb::MergeOperator {
 public:
  explicit MergeAdapter(MergeFunction merge) : merge_(merge) {}

  const char* Name() const override { return "gemel"; }

  bool FullMergeV2(const MergeOperationInput& input, MergeOperationOutput* output) const override {
    if (input.existing_value == nullptr && input.operand_list.size() == 1) {
      // Most rows are written once. Pointing at the operand spares a copy.
      output->existing_operand = input.operand_list.front();
    } else {
      output->new_value = Merge(input.existing_value, input.operand_list);
    }
    return true;
  }

  bool PartialMergeMulti(const rocksdb::Slice& /*key*/, const std::deque<rocksdb::Slice>& operands,
                         std::string* merged, rocksdb::Logger* /*logger*/) const override {
    *merged = Merge(nullptr, operands);
    return true;
  }

 private:
  template <class Slices>
  std::string Merge(const rocksdb::Slice* oldest, const Slices& operands) const {
    std::vector<std::string_view> values;
    values.reserve(operands.size() + 1);
    if (oldest != nullptr) values.push_back(oldest->ToStringView());
    for (const rocksdb::Slice& operand : operands) values.push_back(operand.ToStringView());
    return merge_(values);
  }

  MergeFunction merge_;
};

// In place of RocksDB's file LOG. Debian's build aborts if it writes to that after a write has
// failed.
class ErrorPrinter final : public rocksdb::Logger {
 public:
  ErrorPrinter() : Logger(rocksdb::InfoLogLevel::ERROR_LEVEL) {}

  using Logger::Logv;
  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(const char* format, va_list arguments) override {
    std::array<char, kLongestLogLine> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    std::fprintf(stderr, "gemel: RocksDB: %s\n", line.data());
  }
};

// Left alone, RocksDB takes most failures of a flush or compaction as final. After the others it
// goes on taking writes until it must stall them, and with them the thread that serves reads. A
// hard error refuses writes at once, until the engine calls Resume.
class ResumableFailures final : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason, rocksdb::Status* failure) override {
    if (failure->IsIOError()) *failure = {*failure, rocksdb::Status::kHardError};
  }
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason, rocksdb::Status,
                            bool* recovers_by_itself) override {
    *recovers_by_itself = false;
  }
};

// What RocksDB calls universal compaction merges sorted runs that are neighbours in age and alike
// in size. Its FIFO style looks more like time windows, but drops old files whether or not their
// data is live.
void ChooseCompaction(Compaction compaction, rocksdb::ColumnFamilyOptions& family) {
  family.level_compaction_dynamic_level_bytes = compaction == Compaction::kLeveled;
  family.compaction_style = compaction == Compaction::kLeveled ? rocksdb::kCompactionStyleLevel
                                                               : rocksdb::kCompactionStyleUniversal;
  family.disable_auto_compactions = compaction == Compaction::kManual;
  if (compaction == Compaction::kTimeWindow) {
    family.compaction_options_universal.max_size_amplification_percent =
        std::numeric_limits<int>::max();
  }
}

}  // namespace

Settings::Settings(const EngineOptions& options)
    : block_cache_(rocksdb::NewLRUCache(kBlockCacheBytes, /*num_shard_bits=*/2)) {
  database_.create_if_missing = true;
  // Log records gather in memory until a commit writes and syncs them together.
  database_.manual_wal_flush = true;
  // A power cut may leave anything after a log's last sync, and damage before that is found by the
  // ledger. An older folder has none, so there only a short last record is forgiven.
  database_.wal_recovery_mode = std::filesystem::exists(options.folder / kLedgerFile)
                                    ? rocksdb::WALRecoveryMode::kPointInTimeRecovery
                                    : rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // There is one writer, so the memtable needs no atomic operations.
  database_.allow_concurrent_memtable_write = false;
  // These would cost start-up time or threads.
  database_.max_file_opening_threads = 1;
  database_.stats_dump_period_sec = 0;
  database_.stats_persist_period_sec = 0;
  database_.info_log = std::make_shared<ErrorPrinter>();
  // Otherwise an idle database holds tens of megabytes of disk for its log.
  database_.allow_fallocate = false;
  database_.db_write_buffer_size = kMostMemtableBytes;
  // The families share the log, and one that is seldom written would keep all of it alive.
  database_.max_total_wal_size = kMostLogBytes;

  database_.listeners.push_back(std::make_shared<ResumableFailures>());

  environment_ = options.durability == Durability::kSynced ? MakeGuardedEnvironment(options.folder)
                                                           : MakeUnsyncedEnvironment();
  database_.env = environment_.get();

  // A read that has to look at every level can then skip the memtable's skip list.
  family_.memtable_whole_key_filtering = true;
  family_.memtable_prefix_bloom_size_ratio = 0.01;
  if (options.merge != nullptr)
    family_.merge_operator = std::make_shared<MergeAdapter>(options.merge);
}

rocksdb::ColumnFamilyOptions Settings::ForFamily(const Tuning& tuning) const {
  rocksdb::BlockBasedTableOptions tables;
  tables.checksum = rocksdb::kXXH3;
  tables.block_size = kBlockBytes;
  tables.no_block_cache = !tuning.caches_blocks;
  if (tuning.caches_blocks) tables.block_cache = block_cache_;
  if (tuning.filter_bits_per_key > 0) {
    tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(tuning.filter_bits_per_key));
  }

  rocksdb::ColumnFamilyOptions family = family_;
  family.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  family.compression = kCompressions.at(static_cast<std::size_t>(tuning.compression));
  ChooseCompaction(tuning.compaction, family);
  return family;
}

}  // namespace gemel::storage::rocks
