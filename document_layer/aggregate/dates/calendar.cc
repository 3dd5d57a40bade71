#include "document_layer/aggregate/dates/calendar.h"

#include <unicode/basictz.h>

#include <algorithm>
#include <chrono>
#include <string>

#include "base/strings.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

// The calendar repeats every 400 years, which brings any date within the range of <chrono>.
constexpr std::int64_t kYearsInEra = 400;
constexpr std::int64_t kDaysInEra = 146097;

constexpr int kThursday = 4;  // As an ISO weekday. 1970 began on one.

constexpr TimeUnit kUnits[] = {
    {"millisecond", 1, 0}, {"second", kSecond, 0}, {"minute", kMinute, 0},
    {"hour", kHour, 0},    {"day", kDay, 0},       {"week", kDaysInWeek* kDay, 0},
    {"month", 0, 1},       {"quarter", 0, 3},      {"year", 0, kMonthsInYear},
};

constexpr std::string_view kWeekdays[] = {"sunday",   "monday", "tuesday", "wednesday",
                                          "thursday", "friday", "saturday"};

/// ICU also knows Java's names of three letters, such as PST. Only these are in Olson's database.
constexpr std::string_view kShortZoneNames[] = {"CET", "EET", "EST", "GMT", "HST", "MET", "MST",
                                                "PRC", "ROC", "ROK", "UCT", "UTC", "WET"};

Milliseconds FloorDivide(Milliseconds dividend, Milliseconds divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

std::int64_t DayNumber(std::int64_t year, std::int64_t month, std::int64_t day) {
  const std::int64_t carried = FloorDivide(month - 1, kMonthsInYear);
  const std::int64_t era = FloorDivide(year + carried, kYearsInEra);
  const std::chrono::sys_days first = std::chrono::year(year + carried - era * kYearsInEra) /
                                      std::chrono::month(month - carried * kMonthsInYear) / 1;
  return era * kDaysInEra + first.time_since_epoch().count() + day - 1;
}

std::int64_t DayNumber(const DateParts& date) { return DayNumber(date.year, date.month, date.day); }

DateParts ThursdayOfWeek(const DateParts& date) {
  return DateParts::Of(Milliseconds{DayNumber(date) + kThursday - date.IsoDayOfWeek()} * kDay);
}

/// Numbers the units of the wall clock, so that the next one has the next number.
Milliseconds UnitNumber(Milliseconds wall, const TimeUnit& unit, int first_weekday) {
  if (unit.is_week()) wall += (kThursday + 1 - first_weekday) * kDay;
  if (unit.months == 0) return FloorDivide(wall, unit.milliseconds);
  const DateParts date = DateParts::Of(wall);
  return FloorDivide(date.year * kMonthsInYear + date.month - 1, unit.months);
}

std::optional<std::int64_t> ParseOffset(std::string_view text) {
  std::string digits(text.substr(1));
  if (digits.size() == std::string_view("hh:mm").size() && digits[2] == ':') digits.erase(2, 1);
  if (digits.size() == 2) digits += "00";
  if (digits.size() != 4 || digits.find_first_not_of("0123456789") != std::string::npos) return {};
  const std::int64_t offset =
      std::stoi(digits.substr(0, 2)) * kHour + std::stoi(digits.substr(2)) * kMinute;
  return text.front() == '-' ? -offset : offset;
}

}  // namespace

std::optional<std::int64_t> AsDate(Milliseconds instant) {
  const auto date = static_cast<std::int64_t>(instant);
  return date == instant ? std::optional(date) : std::nullopt;
}

struct TimeZone::Rules {
  std::unique_ptr<icu::BasicTimeZone> zone;
};

std::optional<TimeZone> TimeZone::Named(std::string_view name) {
  if (name == "UTC") return TimeZone();
  if (name.starts_with('+') || name.starts_with('-')) {
    const std::optional<std::int64_t> offset = ParseOffset(name);
    return offset ? std::optional(TimeZone(*offset)) : std::nullopt;
  }
  if (name.size() == 3 && std::ranges::count(kShortZoneNames, name) == 0) return std::nullopt;
  const auto id = icu::UnicodeString::fromUTF8(name);
  icu::UnicodeString canonical;
  UBool is_listed = 0;
  UErrorCode status = U_ZERO_ERROR;
  icu::TimeZone::getCanonicalID(id, canonical, is_listed, status);
  if (U_FAILURE(status) || is_listed == 0) return std::nullopt;
  TimeZone zone;
  zone.rules_ = std::make_shared<Rules>(Rules{std::unique_ptr<icu::BasicTimeZone>(
      static_cast<icu::BasicTimeZone*>(icu::TimeZone::createTimeZone(id)))});
  return zone;
}

std::int64_t TimeZone::OffsetAt(Milliseconds instant) const {
  if (rules_ == nullptr) return offset_;
  std::int32_t standard = 0;
  std::int32_t daylight = 0;
  UErrorCode status = U_ZERO_ERROR;
  rules_->zone->getOffset(static_cast<UDate>(instant), /*local=*/0, standard, daylight, status);
  return standard + daylight;
}

