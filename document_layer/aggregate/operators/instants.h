#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "document_layer/aggregate/dates/calendar.h"
#include "document_layer/bson/value.h"

namespace gemel::document {

inline std::int64_t SecondsOfTimestamp(bson::Value value) {
  return static_cast<std::int64_t>(value.timestamp() >> 32);
}

/// Timestamps and ObjectIds start with the second in which they were made, so they serve as dates.
inline std::optional<std::int64_t> InstantOf(bson::Value value) {
  switch (value.type()) {
    case bson::Type::kDate:
      return value.date();
    case bson::Type::kTimestamp:
      return SecondsOfTimestamp(value) * kSecond;
    case bson::Type::kObjectId:
      return LoadBig<std::uint32_t>(value.content().data()) * kSecond;
    default:
      return std::nullopt;
  }
}

}  // namespace gemel::document
