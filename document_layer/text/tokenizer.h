// Turns text into terms, the form in which words are indexed and sought:
//
//   "The Cafés were closing"  ->  words  ->  no stop words  ->  stems  ->  "cafe" "close"
//
// Stop words and stemmers depend on accents, so those go last.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "document_layer/text/characters.h"

struct sb_stemmer;

namespace gemel::document::text {

enum class StopWords : bool { kSkip, kKeep };

/// For one language. Making one costs microseconds, so they are kept.
class Tokenizer {
 public:
  explicit Tokenizer(const Language& language);

  const Language& language() const { return language_; }

  /// Removes the first term's word from `text`. The term lasts until the next call.
  std::optional<std::string_view> TakeTerm(std::string_view& text, Sensitivity sensitivity = {},
                                           StopWords stop_words = StopWords::kSkip);

 private:
  /// In place.
  void Stem(std::string& word);

  const Language& language_;
  std::unordered_set<std::string_view> stop_words_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer_;
  std::string word_;
  std::string term_;
};

}  // namespace gemel::document::text
