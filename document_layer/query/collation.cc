#include "document_layer/query/collation.h"

#include <unicode/ucol.h>
#include <unicode/uloc.h>
#include <unicode/ustring.h>

#include <vector>

#include "document_layer/arguments.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

using bson::Type;
using bson::Value;

/// The release of ICU that MongoDB 8.0 names in a collation. Clients hand it back as they got it.
constexpr std::string_view kVersion = "57.1";

struct Choice {
  Value written;
  int setting;
};

struct Option {
  std::string_view name;
  /// Nothing for maxVariable, which ICU sets by a call of its own.
  std::optional<UColAttribute> attribute;
  std::vector<Choice> choices;
};

/// In the order in which MongoDB lists them.
std::vector<Option> Options() {
  const std::vector<Choice> on_or_off = {{true, UCOL_ON}, {false, UCOL_OFF}};
  return {
      {"caseLevel", UCOL_CASE_LEVEL, on_or_off},
      {"caseFirst",
       UCOL_CASE_FIRST,
       {{"off", UCOL_OFF}, {"upper", UCOL_UPPER_FIRST}, {"lower", UCOL_LOWER_FIRST}}},
      {"strength",
       UCOL_STRENGTH,
       {{1, UCOL_PRIMARY},
        {2, UCOL_SECONDARY},
        {3, UCOL_TERTIARY},
        {4, UCOL_QUATERNARY},
        {5, UCOL_IDENTICAL}}},
      {"numericOrdering", UCOL_NUMERIC_COLLATION, on_or_off},
      {"alternate",
       UCOL_ALTERNATE_HANDLING,
       {{"non-ignorable", UCOL_NON_IGNORABLE}, {"shifted", UCOL_SHIFTED}}},
      {"maxVariable",
       std::nullopt,
       {{"punct", UCOL_REORDER_CODE_PUNCTUATION}, {"space", UCOL_REORDER_CODE_SPACE}}},
      {"normalization", UCOL_NORMALIZATION_MODE, on_or_off},
      {"backwards", UCOL_FRENCH_COLLATION, on_or_off},
  };
}

class IcuCollator final : public bson::Collator {
 public:
  IcuCollator(std::string_view locale, Arguments& arguments) {
    Open(std::string(locale));
    bson::Builder specification(specification_);
    specification.Add("locale", locale);
    for (const Option& option : Options()) {
      if (const Value wanted = arguments.Take(option.name); !wanted.is_nullish()) {
        Set(option, wanted);
      }
      specification.Add(option.name, Get(option));
    }
    specification.Add("version", kVersion);
  }

  std::weak_ordering Compare(std::string_view left, std::string_view right) const override {
    UErrorCode status = U_ZERO_ERROR;
    const int order =
        ucol_strcollUTF8(icu_.get(), left.data(), left.size(), right.data(), right.size(), &status);
    return order <=> 0;
  }

  std::string Key(std::string_view text) const override {
    constexpr UChar32 kReplacement = 0xfffd;
    std::u16string units(text.size(), u'\0');
    std::int32_t count = 0;
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8WithSub(units.data(), units.size(), &count, text.data(), text.size(), kReplacement,
                         nullptr, &status);
    std::string key(2 * text.size() + 8, '\0');  // Nearly always enough.
    for (bool fits = false; !fits;) {
      const std::size_t size = ucol_getSortKey(
          icu_.get(), units.data(), count, reinterpret_cast<std::uint8_t*>(key.data()), key.size());
      fits = size <= key.size();
      key.resize(size);
    }
    if (!key.empty()) key.pop_back();  // ICU ends a key with a zero.
    return key;
  }

  bson::Document specification() const override { return bson::Document(specification_); }

 private:
  void Open(const std::string& locale) {
    UErrorCode status = U_ZERO_ERROR;
    icu_.reset(ucol_open(locale.c_str(), &status));
    // ICU falls back on a similar locale, or on none; MongoDB takes only those that it has.
    const char* found =
        U_SUCCESS(status) ? ucol_getLocaleByType(icu_.get(), ULOC_VALID_LOCALE, &status) : nullptr;
    if (found == nullptr || locale != found || locale == "root" || locale.empty()) {
      Fail(Code::kBadValue, "there is no collation for the locale '{}'", locale);
    }
  }

  void Set(const Option& option, Value wanted) {
    if (RankOf(wanted.type()) != RankOf(option.choices.front().written.type())) {
      Fail(Code::kTypeMismatch, "'collation.{}' has the wrong type", option.name);
    }
    for (const auto& [written, setting] : option.choices) {
      if (!Equal(written, wanted)) continue;
      UErrorCode status = U_ZERO_ERROR;
      if (!option.attribute)
        return ucol_setMaxVariable(icu_.get(), UColReorderCode(setting), &status);
      return ucol_setAttribute(icu_.get(), *option.attribute, UColAttributeValue(setting), &status);
    }
    Fail(Code::kBadValue, "'collation.{}' cannot be {}", option.name, ToText(wanted));
  }

  Value Get(const Option& option) const {
    UErrorCode status = U_ZERO_ERROR;
    const int current = option.attribute
                            ? int{ucol_getAttribute(icu_.get(), *option.attribute, &status)}
                            : int{ucol_getMaxVariable(icu_.get())};
    for (const auto& [written, setting] : option.choices) {
      if (setting == current) return written;
    }
    return {};
  }

  std::unique_ptr<UCollator, decltype(&ucol_close)> icu_{nullptr, ucol_close};
  std::string specification_;
};

void CheckCombination(bson::Document options) {
  const std::int64_t strength = options.Get("strength").integer();
  if (options.Get("backwards").boolean() && strength == 1) {
    Fail(Code::kBadValue, "'backwards' orders accents, which strength 1 ignores");
  }
  if (options.Get("caseFirst").string() != "off" && strength <= 2 &&
      !options.Get("caseLevel").boolean()) {
    Fail(Code::kBadValue, "'caseFirst' needs 'caseLevel', or a strength above 2");
  }
}

}  // namespace

std::shared_ptr<const bson::Collator> ParseCollation(bson::Document specification) {
  Arguments arguments(specification, "collation");
  const std::string_view locale = arguments.Require("locale", Type::kString).string();
  if (locale == "simple") return nullptr;
  const Value version = arguments.Take("version", Type::kString);
  if (!version.missing() && version.string() != kVersion) {
    Fail(Code::kIncompatibleCollationVersion, "the collation's version must be {}", kVersion);
  }
  auto collator = std::make_shared<const IcuCollator>(locale, arguments);
  arguments.Finish();
  CheckCombination(collator->specification());
  return collator;
}

bool SameCollation(const bson::Collator* left, const bson::Collator* right) {
  if (left == nullptr || right == nullptr) return left == right;
  return left->specification().bytes() == right->specification().bytes();
}

}  // namespace gemel::document
