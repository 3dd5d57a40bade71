// HBase's shell is Ruby, but its statements use little of it: a verb, and then strings, numbers,
// lists and hashes between commas.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::shell {

/// The accessors throw Mistake, pointing at the value.
struct RubyValue {
  /// kWord is a number, true, false or a constant's name.
  enum class Kind { kString, kWord, kList, kHash };

  Kind kind;
  std::size_t offset;
  std::string text;
  /// Of a list. In a hash, keys and values alternate.
  std::vector<RubyValue> items;

  /// A number stands for its digits.
  const std::string& AsBytes() const;
  /// Also from a string of digits.
  std::int64_t AsNumber(std::int64_t least, std::int64_t most) const;
  bool AsTruth() const;
  /// One string, or a list of them.
  std::vector<std::string> AsStrings() const;
};

struct RubyCall {
  std::string verb;
  /// Pairs that are written without braces make one hash, which comes last.
  std::vector<RubyValue> arguments;
  std::vector<std::string> warnings;
};

/// Throws Mistake.
RubyCall ParseRuby(std::string_view statement);

}  // namespace gemel::shell
