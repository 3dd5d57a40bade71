#include "storage/key_range.h"

namespace gemel::storage {

KeyRange KeyRange::WithPrefix(std::string_view prefix) {
  return {std::string(prefix), KeyAfterPrefix(prefix)};
}

std::string KeyAfter(std::string_view key) { return std::string(key) + '\0'; }

std::string KeyAfterPrefix(std::string_view prefix) {
  while (prefix.ends_with('\xff')) prefix.remove_suffix(1);
  std::string key(prefix);
  if (!key.empty()) ++key.back();
  return key;
}

}  // namespace gemel::storage
