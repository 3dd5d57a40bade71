// How RocksDB is tuned, and why.
#pragma once

#include <rocksdb/env.h>
#include <rocksdb/options.h>

#include <memory>

#include "storage/open_engine.h"

namespace gemel::storage::rocks {

/// Must outlive the database that was opened with it.
class Settings {
 public:
  explicit Settings(const EngineOptions& options);

  const rocksdb::DBOptions& database() const { return database_; }
  rocksdb::ColumnFamilyOptions Family(Compression compression) const;

 private:
  std::unique_ptr<rocksdb::Env> unsynced_environment_;
  rocksdb::DBOptions database_;
  rocksdb::ColumnFamilyOptions family_;
};

}  // namespace gemel::storage::rocks
