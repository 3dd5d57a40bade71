#include "bench/families/family.h"

namespace gemel::bench {

std::string FillIn(std::string_view pattern, std::string_view filling, char mark) {
  std::string text;
  for (const char& letter : pattern)
    text += letter == mark ? filling : std::string_view(&letter, 1);
  return text;
}

RequestMaker WithAny(std::int64_t bound, const std::string& pattern) {
  return [=](Random& random) { return FillIn(pattern, std::to_string(random.Below(bound))); };
}

}  // namespace gemel::bench
