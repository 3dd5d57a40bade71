#include "base/strings.h"

#include <algorithm>
#include <cctype>

namespace gemel {

std::vector<std::string_view> Split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (const std::string_view part : Split(text, from)) replaced.append(part).append(to);
  replaced.resize(replaced.size() - to.size());
  return replaced;
}

bool EqualIgnoringCase(std::string_view left, std::string_view right) {
  const auto lower = [](unsigned char character) { return std::tolower(character); };
  return std::ranges::equal(left, right, {}, lower, lower);
}

}  // namespace gemel
