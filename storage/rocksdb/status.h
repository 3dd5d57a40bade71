#pragma once

#include <rocksdb/status.h>

#include "storage/engine.h"

namespace gemel::storage::rocks {

inline void ThrowIfFailed(const rocksdb::Status& status) {
  if (!status.ok()) [[unlikely]] {
    throw StorageError("RocksDB: " + status.ToString());
  }
}

}  // namespace gemel::storage::rocks
