#include "document_layer/text/tokenizer.h"

#include <libstemmer.h>

#include <new>
#include <utility>
#include <vector>

namespace gemel::document::text {
namespace {

/// MongoDB's French stemmer drops the ë of "ambiguë", which the newer one cannot be made to do. The
/// "gu" must follow the first syllable, as it does in every such word but "aiguë".
void DropSilentE(std::string_view word, std::string& stem) {
  constexpr std::string_view kSilentE = "ë";
  if (word.ends_with('s')) word.remove_suffix(1);
  if (word == stem && stem.ends_with("guë") && stem != "aiguë") {
    stem.resize(stem.size() - kSilentE.size());
  }
}

}  // namespace

Tokenizer::Tokenizer(const Language& language)
    : language_(language), stemmer_(nullptr, sb_stemmer_delete) {
  for (std::string_view rest = language.stop_words; !rest.empty();) {
    const std::size_t size = rest.find(' ');
    stop_words_.insert(rest.substr(0, size));
    rest.remove_prefix(size + 1);
  }
  if (!language.has_stemmer()) return;
  stemmer_.reset(sb_stemmer_new(std::string(language.name).c_str(), "UTF_8"));
  if (stemmer_ == nullptr) throw std::bad_alloc();
}

std::optional<std::string_view> Tokenizer::TakeTerm(std::string_view& text, Sensitivity sensitivity,
                                                    StopWords stop_words) {
  for (;;) {
    const std::string_view written = TakeWord(text, language_);
    if (written.empty()) return std::nullopt;
    Fold(written, language_, {.to_diacritics = true}, word_);
    if (stop_words == StopWords::kSkip && stop_words_.contains(word_)) continue;
    if (sensitivity.to_case) Fold(written, language_, {true, true}, word_);
    if (stemmer_ != nullptr) Stem(word_);
    Fold(word_, language_, {.to_case = true, .to_diacritics = sensitivity.to_diacritics}, term_);
    return term_;
  }
}

void Tokenizer::Stem(std::string& word) {
  std::string& shown = term_.assign(word);
  std::vector<std::pair<std::size_t, Disguise>> hidden;
  for (const Disguise& disguise : language_.disguises) {
    for (std::size_t at = 0; (at = word.find(disguise.letters, at)) != std::string::npos; ++at) {
      shown.replace(at, disguise.shown.size(), disguise.shown);
      hidden.emplace_back(at, disguise);
    }
  }
  const sb_symbol* symbols =
      sb_stemmer_stem(stemmer_.get(), reinterpret_cast<const sb_symbol*>(shown.data()),
                      static_cast<int>(shown.size()));
  if (symbols == nullptr) throw std::bad_alloc();
  std::string& stem =
      term_.assign(reinterpret_cast<const char*>(symbols), sb_stemmer_length(stemmer_.get()));
  // These stemmers change only the end of a word, so what remains is where it was.
  for (const auto& [at, disguise] : hidden) {
    if (at < stem.size() && stem.compare(at, disguise.shown.size(), disguise.shown) == 0) {
      stem.replace(at, disguise.letters.size(), disguise.letters);
    }
  }
  if (!hidden.empty() && language_.name == "french") DropSilentE(word, stem);
  word.swap(stem);
}

}  // namespace gemel::document::text
