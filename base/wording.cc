#include "base/wording.h"

#include <fmt/core.h>
#include <unicode/utf8.h>

namespace gemel {
namespace {

constexpr UChar32 kDelete = 0x7f;
constexpr UChar32 kLastControl = 0x9f;

bool IsControl(UChar32 code) { return code < ' ' || (code >= kDelete && code <= kLastControl); }

// The separators of lines and paragraphs, and the embeddings, overrides and isolates of direction.
bool RearrangesText(UChar32 code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string Counted(std::uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular)
                        : fmt::format("{} {}", count, plural);
}

std::string Printable(std::string_view text, LineBreaks line_breaks) {
  std::string shown;
  shown.reserve(text.size());
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  for (std::size_t next = 0; next < text.size();) {
    const std::size_t start = next;
    UChar32 code = 0;
    U8_NEXT(bytes, next, text.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions)
    if (code < 0) {
      for (std::size_t i = start; i < next; ++i) shown += fmt::format("\\x{:02x}", bytes[i]);
    } else if (code == '\n') {
      shown += line_breaks == LineBreaks::kKept ? "\n" : "\\n";
    } else if (code == '\t' || code == '\r') {
      shown += code == '\t' ? "\\t" : "\\r";
    } else if (IsControl(code) || RearrangesText(code)) {
      shown += code <= kDelete ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    } else {
      shown += text.substr(start, next - start);
    }
  }
  return shown;
}

std::string Shortened(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  while (most_bytes > 0 && U8_IS_TRAIL(text[most_bytes])) --most_bytes;
  return std::string(text.substr(0, most_bytes)) + "...";
}

}  // namespace gemel
