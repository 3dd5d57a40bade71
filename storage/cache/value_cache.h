// Remembers the values that point reads found. A write drops the value under its key.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>

#include "storage/engine.h"

namespace gemel::storage {

class ValueCache {
 public:
  /// Its shortcut is eviction: when it is full, it is emptied.
  explicit ValueCache(std::size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  /// Reads from `source`, through the cache.
  std::optional<std::string_view> Get(const Reader& source, Space space, std::string_view key);

  /// Drops what the change makes untrue.
  void Forget(const Change& change);

 private:
  const std::string& NameOf(Space space, std::string_view key);
  void Clear();

  std::size_t capacity_bytes_;
  std::size_t used_bytes_ = 0;
  std::unordered_map<std::string, std::string> values_;  // By space and key.
  std::string name_;
};

}  // namespace gemel::storage
