// How RocksDB is tuned, and why.
#pragma once

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/options.h>

#include <memory>

#include "storage/open_engine.h"

namespace gemel::storage::rocks {

/// Must outlive the database that was opened with it.
class Settings {
 public:
  /// Throws StorageError if a log is damaged: see guarded_files.h.
  explicit Settings(const EngineOptions& options);

  const rocksdb::DBOptions& database() const { return database_; }
  rocksdb::ColumnFamilyOptions ForFamily(const Tuning& tuning) const;
  const rocksdb::Cache& block_cache() const { return *block_cache_; }

 private:
  std::unique_ptr<rocksdb::Env> environment_;
  std::shared_ptr<rocksdb::Cache> block_cache_;
  rocksdb::DBOptions database_;
  rocksdb::ColumnFamilyOptions family_;
};

}  // namespace gemel::storage::rocks
