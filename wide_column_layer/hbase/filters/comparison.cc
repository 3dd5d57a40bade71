// The comparators of the filter language. Two compare bytes, and two search text.
#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/regex.h"
#include "base/substring.h"
#include "wide_column_layer/hbase/error.h"
#include "wide_column_layer/hbase/filters/parts.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::hbase {
namespace {

struct Relation {
  std::string_view name;
  bool (*holds)(std::partial_ordering order);
};

constexpr std::array kRelations{
    Relation{"<", [](auto order) { return order < 0; }},
    Relation{"<=", [](auto order) { return order <= 0; }},
    Relation{"=", [](auto order) { return order == 0; }},
    Relation{"!=", [](auto order) { return order != 0; }},
    Relation{">=", [](auto order) { return order >= 0; }},
    Relation{">", [](auto order) { return order > 0; }},
};

enum class Case : bool { kKept, kLowered };

/// As Java reads bytes: as UTF-8, with U+FFFD for whatever is not.
std::string AsText(std::string_view bytes, Case letters) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte <= '\x7f'; })) {
    return letters == Case::kLowered ? wide_column::ToLower(bytes) : std::string(bytes);
  }
  icu::UnicodeString units = icu::UnicodeString::fromUTF8(bytes);
  if (letters == Case::kLowered) units.toLower(icu::Locale::getRoot());
  std::string text;
  return units.toUTF8String(text);
}

Comparison MakePattern(std::string_view source, std::uint32_t options) {
  const auto regex = std::make_shared<StoppableRegex>(AsText(source, Case::kKept),
                                                      options | PCRE2_UTF | PCRE2_DOTALL);
  if (const StoppableRegex::Fault* fault = regex->fault()) {
    throw Error(kIllegalArgument, "the regular expression goes wrong after {} bytes",
                fault->offset);
  }
  return [regex](std::string_view bytes) {
    const int result = regex->Search(AsText(bytes, Case::kKept), 0);
    if (result >= PCRE2_ERROR_NOMATCH) return result != PCRE2_ERROR_NOMATCH;
    throw Error(kDoNotRetry, "the regular expression takes too long on a value");
  };
}

Comparison MakeSearch(std::string_view kind, std::string_view operand) {
  if (kind == "regexstring") return MakePattern(operand, 0);
  if (kind == "regexstringnocase") return MakePattern(operand, PCRE2_CASELESS);
  if (kind == "substring") {
    return [part = AsText(operand, Case::kLowered)](std::string_view bytes) {
      return FindSubstring(AsText(bytes, Case::kLowered), part) != std::string::npos;
    };
  }
  throw Error(kIllegalArgument,
              "the comparator '{}' is not one of binary, binaryprefix, regexstring, "
              "regexstringnocase and substring",
              Printable(kind));
}

}  // namespace

Comparison MakeComparison(std::string_view relation, std::string_view comparator) {
  const auto* found = std::ranges::find(kRelations, relation, &Relation::name);
  if (found == kRelations.end()) {
    throw Error(kIllegalArgument, "the operator '{}' is not one of {}", Printable(relation),
                wide_column::Join(kRelations, " ", &Relation::name));
  }
  const std::size_t colon = comparator.find(':');
  if (colon == std::string_view::npos) {
    throw Error(kIllegalArgument, "a comparator is written as 'binary:abc', not as '{}'",
                Printable(comparator));
  }
  const std::string_view kind = comparator.substr(0, colon);
  const std::string operand(comparator.substr(colon + 1));

  if (kind == "binary" || kind == "binaryprefix") {
    const std::size_t length = kind == "binary" ? std::string_view::npos : operand.size();
    return
        [=](std::string_view bytes) { return found->holds(bytes.substr(0, length) <=> operand); };
  }
  Comparison search = MakeSearch(kind, operand);
  if (relation == "=") return search;
  if (relation == "!=") return std::not_fn(search);
  throw Error(kIllegalArgument, "the comparator {} goes only with = and !=", kind);
}

}  // namespace gemel::hbase
