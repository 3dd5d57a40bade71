// Text for people to read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace gemel {

/// "1 row", "2 rows". Without a `plural`, an s is added.
std::string Counted(std::uint64_t count, std::string_view singular, std::string_view plural = {});

enum class LineBreaks { kEscaped, kKept };

/// Valid UTF-8 that a terminal shows and does not obey. Control characters, marks that reverse the
/// direction of text and stray bytes become escapes such as \n, \x1b and \u202e.
std::string Printable(std::string_view text, LineBreaks line_breaks = LineBreaks::kEscaped);

/// At most `most_bytes` of whole characters, and three dots if there was more.
std::string Shortened(std::string_view text, std::size_t most_bytes);

}  // namespace gemel
