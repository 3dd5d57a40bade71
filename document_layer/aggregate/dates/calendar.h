// Dates on the wall and on the time line.
//
// A BSON date is an instant: milliseconds since 1970 in UTC. A time zone turns it into a *wall
// time*, which is counted the same way but shows what a clock in that zone shows. Days, weeks and
// months are arithmetic on wall times, in the Gregorian calendar extended in both directions, while
// hours and anything shorter are arithmetic on instants. So a day may last 23 hours.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace gemel::document {

/// Wide enough that no arithmetic on dates overflows before its result is checked.
using Milliseconds = __int128_t;

inline constexpr std::int64_t kSecond = 1000;
inline constexpr std::int64_t kMinute = 60 * kSecond;
inline constexpr std::int64_t kHour = 60 * kMinute;
inline constexpr std::int64_t kDay = 24 * kHour;
inline constexpr int kDaysInWeek = 7;
inline constexpr int kMonthsInYear = 12;

/// Nothing if no BSON date is that far from 1970.
std::optional<std::int64_t> AsDate(Milliseconds instant);

class TimeZone {
 public:
  /// A zone that is always this far ahead of UTC.
  explicit TimeZone(std::int64_t offset = 0) : offset_(offset) {}

  /// An Olson name such as "Europe/Paris", or an offset: "+01", "+0130" or "+01:30".
  static std::optional<TimeZone> Named(std::string_view name);

  std::int64_t OffsetAt(Milliseconds instant) const;
  Milliseconds ToWall(Milliseconds instant) const { return instant + OffsetAt(instant); }
  /// A wall time that was skipped is read with the offset from before the change. One that was
  /// repeated is the later of the two, unless the earlier has the offset `preferred`.
  Milliseconds ToInstant(Milliseconds wall, std::optional<std::int64_t> preferred = {}) const;

  bool is_utc() const { return rules_ == nullptr && offset_ == 0; }

 private:
  struct Rules;

  std::int64_t offset_;
  std::shared_ptr<const Rules> rules_;
};

/// A wall time taken apart. When it is put together, a part past its range carries into the next.
struct DateParts {
  std::int64_t year = 1970;
  std::int64_t month = 1;
  std::int64_t day = 1;
  std::int64_t hour = 0;
  std::int64_t minute = 0;
  std::int64_t second = 0;
  std::int64_t millisecond = 0;

  static DateParts Of(Milliseconds wall);
  /// The midnight that starts a day of ISO 8601's calendar of weeks.
  static DateParts OfIsoWeek(std::int64_t iso_year, std::int64_t week, std::int64_t weekday);
  Milliseconds ToWall() const;

  std::int64_t DaysInMonth() const;
  std::int64_t DayOfYear() const;
  /// Sunday is 1.
  std::int64_t DayOfWeek() const;
  /// Week 1 starts on the year's first Sunday, and any days before it are week 0.
  std::int64_t Week() const;

  // ISO weeks start on Monday, which is 1, and belong to the year of their Thursday.
  std::int64_t IsoDayOfWeek() const;
  std::int64_t IsoWeek() const;
  std::int64_t IsoWeekYear() const;
};

struct TimeUnit {
  std::string_view name;
  /// One of these two is zero. A day's length is the usual one.
  std::int64_t milliseconds;
  std::int64_t months;

  /// Null if there is none.
  static const TimeUnit* Named(std::string_view name);

  bool is_week() const { return milliseconds == kDaysInWeek * kDay; }
  bool is_shorter_than_day() const { return months == 0 && milliseconds < kDay; }
};

/// The DayOfWeek of a name such as "Monday" or "mon".
std::optional<int> WeekdayNamed(std::string_view name);

/// Adding months stops at the end of a month that is too short for the day.
Milliseconds AddUnits(Milliseconds instant, const TimeUnit& unit, Milliseconds amount,
                      const TimeZone& zone);

/// How many starts of a unit lie after `from` and up to `to`.
Milliseconds CountUnits(Milliseconds from, Milliseconds to, const TimeUnit& unit,
                        const TimeZone& zone, int first_weekday);

/// The start of the bin that holds `instant`, where bins are counted from the year 2000.
Milliseconds TruncateToBin(Milliseconds instant, const TimeUnit& unit, std::int64_t bin_size,
                           const TimeZone& zone, int first_weekday);

}  // namespace gemel::document
