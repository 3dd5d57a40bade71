// The types that have to do with time. Everything is in UTC, by the Gregorian calendar.
//
//   timestamp   milliseconds since 1970
//   date        days since 1970, plus 2^31
//   time        nanoseconds since midnight
//   duration    months, days and nanoseconds, kept apart because neither divides into the next
//   timeuuid    a version 1 UUID, which counts tenths of microseconds since October 1582
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gemel::wide_column {

inline constexpr std::int64_t kNanosPerMilli = 1'000'000;
inline constexpr std::int64_t kMillisPerDay = 86'400'000;
inline constexpr std::int64_t kDateOf1970 = std::int64_t{1} << 31;

/// Division that rounds down, so that times before 1970 fall in the right day.
constexpr std::int64_t FloorDivide(std::int64_t a, std::int64_t b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

// Each Parse gives nothing for text that Cassandra would not accept.

std::optional<std::int64_t> ParseTimestamp(std::string_view input);
std::optional<std::int64_t> ParseDate(std::string_view input);
std::optional<std::int64_t> ParseTime(std::string_view input);

/// Such as `2011-02-03 04:05:00.000Z`, with `separator` in place of the space.
std::string FormatTimestamp(std::int64_t millis, char separator);
std::string FormatDate(std::int64_t date);
std::string FormatTime(std::int64_t nanos);

struct Duration {
  std::int64_t months = 0;
  std::int64_t days = 0;
  std::int64_t nanos = 0;

  /// Reads `1h30m`, `P1DT12H`, `P2W` or `P0001-02-03T04:05:06`.
  static std::optional<Duration> Parse(std::string_view text);
  /// Throws if there are too few bytes.
  static Duration Deserialize(std::string_view bytes);

  /// All three parts have one sign, and months and days fit in 32 bits.
  bool IsValid() const;
  std::string Serialized() const;
  std::string Format() const;
  Duration operator-() const;

  /// Adds the months first. A day that the new month lacks becomes its last.
  std::int64_t AddTo(std::int64_t millis) const;
};

/// The start of the period that holds `millis`, where periods of `length` count from `start`.
std::int64_t FloorTimestamp(std::int64_t millis, const Duration& length, std::int64_t start);

inline constexpr std::size_t kUuidSize = 16;
inline constexpr std::int64_t kUuidTicksPerMilli = 10'000;

int UuidVersion(std::string_view uuid);
std::string WithUuidVersion(std::string bytes, int version);

std::int64_t UuidTicks(std::string_view timeuuid);
std::int64_t UuidMillis(std::string_view timeuuid);
std::string MakeTimeUuid(std::int64_t ticks_since_1970, std::uint64_t low_half);

}  // namespace gemel::wide_column
