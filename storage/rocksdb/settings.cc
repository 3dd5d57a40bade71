#include "storage/rocksdb/settings.h"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/merge_operator.h>
#include <rocksdb/table.h>

#include "storage/rocksdb/unsynced_files.h"

namespace gemel::storage::rocks {
namespace {

constexpr std::size_t kBlockCacheBytes = std::size_t{256} << 20;
constexpr double kBloomBitsPerKey = 10;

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

}  // namespace

Settings::Settings(const EngineOptions& options) {
  database_.create_if_missing = true;
  // Log records gather in memory until a commit writes and syncs them together.
  database_.manual_wal_flush = true;
  // A torn last record is a crash. Damage before it must be reported, not skipped.
  database_.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // There is one writer, so the memtable needs no atomic operations.
  database_.allow_concurrent_memtable_write = false;
  // These would cost start-up time or threads.
  database_.max_file_opening_threads = 1;
  database_.stats_dump_period_sec = 0;
  database_.stats_persist_period_sec = 0;
  database_.info_log_level = rocksdb::InfoLogLevel::WARN_LEVEL;
  database_.keep_log_file_num = 2;
  // Otherwise an idle database holds tens of megabytes of disk for its log.
  database_.allow_fallocate = false;

  if (options.durability == Durability::kUnsynced) {
    unsynced_environment_ = MakeUnsyncedEnvironment();
    database_.env = unsynced_environment_.get();
  }

  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(kBlockCacheBytes, /*num_shard_bits=*/2);
  tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kBloomBitsPerKey));
  tables.checksum = rocksdb::kXXH3;
  family_.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  family_.level_compaction_dynamic_level_bytes = true;
  // A read that has to look at every level can then skip the memtable's skip list.
  family_.memtable_whole_key_filtering = true;
  family_.memtable_prefix_bloom_size_ratio = 0.01;
  if (options.merge != nullptr)
    family_.merge_operator = std::make_shared<MergeAdapter>(options.merge);
}

rocksdb::ColumnFamilyOptions Settings::Family(Compression compression) const {
  rocksdb::ColumnFamilyOptions family = family_;
  family.compression =
      compression == Compression::kLz4 ? rocksdb::kLZ4Compression : rocksdb::kNoCompression;
  return family;
}

}  // namespace gemel::storage::rocks
