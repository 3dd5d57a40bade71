#include "storage/checking.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "base/wording.h"
#include "storage/lmdb/environment.h"
#include "storage/lmdb/lmdb_engine.h"
#include "storage/rocksdb/rocksdb_engine.h"

namespace gemel::storage {

std::unique_ptr<Engine> OpenToCheck(const EngineOptions& options) {
  return options.kind == EngineKind::kLmdb ? OpenLmdbToCheck(options) : OpenRocksdbToCheck(options);
}

std::string_view MainFileOf(EngineKind kind) {
  return kind == EngineKind::kLmdb ? lmdb::kDataFile : "CURRENT";
}

void FailAsDamaged(const std::filesystem::path& file, std::string_view how) {
  throw StorageError(fmt::format("{} is damaged: {}", file.string(), Printable(how)));
}

std::vector<std::string> PrefixesIn(const Reader& reader, const KeyRange& keys, std::size_t size) {
  std::vector<std::string> prefixes;
  const auto cursor = reader.Scan(kDefaultSpace, keys);
  for (cursor->SeekToFirst(); cursor->valid();) {
    const std::string& prefix = prefixes.emplace_back(cursor->key().substr(0, size));
    const std::string next = prefix.size() < size ? KeyAfter(prefix) : KeyAfterPrefix(prefix);
    if (next.empty()) break;
    cursor->Seek(next);
  }
  return prefixes;
}

std::string ShowKey(std::string_view key) {
  constexpr std::size_t kMostDigits = 120;
  return Shortened(ToHex(key.substr(0, kMostDigits)), kMostDigits);
}

}  // namespace gemel::storage
