#include "transfer/read/spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <limits>
#include <span>

#include "base/text.h"
#include "document_layer/bson/decimal.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::transfer {
namespace {

using wide_column::IsDigit;
using wide_column::IsLetter;
using wide_column::ParseNumber;

constexpr auto kWordsForNothing =
    std::to_array<std::string_view>({"-", "na", "n/a", "#n/a", "nan", "null", "none"});
constexpr auto kWordsForTotal = std::to_array<std::string_view>(
    {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"});
constexpr auto kStartsOfNotes = std::to_array<std::string_view>(
    {"# ", "source:", "sources:", "note:", "notes:", "quelle:", "fuente:"});
// Between groups of digits: a space, two that do not break, and the Swiss apostrophe in two forms.
constexpr auto kGroupMarks = std::to_array<std::string_view>({" ", "\u00a0", "\u202f", "'", "’"});
constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});

bool IsWord(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case,
                            [](char a, char b) { return wide_column::ToLower(a) == b; });
}

bool IsAnyWord(std::string_view text, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return IsWord(text, word); });
}

inline bool Skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

template <class Predicate>
std::string_view TakeWhile(std::string_view& text, Predicate belongs) {
  std::size_t size = 0;
  while (size < text.size() && belongs(text[size])) ++size;
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(size);
  return taken;
}

std::string_view TakeDigits(std::string_view& text) {
  return TakeWhile(text, [](char c) { return IsDigit(c); });
}

/// Appends the digits before the decimal mark. False if they are wrongly grouped.
bool TakeWholePart(std::string_view& text, DecimalMark mark, std::string& digits) {
  constexpr std::size_t kGroupSize = 3;
  const std::string_view first = TakeDigits(text);
  digits += first;
  const auto skips = [&](std::string_view group_mark) { return Skip(text, group_mark); };
  while (!text.empty() && (skips(mark == DecimalMark::kPoint ? "," : ".") ||
                           std::ranges::any_of(kGroupMarks, skips))) {
    const std::string_view group = TakeDigits(text);
    if (first.empty() || first.size() > kGroupSize || first.front() == '0' ||
        group.size() != kGroupSize) {
      return false;
    }
    digits += group;
  }
  return true;
}

std::size_t CountSignificantDigits(std::string_view number) {
  const std::string_view mantissa = number.substr(0, number.find('e'));
  const std::size_t first = mantissa.find_first_of("123456789");
  if (first == std::string_view::npos) return 0;
  const std::size_t last = mantissa.find_last_of("123456789");
  return std::count_if(&mantissa[first], &mantissa[last] + 1, IsDigit);
}

NumberWidth WidthOf(const std::string& number, bool is_integer, bool has_exponent) {
  constexpr std::size_t kDoubleDigits = std::numeric_limits<double>::max_digits10;
  if (number.size() <= kDoubleDigits && !has_exponent) {
    return is_integer ? NumberWidth::kInteger : NumberWidth::kDouble;
  }
  if (is_integer) {
    if (ParseNumber<std::int64_t>(number)) return NumberWidth::kInteger;
  } else if (!ParseNumber<double>(number)) {
    return NumberWidth::kTooWide;
  } else if (CountSignificantDigits(number) <= kDoubleDigits) {
    return NumberWidth::kDouble;
  }
  return document::bson::Decimal::Parse(number) ? NumberWidth::kDecimal : NumberWidth::kTooWide;
}

/// The three parts of a date, each of digits or of letters.
struct DateParts {
  std::string_view year;
  std::string_view month;
  std::string_view day;
};

