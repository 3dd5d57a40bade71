#include "document_layer/text/characters.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace gemel::document::text {
namespace {

constexpr UChar32 kLastAscii = 0x7f;
constexpr UChar32 kNoCharacter = -1;
constexpr std::uint8_t kUnicodeVersion = 8;

constexpr UProperty kDelimiterProperties[] = {UCHAR_WHITE_SPACE,    UCHAR_PATTERN_SYNTAX,
                                              UCHAR_DASH,           UCHAR_HYPHEN,
                                              UCHAR_QUOTATION_MARK, UCHAR_TERMINAL_PUNCTUATION};

/// The same properties for ASCII, which spares most text the look-ups.
constexpr auto kAsciiDelimiters = [] {
  std::array<bool, kLastAscii + 1> delimits{};
  for (const char sign : std::string_view("\t\n\v\f\r !\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~")) {
    delimits[sign] = true;
  }
  return delimits;
}();

// Old characters whose properties Unicode has revised since version 8.
constexpr UChar32 kLaterDelimiter = 0x61e;
constexpr UChar32 kFormerDelimiter = 0x166d;
constexpr std::pair<UChar32, UChar32> kLaterDiacritics[] = {
    {0x1063, 0x1064}, {0x1069, 0x106d}, {0x135d, 0x135f}, {0x1714, 0x1714},   {0x1abe, 0x1abe},
    {0x1dfc, 0x1dfc}, {0xa700, 0xa716}, {0xa789, 0xa78a}, {0x11046, 0x11046}, {0x16b30, 0x16b36}};

constexpr UChar32 kByteOrderMark = 0xfeff;

bool IsKnown(UChar32 character) {
  UVersionInfo age;
  u_charAge(character, age);
  return age[0] != 0 && age[0] <= kUnicodeVersion;
}

/// Bytes that are not UTF-8 read as the replacement character.
UChar32 TakeCharacter(std::string_view& text) {
  UChar32 character = 0;
  std::int32_t size = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): the condition is inside ICU's macro.
  U8_NEXT_OR_FFFD(text.data(), size, static_cast<std::int32_t>(text.size()), character);
  text.remove_prefix(size);
  return character;
}

void AppendCharacter(std::string& text, UChar32 character) {
  if (character <= kLastAscii) return text.push_back(static_cast<char>(character));
  std::array<char, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, character);
  text.append(bytes.data(), size);
}

bool IsDelimiter(UChar32 character, const Language& language) {
  if (character == '\'') return !language.keeps_apostrophes();
  if (character <= kLastAscii) return kAsciiDelimiters[character];
  if (u_isalpha(character)) return character == U'ⸯ';  // The one letter in Pattern_Syntax.
  if (character == kLaterDelimiter || character == kFormerDelimiter) {
    return character == kFormerDelimiter;
  }
  const auto has = [&](UProperty property) { return u_hasBinaryProperty(character, property); };
  return has(UCHAR_PATTERN_SYNTAX) ||
         (IsKnown(character) && std::ranges::any_of(kDelimiterProperties, has));
}

UChar32 FoldCase(UChar32 character, const Language& language) {
  if (character <= kLastAscii && character != 'I') {
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
  }
  const UChar32 folded = u_foldCase(
      character, language.has_dotless_i() ? U_FOLD_CASE_EXCLUDE_SPECIAL_I : U_FOLD_CASE_DEFAULT);
  return folded != character && IsKnown(character) && IsKnown(folded) ? folded : character;
}

bool IsDiacritic(UChar32 character) {
  const auto holds = [&](auto range) {
    return range.first <= character && character <= range.second;
  };
  return u_hasBinaryProperty(character, UCHAR_DIACRITIC) && IsKnown(character) &&
         std::ranges::none_of(kLaterDiacritics, holds);
}

/// Takes a character apart, drops its diacritics, and puts the rest together again.
UChar32 StripDiacritics(UChar32 character) {
  if (character <= kLastAscii)
    return character == '^' || character == '`' ? kNoCharacter : character;
  if (IsDiacritic(character) || character == kByteOrderMark) return kNoCharacter;
  constexpr std::size_t kLongestDecomposition = 8;
  std::array<UChar, kLongestDecomposition> parts{};
  UErrorCode status = U_ZERO_ERROR;
  const UNormalizer2* normalizer = unorm2_getNFCInstance(&status);
  const std::int32_t size =
      unorm2_getDecomposition(normalizer, character, parts.data(), parts.size(), &status);
  if (size <= 0 || U_FAILURE(status) || !IsKnown(character)) return character;

  UChar32 bare = kNoCharacter;
  for (std::int32_t at = 0; at < size;) {
    UChar32 part = 0;
    U16_NEXT_UNSAFE(parts, at, part);
    if (IsDiacritic(part)) continue;
    bare = bare == kNoCharacter ? part : unorm2_composePair(normalizer, bare, part);
    if (bare < 0) break;
  }
  return bare < 0 ? character : bare;
}

}  // namespace

std::string_view TakeWord(std::string_view& text, const Language& language) {
  const char* begin = text.data();
  const char* end = begin;
  while (!text.empty()) {
    if (!IsDelimiter(TakeCharacter(text), language)) {
      end = text.data();
    } else if (begin == end) {
      begin = end = text.data();
    } else {
      break;
    }
  }
  return {begin, end};
}

void Fold(std::string_view text, const Language& language, Sensitivity sensitivity,
          std::string& folded) {
  folded.clear();
  while (!text.empty()) {
    UChar32 character = TakeCharacter(text);
    if (!sensitivity.to_case) character = FoldCase(character, language);
    if (!sensitivity.to_diacritics) character = StripDiacritics(character);
    if (character != kNoCharacter) AppendCharacter(folded, character);
  }
}

}  // namespace gemel::document::text
