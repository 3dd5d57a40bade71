#pragma once

#include <map>
#include <string>

#include "storage/engine.h"

namespace gemel::storage {

using Map = std::map<std::string, std::string>;

inline Map ContentsOf(const Reader& reader) {
  Map contents;
  const auto cursor = reader.Scan(kDefaultSpace, {});
  for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
    contents.emplace(cursor->key(), cursor->value());
  }
  return contents;
}

}  // namespace gemel::storage
