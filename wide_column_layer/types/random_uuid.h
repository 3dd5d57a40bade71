#pragma once

#include <string>

#include "base/random.h"
#include "wide_column_layer/types/calendar.h"

namespace gemel::wide_column {

inline std::string RandomUuidFrom(Random& random) {
  constexpr int kRandomVersion = 4;
  return WithUuidVersion(random.Bytes(kUuidSize), kRandomVersion);
}

}  // namespace gemel::wide_column
