#pragma once

#include <cstring>
#include <string_view>

namespace gemel {

/// Takes linear time whatever the text, which string_view::find does not.
inline std::size_t FindSubstring(std::string_view text, std::string_view wanted,
                                 std::size_t from = 0) {
  if (from > text.size()) return std::string_view::npos;
  const void* found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

}  // namespace gemel