std::optional<DateParts> TakeDateParts(std::string_view& text, std::optional<DateOrder> order) {
  constexpr std::size_t kYearDigits = 4;
  const auto is_mark = [](char c) {
    return c == '-' || c == '/' || c == '.' || c == ' ' || c == ',';
  };
  std::array<std::string_view, 3> parts;
  std::array<std::string_view, 2> marks;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = TakeDigits(text);
    if (parts[i].empty()) parts[i] = TakeWhile(text, [](char c) { return IsLetter(c); });
    if (i < marks.size()) marks[i] = TakeWhile(text, is_mark);
    if (parts[i].empty() || (i < marks.size() && marks[i].empty())) return std::nullopt;
  }

  const auto [first, second, third] = parts;
  if (IsLetter(first.front())) return DateParts{third, first, second};
  const bool names_month = IsLetter(second.front());
  const bool is_regular = marks[0] == marks[1] && marks[0].size() == 1;
  if (!names_month && (!is_regular || marks[0] == " " || marks[0] == ",")) return std::nullopt;
  if (first.size() == kYearDigits) return DateParts{first, second, third};
  // No country puts the month first between dots.
  if (names_month || marks[0] == "." || order == DateOrder::kDayFirst) {
    return DateParts{third, second, first};
  }
  return order ? std::optional(DateParts{third, first, second}) : std::nullopt;
}

/// 0, which is no day and no month, if it is neither.
unsigned DayOrMonthOf(std::string_view digits) {
  return digits.size() <= 2 ? ParseNumber<unsigned>(digits).value_or(0) : 0;
}

unsigned MonthOf(std::string_view text) {
  constexpr std::size_t kFewestLetters = 3;
  if (text.size() < kFewestLetters) return DayOrMonthOf(text);
  for (unsigned month = 0; month < kMonths.size(); ++month) {
    if (IsWord(text, kMonths[month].substr(0, text.size()))) return month + 1;
  }
  return 0;
}

std::optional<int> YearOf(std::string_view text, bool allows_short) {
  constexpr int kFirstOf1900s = 69;  // As in POSIX.
  const std::optional<int> year = ParseNumber<int>(text);
  if (!year || text.size() == 4) return year;
  if (text.size() != 2 || !allows_short) return std::nullopt;
  return *year + (*year >= kFirstOf1900s ? 1900 : 2000);
}

/// Rewrites "1:30 PM" as "13:30", and leaves a time of the 24-hour clock as it is.
std::string On24HourClock(std::string_view time) {
  constexpr int kHalfDay = 12;
  const std::string_view suffix = time.substr(time.size() - std::min<std::size_t>(time.size(), 2));
  const bool is_afternoon = IsWord(suffix, "pm");
  if (!is_afternoon && !IsWord(suffix, "am")) return std::string(time);
  std::string_view rest = Trimmed(time.substr(0, time.size() - suffix.size()));
  const int hour = ParseNumber<int>(TakeDigits(rest)).value_or(0);
  if (hour < 1 || hour > kHalfDay) return std::string(time);
  return fmt::format("{}{}", hour % kHalfDay + (is_afternoon ? kHalfDay : 0), rest);
}

}  // namespace

std::optional<Numeral> ReadNumeral(std::string_view text, DecimalMark mark) {
  constexpr std::size_t kShortestTelephoneNumber = 7;
  const std::string_view whole = text;
  Numeral numeral;
  std::string& number = numeral.text;
  const bool has_plus = Skip(text, "+");
  if (!has_plus && (Skip(text, "-") || Skip(text, "\u2212"))) number += '-';
  numeral.is_code = text.size() > 1 && text[0] == '0' && IsDigit(text[1]);
  if (!TakeWholePart(text, mark, number)) return std::nullopt;

  const bool has_fraction = Skip(text, mark == DecimalMark::kPoint ? "." : ",");
  if (has_fraction) (number += '.') += TakeDigits(text);
  if (number.empty() || !IsDigit(number.back())) return std::nullopt;

  // Programs write 1.2E4 or 12E+3, but 12E3 is more likely a part's number.
  numeral.is_code |= !has_fraction && text.size() > 1 && text[0] == 'E' && IsDigit(text[1]);
  const bool has_exponent = Skip(text, "e") || Skip(text, "E");
  if (has_exponent) {
    number += 'e';
    if (!Skip(text, "+") && Skip(text, "-")) number += '-';
    number += TakeDigits(text);
  }
  if (!text.empty() || !IsDigit(number.back())) return std::nullopt;

  const bool is_integer = !has_fraction && !has_exponent;
  const bool may_be_dialled = (has_plus && number.size() >= kShortestTelephoneNumber) ||
                              whole.find(' ') != std::string_view::npos;
  numeral.is_code |= is_integer && may_be_dialled;
  numeral.width = WidthOf(number, is_integer, has_exponent);
  return numeral;
}

