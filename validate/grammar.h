// Makes random text from rules. In a rule's alternatives, <name> stands for another rule.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"

namespace gemel::validate {

/// An alternative that is listed twice is twice as likely. Deep in a recursion only the first is
/// taken, so that one must not recurse.
using Grammar = std::map<std::string_view, std::vector<std::string_view>>;

inline std::string Expand(const Grammar& grammar, std::string_view text, Random& random,
                          int depth = 0) {
  constexpr int kMaxDepth = 11;
  std::string expanded;
  for (auto open = text.find('<'); open != std::string_view::npos; open = text.find('<')) {
    const std::size_t close = text.find('>', open);
    const auto& alternatives = grammar.at(text.substr(open + 1, close - open - 1));
    const std::size_t choice = depth < kMaxDepth ? random.Below(alternatives.size()) : 0;
    expanded.append(text.substr(0, open));
    expanded.append(Expand(grammar, alternatives[choice], random, depth + 1));
    text.remove_prefix(close + 1);
  }
  return expanded.append(text);
}

}  // namespace gemel::validate
