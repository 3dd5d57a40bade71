// The formats in which $convert turns binary data into a string and back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "document_layer/bson/value.h"

namespace gemel::document {

inline constexpr std::uint8_t kUuidSubtype = 4;

/// The functions give nothing if the format does not suit the text, the data or the subtype.
struct BinaryFormat {
  using Conversion = std::optional<std::string> (*)(std::string_view);

  std::string_view name;
  Conversion write;
  Conversion read;

  /// Null if there is none.
  static const BinaryFormat* Named(std::string_view name);

  std::optional<std::string> Write(bson::Binary binary) const;
  std::optional<std::string> Read(std::string_view text, std::uint8_t subtype) const;
};

}  // namespace gemel::document
