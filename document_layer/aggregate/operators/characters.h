// Strings are UTF-8, so a character is one to four bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "document_layer/bson/value.h"

namespace gemel::document {

inline std::size_t CountCharacters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, bson::ContinuesCharacter);
}

/// The size in bytes of the first `count` characters, or of the text if it has fewer.
inline std::size_t SizeOfCharacters(std::string_view text, std::size_t count) {
  std::size_t size = 0;
  for (; size < text.size(); ++size) {
    if (!bson::ContinuesCharacter(text[size]) && count-- == 0) break;
  }
  return size;
}

}  // namespace gemel::document
