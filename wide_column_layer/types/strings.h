// Small string helpers. They know ASCII only and ignore the locale, as CQL's grammar does.
#pragma once

#include <charconv>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace gemel::wide_column {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr char ToLower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
constexpr bool IsLetter(char c) { return ToLower(c) >= 'a' && ToLower(c) <= 'z'; }
constexpr bool IsHexDigit(char c) { return IsDigit(c) || (ToLower(c) >= 'a' && ToLower(c) <= 'f'); }
constexpr bool IsWordCharacter(char c) { return IsLetter(c) || IsDigit(c) || c == '_'; }

inline std::string ToLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = ToLower(c);
  return lower;
}

/// Encloses `text` in `mark`, and doubles each `mark` inside it.
inline std::string Quote(std::string_view text, char mark = '\'') {
  std::string quoted(1, mark);
  for (const char c : text) quoted.append(c == mark ? 2 : 1, c);
  return quoted + mark;
}

template <class Items, class Show = std::identity>
std::string Join(const Items& items, std::string_view separator, Show show = {}) {
  std::string joined;
  std::string_view before_next;
  for (const auto& item : items) {
    joined.append(before_next).append(std::invoke(show, item));
    before_next = separator;
  }
  return joined;
}

/// Nothing unless all of `text` is one number that fits a T.
template <class T>
std::optional<T> ParseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace gemel::wide_column
