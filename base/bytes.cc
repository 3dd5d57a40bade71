#include "base/bytes.h"

#include <charconv>

namespace gemel {

std::string ToHex(std::string_view bytes) {
  // fmt is several times slower, and an export does this for every _id.
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) {
    (hex += kDigits[byte / kDigits.size()]) += kDigits[byte % kDigits.size()];
  }
  return hex;
}

std::optional<std::string> FromHex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    const char* pair_end = digits.data() + 2;
    unsigned char byte = 0;
    if (std::from_chars(digits.data(), pair_end, byte, 16).ptr != pair_end) return std::nullopt;
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

}  // namespace gemel
