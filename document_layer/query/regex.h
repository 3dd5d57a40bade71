#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document_layer/bson/value.h"

namespace gemel::document {

/// A compiled regular expression, in PCRE2's syntax as in MongoDB. PCRE2 gives up on a pattern that
/// backtracks without end, and a search then fails with an error.
class Pattern {
 public:
  /// Fails if the pattern or a flag is not valid.
  explicit Pattern(bson::Regex regex);
  ~Pattern();

  bool OccursIn(std::string_view text) const { return Search(text, 0) > 0; }

  /// The first match at or after byte `from`, then each group's; empty if there is no match. A
  /// group that took no part is nothing.
  std::vector<std::optional<std::string_view>> Find(std::string_view text, std::size_t from) const;

  /// The text that every match starts its string with; empty if that cannot be told.
  static std::string AnchoredPrefix(bson::Regex regex);

 private:
  int Search(std::string_view text, std::size_t from) const;

  struct Compiled;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace gemel::document
