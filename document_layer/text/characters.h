// What text search knows about single characters. MongoDB's tables are those of Unicode 8, so a
// character that came later is an ordinary letter with no case and no accent.
#pragma once

#include <string>
#include <string_view>

#include "document_layer/text/language.h"

namespace gemel::document::text {

/// Which differences between letters count.
struct Sensitivity {
  bool to_case = false;
  bool to_diacritics = false;

  bool any() const { return to_case || to_diacritics; }
};

/// Removes the first word from `text`, with whatever stands before it. Empty at the end.
std::string_view TakeWord(std::string_view& text, const Language& language);

/// Puts `text` into `folded` without the differences that do not count.
void Fold(std::string_view text, const Language& language, Sensitivity sensitivity,
          std::string& folded);

}  // namespace gemel::document::text