Milliseconds TimeZone::ToInstant(Milliseconds wall, std::optional<std::int64_t> preferred) const {
  if (rules_ == nullptr) return wall - offset_;
  if (preferred && OffsetAt(wall - *preferred) == *preferred) return wall - *preferred;
  std::int32_t standard = 0;
  std::int32_t daylight = 0;
  UErrorCode status = U_ZERO_ERROR;
  rules_->zone->getOffsetFromLocal(static_cast<UDate>(wall), UCAL_TZ_LOCAL_FORMER,
                                   UCAL_TZ_LOCAL_LATTER, standard, daylight, status);
  return wall - standard - daylight;
}

DateParts DateParts::Of(Milliseconds wall) {
  const std::int64_t days = FloorDivide(wall, kDay);
  const std::int64_t time = wall - Milliseconds{days} * kDay;
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kDaysInEra))};
  return {.year = days / kDaysInEra * kYearsInEra + static_cast<int>(date.year()),
          .month = static_cast<unsigned>(date.month()),
          .day = static_cast<unsigned>(date.day()),
          .hour = time / kHour,
          .minute = time % kHour / kMinute,
          .second = time % kMinute / kSecond,
          .millisecond = time % kSecond};
}

DateParts DateParts::OfIsoWeek(std::int64_t iso_year, std::int64_t week, std::int64_t weekday) {
  DateParts date{.year = iso_year, .day = 4};  // Always in week 1.
  date.day += (week - 1) * kDaysInWeek + weekday - date.IsoDayOfWeek();
  return Of(date.ToWall());
}

Milliseconds DateParts::ToWall() const {
  return Milliseconds{DayNumber(*this)} * kDay + Milliseconds{hour} * kHour +
         Milliseconds{minute} * kMinute + Milliseconds{second} * kSecond + millisecond;
}

std::int64_t DateParts::DaysInMonth() const {
  return DayNumber(year, month + 1, 1) - DayNumber(year, month, 1);
}

std::int64_t DateParts::DayOfYear() const { return DayNumber(*this) - DayNumber(year, 1, 0); }

std::int64_t DateParts::DayOfWeek() const {
  return (DayNumber(*this) % kDaysInWeek + kDaysInWeek + kThursday) % kDaysInWeek + 1;
}

std::int64_t DateParts::Week() const {
  return (DayOfYear() + kDaysInWeek - DayOfWeek()) / kDaysInWeek;
}

std::int64_t DateParts::IsoDayOfWeek() const {
  return DayOfWeek() == 1 ? kDaysInWeek : DayOfWeek() - 1;
}

std::int64_t DateParts::IsoWeek() const {
  return (ThursdayOfWeek(*this).DayOfYear() - 1) / kDaysInWeek + 1;
}

std::int64_t DateParts::IsoWeekYear() const { return ThursdayOfWeek(*this).year; }

const TimeUnit* TimeUnit::Named(std::string_view name) { return FindRow(kUnits, name); }

std::optional<int> WeekdayNamed(std::string_view name) {
  for (int day = 0; day < kDaysInWeek; ++day) {
    const std::string_view whole = kWeekdays[day];
    if (EqualIgnoringCase(name, whole) || EqualIgnoringCase(name, whole.substr(0, 3))) {
      return day + 1;
    }
  }
  return std::nullopt;
}

Milliseconds AddUnits(Milliseconds instant, const TimeUnit& unit, Milliseconds amount,
                      const TimeZone& zone) {
  if (unit.is_shorter_than_day() || amount == 0) return instant + amount * unit.milliseconds;
  // Even so many days lead past every date, and so many years still fit in DateParts.
  constexpr Milliseconds kPastEveryDate = Milliseconds{1} << 40;
  amount = std::clamp(amount, -kPastEveryDate, kPastEveryDate);
  const std::int64_t offset = zone.OffsetAt(instant);
  const Milliseconds wall = instant + offset;
  if (unit.months == 0) return zone.ToInstant(wall + amount * unit.milliseconds, offset);
  DateParts date = DateParts::Of(wall);
  date.month += amount * unit.months;
  date.day = std::min(date.day, date.DaysInMonth());
  return zone.ToInstant(date.ToWall(), offset);
}

Milliseconds CountUnits(Milliseconds from, Milliseconds to, const TimeUnit& unit,
                        const TimeZone& zone, int first_weekday) {
  const std::int64_t offset_before = zone.OffsetAt(from);
  const std::int64_t offset_after = zone.OffsetAt(to);
  const Milliseconds on_the_wall = UnitNumber(to + offset_after, unit, first_weekday) -
                                   UnitNumber(from + offset_before, unit, first_weekday);
  if (!unit.is_shorter_than_day()) return on_the_wall;
  return on_the_wall + (offset_before - offset_after) / unit.milliseconds;
}

Milliseconds TruncateToBin(Milliseconds instant, const TimeUnit& unit, std::int64_t bin_size,
                           const TimeZone& zone, int first_weekday) {
  DateParts start{.year = 2000};
  if (unit.is_week()) start.day += (first_weekday - start.DayOfWeek() + kDaysInWeek) % kDaysInWeek;
  const Milliseconds origin = zone.ToInstant(start.ToWall());
  const Milliseconds units = unit.is_shorter_than_day()
                                 ? FloorDivide(instant - origin, unit.milliseconds)
                                 : CountUnits(origin, instant, unit, zone, first_weekday);
  return AddUnits(origin, unit, FloorDivide(units, bin_size) * bin_size, zone);
}

}  // namespace gemel::document
