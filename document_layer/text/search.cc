#include "document_layer/text/search.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/check.h"
#include "document_layer/error.h"

namespace gemel::document::text {
namespace {

using bson::Document;
using bson::Type;
using bson::Value;

constexpr std::string_view kSpaces = " \t\n\v\f\r";
constexpr std::string_view kSpacesAndSigns = " \t\n\v\f\r-\"";

Terms TermsOf(std::string_view words, Tokenizer& tokenizer, Sensitivity sensitivity) {
  Terms terms;
  words = words.substr(0, words.find('\0'));
  while (const auto term = tokenizer.TakeTerm(words, sensitivity)) terms.emplace(*term);
  return terms;
}

template <class Strings>
void AddList(bson::Builder& out, std::string_view name, const Strings& strings) {
  bson::Builder list = out.OpenArray(name);
  for (const std::string_view string : strings) list.Push(string);
}

}  // namespace

Search::Search(Value operand) {
  if (!operand.is_document()) Fail(Code::kBadValue, "$text takes a document");
  std::size_t known = 0;
  const auto take = [&](std::string_view name, Type type) {
    const Value value = operand.document().Get(name);
    if (value.missing()) return value;
    if (value.type() != type) Fail(Code::kTypeMismatch, "{} takes a {}", name, TypeName(type));
    ++known;
    return value;
  };
  const Value search = take("$search", Type::kString);
  if (search.missing()) Fail(Code::kNoSuchKey, "$text needs $search");
  const std::string_view language = take("$language", Type::kString).content();
  sensitivity_.to_case = take("$caseSensitive", Type::kBool).IsTrue();
  sensitivity_.to_diacritics = take("$diacriticSensitive", Type::kBool).IsTrue();
  if (known != operand.document().CountFields()) Fail(Code::kBadValue, "extra fields in $text");
  if (!language.empty()) {
    language_ = FindLanguage(language);
    if (language_ == nullptr) Fail(Code::kBadValue, "unsupported language: \"{}\"", language);
  }
  Split(search.string());
}

/// A minus negates only at the start of a word, and then up to the next space, so that neither
/// "pre-war" nor "- war" negates anything. The words of a wanted phrase are terms too.
void Search::Split(std::string_view search) {
  bool negating = false;
  bool after_space = true;
  std::optional<std::size_t> phrase_start;
  for (std::size_t at = 0; at < search.size();) {
    const char first = search[at];
    const std::size_t end =
        std::clamp(search.find_first_of(kSpacesAndSigns, at), at + 1, search.size());
    const bool is_space = kSpaces.find(first) != std::string_view::npos;
    if (after_space && !is_space && !phrase_start) negating = first == '-';
    Side& side = negating ? negated_ : wanted_;
    if (first == '"' && phrase_start) {
      side.phrases.push_back(search.substr(*phrase_start, at - *phrase_start));
      phrase_start.reset();
    } else if (first == '"') {
      phrase_start = end;
    } else if (!is_space && first != '-' && !(negating && phrase_start)) {
      side.words.append(search.substr(at, end - at)).push_back(' ');
    }
    after_space = is_space;
    at = end;
  }
}

void Search::Bind(std::shared_ptr<TextIndex> index, bool scanned) {
  index_ = std::move(index);
  scanned_ = scanned;
  Tokenizer& tokenizer =
      index_->TokenizerFor(language_ != nullptr ? *language_ : index_->default_language());
  indexed_terms_ = TermsOf(wanted_.words, tokenizer, {});
  wanted_.terms =
      sensitivity_.any() ? TermsOf(wanted_.words, tokenizer, sensitivity_) : indexed_terms_;
  negated_.terms = TermsOf(negated_.words, tokenizer, sensitivity_);
}

bool Search::Matches(Document document) const {
  Check(index_ != nullptr, "a search is planned before it runs");
  const auto has_phrase = [&](std::string_view phrase) { return HasPhrase(phrase, document); };
  return (scanned_ || Score(document) > 0) &&
         (!sensitivity_.any() || HasAnyOf(wanted_.terms, document)) &&
         !HasAnyOf(negated_.terms, document) && std::ranges::all_of(wanted_.phrases, has_phrase) &&
         std::ranges::none_of(negated_.phrases, has_phrase);
}

double Search::Score(Document document) const {
  double sum = 0;
  for (const auto& [term, score] : index_->ScoreTerms(document)) {
    if (indexed_terms_.contains(term)) sum += score;
  }
  return sum;
}

bool Search::HasAnyOf(const Terms& terms, Document document) const {
  if (terms.empty()) return false;
  bool found = false;
  index_->ForEachPassage(document, [&](const TextIndex::Passage& passage) {
    for (std::string_view rest = passage.text; !found;) {
      const auto term = passage.tokenizer.TakeTerm(rest, sensitivity_, StopWords::kKeep);
      if (!term) break;
      found = terms.contains(*term);
    }
  });
  return found;
}

/// A phrase is any run of characters within one string. It may begin or end inside a word.
bool Search::HasPhrase(std::string_view phrase, Document document) const {
  bool found = false;
  std::string needle;
  std::string haystack;
  index_->ForEachPassage(document, [&](const TextIndex::Passage& passage) {
    if (found) return;
    const Language& language = passage.tokenizer.language();
    Sensitivity sensitivity = sensitivity_;
    if (language.has_dotless_i()) sensitivity.to_case = false;
    Fold(phrase, language, sensitivity, needle);
    Fold(passage.text, language, sensitivity, haystack);
    // Unlike std::string::find, memmem takes linear time whatever the text.
    found = memmem(haystack.data(), haystack.size(), needle.data(), needle.size()) != nullptr;
  });
  return found;
}

void Search::Describe(bson::Builder& out) const {
  AddList(out, "terms", wanted_.terms);
  AddList(out, "negatedTerms", negated_.terms);
  AddList(out, "phrases", wanted_.phrases);
  AddList(out, "negatedPhrases", negated_.phrases);
}

}  // namespace gemel::document::text
