#include "document_layer/aggregate/dates/date_text.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <iterator>

#include "document_layer/error.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

constexpr std::string_view kMonths[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
constexpr std::size_t kAbbreviationSize = 3;
constexpr std::int64_t kLastYear = 9999;

struct ZoneAbbreviation {
  std::string_view name;
  int minutes;
};

constexpr ZoneAbbreviation kZoneAbbreviations[] = {
    {"z", 0},      {"utc", 0},    {"gmt", 0},     {"wet", 0},     {"west", 60},  {"bst", 60},
    {"cet", 60},   {"cest", 120}, {"eet", 120},   {"eest", 180},  {"msk", 180},  {"jst", 540},
    {"kst", 540},  {"aest", 600}, {"aedt", 660},  {"nzst", 720},  {"nzdt", 780}, {"est", -300},
    {"edt", -240}, {"cst", -360}, {"cdt", -300},  {"mst", -420},  {"mdt", -360}, {"pst", -480},
    {"pdt", -420}, {"hst", -600}, {"akst", -540}, {"akdt", -480},
};

void CheckFormat(std::string_view format, std::string_view specifiers) {
  for (std::size_t at = format.find('%'); at != std::string_view::npos;
       at = format.find('%', at + 2)) {
    if (at + 1 == format.size()) Fail(Location(18535), "a date format ends with '%'");
    if (specifiers.find(format[at + 1]) == std::string_view::npos) {
      Fail(Location(18536), "the date format '{}' has an unknown specifier", format);
    }
  }
}

void AppendSpecifier(std::string& text, char specifier, const DateParts& date,
                     std::int64_t offset) {
  const auto number = [&](std::int64_t value, int digits) {
    if (value < 0 || value > kLastYear) {
      Fail(Location(18537), "only the years from 0 to {} can be written", kLastYear);
    }
    fmt::format_to(std::back_inserter(text), "{:0{}}", value, digits);
  };
  // clang-format off
  switch (specifier) {
    case 'Y': return number(date.year, 4);
    case 'm': return number(date.month, 2);
    case 'd': return number(date.day, 2);
    case 'H': return number(date.hour, 2);
    case 'M': return number(date.minute, 2);
    case 'S': return number(date.second, 2);
    case 'L': return number(date.millisecond, 3);
    case 'j': return number(date.DayOfYear(), 3);
    case 'w': return number(date.DayOfWeek(), 1);
    case 'U': return number(date.Week(), 2);
    case 'G': return number(date.IsoWeekYear(), 4);
    case 'V': return number(date.IsoWeek(), 2);
    case 'u': return number(date.IsoDayOfWeek(), 1);
    case 'B': text += kMonths[date.month - 1]; return;
    case 'b': text += kMonths[date.month - 1].substr(0, kAbbreviationSize); return;
    case 'Z': text += std::to_string(offset / kMinute); return;
    case 'z':
      text += offset < 0 ? '-' : '+';
      number(std::abs(offset) / kHour, 2);
      return number(std::abs(offset) % kHour / kMinute, 2);
    default: text += specifier;
  }
  // clang-format on
}

/// Reads the parts of one date from the front of its text.
class DateReader {
 public:
  explicit DateReader(std::string_view text) : text_(text), rest_(text) {}

  void ReadFreely() {
    SkipAny(" \t");
    const std::optional<int> weekday = WeekdayNamed(PeekWord());
    if (weekday) TakeWord();
    SkipAny(" ,");
    ReadDay();
    // A weekday that is not the date's own moves it on to the next one that is.
    if (weekday) MoveDay((*weekday - date_.DayOfWeek() + kDaysInWeek) % kDaysInWeek);
    SkipAny(" ,");
    if (Take('T') || Take('t') || CountDigits() > 2 || IsAtTime()) ReadTime();
    SkipAny(" \t");
    if (!rest_.empty()) ReadZone();
    SkipAny(" \t\n");
    if (offset_ && rest_.starts_with('(') && rest_.ends_with(')')) rest_ = {};
  }

  void ReadFormat(std::string_view format) {
    for (std::size_t at = 0; at < format.size(); ++at) {
      if (format[at] == '%') {
        ReadSpecifier(format[++at]);
      } else {
        Expect(Take(format[at]));
      }
    }
    if (Saw("GVu")) {
      Expect(Saw("G") && !Saw("YmbBdj"));
      Expect(iso_week_ >= 1 && iso_week_ <= kMaxIsoWeek);
      Expect(iso_weekday_ >= 1 && iso_weekday_ <= kDaysInWeek);
      SetDay(DateParts::OfIsoWeek(date_.year, iso_week_, iso_weekday_));
    } else {
      Expect(Saw("Y") && (Saw("j") || (Saw("mbB") && Saw("d"))));
    }
  }

  std::int64_t Finish(const TimeZone& zone) const {
    Expect(rest_.empty());
    Expect(date_.month >= 1 && date_.month <= kMonthsInYear);
    Expect(date_.day >= 1 && date_.day <= date_.DaysInMonth());
    Expect(date_.hour * kHour < kDay && date_.minute * kMinute < kHour &&
           date_.second * kSecond < kMinute);
    if (offset_ && !zone.is_utc()) {
      Fail(Code::kConversionFailure, "'{}' has a time zone, so none can be given too", text_);
    }
    return (offset_ ? TimeZone(*offset_) : zone).ToInstant(date_.ToWall());
  }

 private:
  static constexpr int kMaxIsoWeek = 53;
  static constexpr int kNoon = 12;

  void ReadDay() {
    constexpr std::size_t kCompactDigits = std::string_view("yyyymmdd").size();
    if (CountDigits() >= kCompactDigits) {
      date_.year = TakeNumber(4);
      date_.month = TakeNumber(2);
      date_.day = TakeNumber(2);
    } else if (CountDigits() == 4) {
      ReadFromYear();
    } else if (CountDigits() == 0) {
      ReadFromMonthName();
    } else {
      ReadFromSmallNumber();
    }
  }

  /// 2024-01-31, 2024/01/31, 2024-Jan-31, 2024-01 or 2024-W05-3.
  void ReadFromYear() {
    date_.year = TakeNumber(4);
    const char separator = rest_.starts_with('/') ? '/' : '-';
    Expect(Take(separator));
    if (Take('W')) {
      const std::int64_t week = TakeNumber(2);
      return SetDay(DateParts::OfIsoWeek(date_.year, week, Take('-') ? TakeNumber(1) : 1));
    }
    date_.month = TakeMonth();
    if (Take(separator)) date_.day = TakeNumber(2);
  }

  /// January 31st, 2024, Jan 2024 or Jan 31 12:00:00 2024.
  void ReadFromMonthName() {
    date_.month = TakeMonth();
    SkipAny(" .-");
    if (CountDigits() < 4) date_.day = TakeDayOfMonth();
    SkipAny(" ,-");
    if (IsAtTime()) ReadTime();
    date_.year = TakeYear();
  }

  /// 01/31/2024, 31.01.2024, 31-01-2024 or 31 Jan 2024.
  void ReadFromSmallNumber() {
    date_.day = TakeDayOfMonth();
    if (Take('/')) {
      date_.month = date_.day;
      date_.day = TakeNumber(2);
      Expect(Take('/'));
    } else {
      SkipAny(" .-");
      date_.month = TakeMonth();
      SkipAny(" ,.-");
    }
    date_.year = TakeYear();
  }

  void ReadTime() {
    date_.hour = TakeNumber(2);
    if (Take(':') || CountDigits() > 0) date_.minute = TakeNumber(2);
    if (Take(':') || CountDigits() > 0) date_.second = TakeNumber(2);
    if (Take('.')) ReadFraction(CountDigits());
    SkipAny(" ");
    if (const std::string half = PeekWord(); half == "am" || half == "pm") {
      Expect(date_.hour >= 1 && date_.hour <= kNoon);
      date_.hour = date_.hour % kNoon + (TakeWord() == "pm" ? kNoon : 0);
    }
  }

  void ReadFraction(std::size_t digits) {
    Expect(digits > 0);
    for (std::int64_t worth = kSecond / 10; digits > 0; --digits, worth /= 10) {
      date_.millisecond += TakeNumber(1) * worth;
    }
  }

  /// Z, EST, +01, -0130, +01:30 or GMT+1.
  void ReadZone() {
    const std::string name = TakeWord();
    if (!rest_.starts_with('+') && !rest_.starts_with('-')) {
      const ZoneAbbreviation* zone = FindRow(kZoneAbbreviations, name);
      Expect(zone != nullptr);
      offset_ = zone->minutes * kMinute;
      return;
    }
    Expect(name.empty() || name == "gmt");
    const int sign = TakeSign();
    std::int64_t offset = TakeNumber(CountDigits() == 3 ? 1 : 2) * kHour;
    if (Take(':') || CountDigits() > 0) offset += TakeNumber(2) * kMinute;
    offset_ = sign * offset;
  }

  void ReadSpecifier(char specifier) {
    seen_ += specifier;
    // clang-format off
    switch (specifier) {
      case 'Y':
      case 'G': date_.year = TakeNumber(4); return;
      case 'm': date_.month = TakeNumber(2); return;
      case 'b':
      case 'B': Expect(CountDigits() == 0); date_.month = TakeMonth(); return;
      case 'd': date_.day = TakeNumber(2); return;
      case 'H': date_.hour = TakeNumber(2); return;
      case 'M': Expect(CountDigits() >= 2); date_.minute = TakeNumber(2); return;
      case 'S': Expect(CountDigits() >= 2); date_.second = TakeNumber(2); return;
      case 'L': return ReadFraction(std::min<std::size_t>(CountDigits(), 3));
      case 'V': iso_week_ = TakeNumber(2); return;
      case 'u': iso_weekday_ = TakeNumber(1); return;
      case 'z': return ReadZone();
      case 'Z': {
        const int sign = TakeSign();
        offset_ = sign * TakeNumber(4) * kMinute;
        return;
      }
      case 'j':  // Counted from 0 here, though from 1 when it is written.
        Expect(Saw("Y"));
        return MoveDay(TakeNumber(3));
      default: return Expect(Take(specifier));
    }
    // clang-format on
  }

  /// 9:30 or 9 am, but not a lone number.
  bool IsAtTime() const {
    const std::size_t after = rest_.find_first_not_of(' ', CountDigits());
    return CountDigits() > 0 && after < rest_.size() &&
           std::string_view(":aApP").find(rest_[after]) != std::string_view::npos;
  }

  void MoveDay(std::int64_t days) {
    if (days != 0)
      SetDay(DateParts::Of(DateParts{date_.year, date_.month, date_.day + days}.ToWall()));
  }

  void SetDay(const DateParts& day) {
    date_.year = day.year;
    date_.month = day.month;
    date_.day = day.day;
  }

  std::int64_t TakeYear() {
    constexpr int kPivot = 70;  // Years of two digits lie between 1970 and 2069.
    const bool is_short = CountDigits() < 4;
    const std::int64_t year = TakeNumber(4);
    if (!is_short || year >= 100) return year;
    return year + (year < kPivot ? 2000 : 1900);
  }

  std::int64_t TakeMonth() {
    if (CountDigits() > 0) return TakeNumber(2);
    std::string name = TakeWord();
    Expect(!name.empty());
    if (name == "sept") name.pop_back();
    name.front() = static_cast<char>(std::toupper(name.front()));
    const auto* month = std::ranges::find_if(kMonths, [&](std::string_view full) {
      return name == full || name == full.substr(0, kAbbreviationSize);
    });
    Expect(month != std::end(kMonths));
    return month - kMonths + 1;
  }

  std::int64_t TakeDayOfMonth() {
    const std::int64_t day = TakeNumber(2);
    const std::string suffix = PeekWord();
    if (suffix == "st" || suffix == "nd" || suffix == "rd" || suffix == "th") TakeWord();
    return day;
  }

  std::int64_t TakeNumber(std::size_t max_digits) {
    const std::size_t digits = std::min(max_digits, CountDigits(max_digits));
    Expect(digits > 0);
    const int number = std::stoi(std::string(rest_.substr(0, digits)));
    rest_.remove_prefix(digits);
    return number;
  }

  int TakeSign() {
    if (Take('-')) return -1;
    Expect(Take('+'));
    return 1;
  }

  /// The letters that come next, in lower case.
  std::string PeekWord() const {
    std::string word;
    for (const unsigned char next : rest_) {
      if (std::isalpha(next) == 0) break;
      word += static_cast<char>(std::tolower(next));
    }
    return word;
  }

  std::string TakeWord() {
    std::string word = PeekWord();
    rest_.remove_prefix(word.size());
    return word;
  }

  bool Take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void SkipAny(std::string_view characters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(characters), rest_.size()));
  }

  std::size_t CountDigits(std::size_t at_most = std::string_view::npos) const {
    const std::string_view next = rest_.substr(0, at_most);
    return std::min(next.find_first_not_of("0123456789"), next.size());
  }

  bool Saw(std::string_view any_specifier) const {
    return seen_.find_first_of(any_specifier) != std::string::npos;
  }

  void Expect(bool holds) const {
    if (!holds) Fail(Code::kConversionFailure, "cannot read '{}' as a date", text_);
  }

  std::string_view text_;
  std::string_view rest_;
  std::string seen_;
  DateParts date_;
  std::int64_t iso_week_ = 1;
  std::int64_t iso_weekday_ = 1;
  std::optional<std::int64_t> offset_;
};

}  // namespace

void CheckFormatForWriting(std::string_view format) { CheckFormat(format, "bBdGHjLmMSuUVwYzZ%"); }
void CheckFormatForReading(std::string_view format) { CheckFormat(format, "bBdGHjLmMSuVYzZ%"); }

void AppendDate(std::string& text, std::int64_t date, std::string_view format,
                const TimeZone& zone) {
  const std::int64_t offset = zone.OffsetAt(date);
  const DateParts parts = DateParts::Of(Milliseconds{date} + offset);
  for (std::size_t at = 0; at < format.size(); ++at) {
    if (format[at] == '%') {
      AppendSpecifier(text, format[++at], parts, offset);
    } else {
      text += format[at];
    }
  }
}

std::int64_t ParseDate(std::string_view text, const TimeZone& zone) {
  DateReader reader(text);
  reader.ReadFreely();
  return reader.Finish(zone);
}

std::int64_t ParseDate(std::string_view text, std::string_view format, const TimeZone& zone) {
  DateReader reader(text);
  reader.ReadFormat(format);
  return reader.Finish(zone);
}

}  // namespace gemel::document
