// Chooses and opens an engine without showing its library's headers to anyone.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "storage/engine.h"

namespace gemel::storage {

enum class EngineKind { kLmdb, kRocksdb, kMemory };

std::string_view EngineName(EngineKind kind);
std::optional<EngineKind> EngineNamed(std::string_view name);

enum class Durability {
  /// A committed write survives a crash of the process or of the machine.
  kSynced,
  /// Nothing is synced. The data survives a clean close and nothing else.
  kUnsynced,
};

/// Combines two or more values of one key, oldest first. It must be associative, must not throw and
/// must keep no state: RocksDB calls it on any run of neighbouring values, from any thread.
using MergeFunction = std::string (*)(std::span<const std::string_view> values);

struct EngineOptions {
  EngineKind kind = EngineKind::kMemory;
  /// Made if it is missing. The memory engine has no use for it.
  std::filesystem::path folder;
  Durability durability = Durability::kSynced;
  /// Needed if WriteBatch::Merge was ever used on this folder.
  MergeFunction merge = nullptr;
  /// The size of each of the two caches of merged entries in front of RocksDB; 0 for none.
  std::size_t row_cache_bytes = std::size_t{256} << 20;
};

std::unique_ptr<Engine> OpenEngine(const EngineOptions& options);

}  // namespace gemel::storage
