#include "base/bytes.h"

#include <fmt/format.h>

#include <charconv>
#include <span>

namespace gemel {

std::string ToHex(std::string_view bytes) {
  const std::span octets(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return fmt::format("{:02x}", fmt::join(octets, ""));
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
