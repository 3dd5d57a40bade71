#include "storage/open_engine.h"

#include <array>

#include "storage/lmdb/lmdb_engine.h"
#include "storage/memory/memory_engine.h"
#include "storage/rocksdb/rocksdb_engine.h"

namespace gemel::storage {
namespace {

struct EngineEntry {
  EngineKind kind;
  std::string_view name;
  std::unique_ptr<Engine> (*open)(const EngineOptions&);
};

// In the order of EngineKind.
constexpr std::array kEngines{
    EngineEntry{EngineKind::kLmdb, "lmdb", OpenLmdbEngine},
    EngineEntry{EngineKind::kRocksdb, "rocksdb", OpenRocksdbEngine},
    EngineEntry{EngineKind::kMemory, "memory", OpenMemoryEngine},
};

const EngineEntry& EntryOf(EngineKind kind) { return kEngines.at(static_cast<std::size_t>(kind)); }

}  // namespace

std::string_view EngineName(EngineKind kind) { return EntryOf(kind).name; }

std::optional<EngineKind> EngineNamed(std::string_view name) {
  for (const EngineEntry& entry : kEngines) {
    if (entry.name == name) return entry.kind;
  }
  return std::nullopt;
}

std::unique_ptr<Engine> OpenEngine(const EngineOptions& options) {
  return EntryOf(options.kind).open(options);
}

}  // namespace gemel::storage
