// Watches over the two kinds of file that a synced RocksDB appends to: its logs, and the manifest,
// which lists its table files.
//
// RocksDB forgives both for ending early, as after a crash, and skips zeros in them. So damage can
// drop acknowledged writes without a word. Here each sync notes the file's length and hash in a
// ledger (see storage/ledger.h), with which the files are compared before RocksDB reads them. And
// after a failure a file is cut back to its last sync, so that it holds only what is durable.
//
// Table files have checksums of their own. But RocksDB parses the properties at the end of one
// before it checks them, so the ledger has a hash of that end too.
#pragma once

#include <rocksdb/db.h>
#include <rocksdb/env.h>

#include <filesystem>
#include <memory>

#include "storage/on_disk.h"

namespace gemel::storage::rocks {

/// Throws a StorageError that names a file that is damaged or missing.
std::unique_ptr<rocksdb::Env> MakeGuardedEnvironment(const std::filesystem::path& folder);

/// As they were last synced.
std::uint64_t BytesOfLogs(const std::filesystem::path& folder);

/// For a database in such an environment, with no write under way.
FrozenFiles FreezeGuardedFiles(rocksdb::DB& database);

}  // namespace gemel::storage::rocks
