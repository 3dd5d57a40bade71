#include "wide_column_layer/schema/text_analysis.h"

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/unistr.h>

#include "wide_column_layer/error.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::wide_column {

TextAnalysis TextAnalysis::Of(const Index& index) {
  const auto says = [&](std::string_view option, std::string_view value) {
    const auto found = index.options.find(option);
    return found != index.options.end() && ToLower(found->second) == value;
  };
  if (index.kind == Index::Kind::kSasi) {
    return {.ignores_case =
                index.options.contains("analyzer_class") &&
                (says("case_sensitive", "false") || says("normalize_lowercase", "true") ||
                 says("normalize_uppercase", "true"))};
  }
  return {.ignores_case = says("case_sensitive", "false"), .normalizes = says("normalize", "true")};
}

std::string TextAnalysis::Apply(std::string_view text) const {
  if (!changes_text()) return std::string(text);

  icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
  if (ignores_case) units.toLower(icu::Locale::getRoot());
  if (normalizes) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* composer = icu::Normalizer2::getNFCInstance(status);
    if (composer != nullptr) units = composer->normalize(units, status);
    if (U_FAILURE(status)) throw CqlError(ErrorCode::kServer, u_errorName(status));
  }
  std::string analysed;
  units.toUTF8String(analysed);
  return analysed;
}

}  // namespace gemel::wide_column