std::optional<std::int64_t> ReadDate(std::string_view text, DateStyle style) {
  namespace chrono = std::chrono;
  // ISO 8601 gives a sign to the years before 0 and after 9999.
  if (text.starts_with('-') || text.starts_with('+')) {
    if (text.find('-', 1) == std::string_view::npos) return std::nullopt;
    return wide_column::ParseTimestamp(text);
  }
  constexpr std::size_t kLongestDate = 70;  // With a time, and the name of a zone.
  if (text.size() > kLongestDate) return std::nullopt;
  const std::optional<DateParts> parts = TakeDateParts(text, style.order);
  const std::optional<int> year = parts ? YearOf(parts->year, style.has_short_years) : std::nullopt;
  if (!year) return std::nullopt;
  const unsigned month = MonthOf(parts->month);
  const unsigned day = DayOrMonthOf(parts->day);
  const chrono::year_month_day date{chrono::year(*year), chrono::month(month), chrono::day(day)};
  if (!date.ok()) return std::nullopt;
  if (text.empty()) {
    return chrono::sys_days(date).time_since_epoch().count() * wide_column::kMillisPerDay;
  }
  if (!Skip(text, "T") && !Skip(text, ", ") && !Skip(text, " ")) return std::nullopt;
  if (text.find(':') == std::string_view::npos) return std::nullopt;
  return wide_column::ParseTimestamp(
      fmt::format("{:04}-{}-{} {}", *year, month, day, On24HourClock(text)));
}

bool IsFinerThanMilliseconds(std::string_view date) {
  constexpr std::size_t kMilliDigits = 3;
  const std::size_t point = date.find('.', date.find(':'));
  if (point == std::string_view::npos) return false;
  date.remove_prefix(point + 1);
  return TakeDigits(date).find_first_not_of('0', kMilliDigits) != std::string_view::npos;
}

std::optional<std::int64_t> DateOfSerial(double days) {
  // Before March 1900, Excel counts a leap day that there never was.
  constexpr double kMarch1900 = 61;
  constexpr double kYear1970 = 25'569;
  constexpr double kYear10000 = 2'958'466;
  if (days < kMarch1900 || days >= kYear10000) return std::nullopt;
  return std::llround((days - kYear1970) * wide_column::kMillisPerDay);
}

std::string UnitOf(std::string_view text) {
  constexpr std::size_t kLongestUnit = 5;
  Skip(text, "-");
  const std::string_view before = TakeWhile(text, [](char c) { return !IsDigit(c) && c != '-'; });
  const std::string_view number =
      TakeWhile(text, [](char c) { return IsDigit(c) || c == '.' || c == ',' || c == '-'; });
  const bool is_number =
      ReadNumeral(number, DecimalMark::kPoint) || ReadNumeral(number, DecimalMark::kComma);
  if (!is_number || before.empty() == text.empty() || before.size() + text.size() > kLongestUnit ||
      std::ranges::any_of(before, IsLetter)) {
    return {};
  }
  return fmt::format("{}#{}", before, text);
}

std::optional<bool> ReadTruth(std::string_view text) {
  if (IsWord(text, "true")) return true;
  return IsWord(text, "false") ? std::optional(false) : std::nullopt;
}

bool MeansNothing(std::string_view text) { return IsAnyWord(text, kWordsForNothing); }

bool StartsNote(std::string_view text) {
  return std::ranges::any_of(kStartsOfNotes, [&](std::string_view start) {
    return IsWord(text.substr(0, start.size()), start);
  });
}

bool MeansTotal(std::string_view text) {
  if (text.ends_with(':')) text.remove_suffix(1);
  return IsAnyWord(text, kWordsForTotal);
}

}  // namespace gemel::transfer
