// Watching RocksDB work, through its own event listener and per-thread counters.
#pragma once

#include <rocksdb/listener.h>

#include <deque>
#include <functional>
#include <mutex>

#include "storage/inspection.h"
#include "storage/rocksdb/family_reader.h"

namespace gemel::storage::rocks {

/// RocksDB calls it from its background threads.
class CompactionLog final : public rocksdb::EventListener {
 public:
  void OnTableFileCreated(const rocksdb::TableFileCreationInfo& file) override;
  void OnCompactionCompleted(rocksdb::DB*, const rocksdb::CompactionJobInfo& job) override;

  void CopyInto(EngineShape& shape) const;

 private:
  void Add(CompactionRecord record);

  mutable std::mutex mutex_;
  std::deque<CompactionRecord> latest_;
  std::uint64_t flush_count_ = 0;
  std::uint64_t compaction_count_ = 0;
};

FamilyShape ShapeOfFamily(rocksdb::DB& database, rocksdb::ColumnFamilyHandle& family);

struct RowCacheProbe {
  /// Whether a read of this key goes through a row cache.
  std::function<bool(Space, std::string_view)> covers;
  /// How many such reads have ever had to go past it.
  std::function<std::uint64_t()> misses;
};

/// `files` is what `engine` reads from when its row caches do not help.
std::unique_ptr<Meter> MakeLsmMeter(const Reader& engine, const FamilyReader& files,
                                    RowCacheProbe row_caches);

}  // namespace gemel::storage::rocks
