#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/random.h"

namespace gemel::client {

/// A name for a database, keyspace or table that Gemel makes on somebody's server and drops again:
/// "gemel_", the purpose, "_" and 16 random digits.
inline std::string ScratchName(std::string_view purpose, Random& random) {
  constexpr std::size_t kRandomBytes = 8;
  return "gemel_" + std::string(purpose) + '_' + ToHex(random.Bytes(kRandomBytes));
}

}  // namespace gemel::client
