#pragma once

#include <rocksdb/env.h>

#include <memory>

namespace gemel::storage::rocks {

/// The ordinary file system, except that syncing does nothing. RocksDB has no option for that: it
/// always syncs its manifest and table files, which is most of the time that it takes to open.
std::unique_ptr<rocksdb::Env> MakeUnsyncedEnvironment();

}  // namespace gemel::storage::rocks
