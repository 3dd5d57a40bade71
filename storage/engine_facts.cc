#include "storage/engine_facts.h"

#include <fmt/core.h>
#include <lmdb.h>
#include <rocksdb/version.h>

#include <algorithm>

namespace gemel::storage {

std::string EngineVersion(EngineKind kind) {
  if (kind == EngineKind::kLmdb) {
    return fmt::format("LMDB {}.{}.{}", MDB_VERSION_MAJOR, MDB_VERSION_MINOR, MDB_VERSION_PATCH);
  }
  return kind == EngineKind::kRocksdb ? "RocksDB " + rocksdb::GetRocksVersionAsString() : "memory";
}

bool SyncsCommits(const Engine& engine) {
  return std::ranges::any_of(engine.Statistics(), [](const Statistic& statistic) {
    return statistic.name == kSyncsCommits && statistic.value == 1;
  });
}

}  // namespace gemel::storage
