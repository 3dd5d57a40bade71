#include "cluster_sim/scenario/expectation.h"

#include <string>

#include "wide_column_layer/types/strings.h"

namespace gemel::sim {
namespace {

/// Spaces and the case of a keyword should not decide whether an expectation is met, but inside
/// quotes everything counts.
std::string Canonical(std::string_view text) {
  std::string canonical;
  bool is_quoted = false;
  for (const char letter : text) {
    if (letter == '\'' || letter == '"') is_quoted = !is_quoted;
    if (is_quoted || letter != ' ')
      canonical += is_quoted ? letter : static_cast<char>(std::tolower(letter));
  }
  return canonical;
}

bool Equals(const Answer& answer, std::string_view text) {
  return Canonical(text) == Canonical(answer.outcome) ||
         Canonical(text) == Canonical(answer.ToText());
}

/// False unless both are numbers.
bool IsLess(std::string_view left, std::string_view right) {
  const auto smaller = wide_column::ParseNumber<std::int64_t>(left);
  const auto larger = wide_column::ParseNumber<std::int64_t>(right);
  return smaller && larger && *smaller < *larger;
}

/// As whole words, so that "1 key" is not found in "11 keys".
bool Mentions(const Answer& answer, std::string_view text) {
  const std::string all = ' ' + answer.ToText() + ' ';
  const auto is_edge = [&](std::size_t at) {
    return std::isalnum(static_cast<unsigned char>(all[at])) == 0;
  };
  for (std::size_t at = all.find(text, 1); at != std::string::npos; at = all.find(text, at + 1)) {
    if (is_edge(at - 1) && is_edge(at + text.size())) return true;
  }
  return false;
}

struct Comparison {
  std::string_view opening;
  bool (*holds)(const Answer& answer, std::string_view text);
};

constexpr Comparison kComparisons[] = {
    {"anything but ",
     [](const Answer& answer, std::string_view text) { return !Equals(answer, text); }},
    {"less than ",
     [](const Answer& answer, std::string_view text) { return IsLess(answer.outcome, text); }},
    {"more than ",
     [](const Answer& answer, std::string_view text) { return IsLess(text, answer.outcome); }},
    {"mention of ", Mentions},
};

}  // namespace

bool Meets(const Answer& answer, std::string_view expected) {
  for (const auto& [opening, holds] : kComparisons) {
    if (expected.starts_with(opening)) return holds(answer, expected.substr(opening.size()));
  }
  return Equals(answer, expected);
}

}  // namespace gemel::sim
