// Numbers, dates and truth values as people spell them. Some spellings can be read in two ways,
// such as 1,234 and 01/02/2024. Which way holds is for a whole column to say: see column.h.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gemel::transfer {

enum class DecimalMark { kPoint, kComma };
enum class DateOrder { kDayFirst, kMonthFirst };

/// The narrowest type that keeps all of a number's digits. Each holds those before it, nearly.
enum class NumberWidth { kInteger, kDouble, kDecimal, kTooWide };

/// Whether a double keeps all of the integer's digits.
constexpr bool FitsDouble(std::int64_t integer) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 53;
  return integer >= -kLargest && integer <= kLargest;
}

struct Numeral {
  /// As a program would write it: -1234.5
  std::string text;
  NumberWidth width = NumberWidth::kInteger;
  /// Whether it looks like a postal code or a telephone number, which a number would spoil.
  bool is_code = false;
};

/// The other mark, a space or an apostrophe may stand between groups of three digits.
std::optional<Numeral> ReadNumeral(std::string_view text, DecimalMark mark);

struct DateStyle {
  /// Without one, a date that needs it is not read.
  std::optional<DateOrder> order;
  /// Whether 69 to 99 mean 1969 to 1999, and 00 to 68 the years from 2000.
  bool has_short_years = false;
};

/// Milliseconds since 1970, of a date and perhaps a time. Without a zone, the time is in UTC.
std::optional<std::int64_t> ReadDate(std::string_view text, DateStyle style = {});

/// Whether the time in a date has digits that milliseconds cannot keep.
bool IsFinerThanMilliseconds(std::string_view date);

/// Milliseconds since 1970, of a spreadsheet's count of days since 30 December 1899.
std::optional<std::int64_t> DateOfSerial(double days);

/// What stands around the number in "$5" or "5 kg", as "$#" or "# kg". Empty for any other text.
std::string UnitOf(std::string_view text);

std::optional<bool> ReadTruth(std::string_view text);

/// Such as "n/a".
bool MeansNothing(std::string_view text);
/// Such as "Source: the census".
bool StartsNote(std::string_view text);
/// Such as "Grand total".
bool MeansTotal(std::string_view text);

}  // namespace gemel::transfer
