// The date operators. They check and unwrap their operands, and dates/ does the work.
#include <algorithm>
#include <functional>

#include "document_layer/aggregate/dates/date_text.h"
#include "document_layer/aggregate/operators/instants.h"
#include "document_layer/aggregate/operators/operator.h"

namespace gemel::document {
namespace {

using bson::Value;

constexpr std::int64_t kLastYear = 9999;

std::int64_t AsInstant(Value value, std::int32_t code, const Call& call) {
  const std::optional<std::int64_t> instant = InstantOf(value);
  call.Require(instant.has_value(), code, "a date", value);
  return *instant;
}

const TimeZone& AsZone(Value name, const Call& call) {
  return call.Remember<TimeZone>(call.AsString(name, 40517), [&] {
    const std::optional<TimeZone> zone = TimeZone::Named(name.string());
    call.Require(zone.has_value(), 40485, "a known time zone", name);
    return std::make_shared<TimeZone>(*zone);
  });
}

/// Null if the parameter is.
const TimeZone* ZoneOf(const Call& call) {
  const Value name = call.Or("timezone", "UTC");
  return name.is_nullish() ? nullptr : &AsZone(name, call);
}

const TimeUnit& AsUnit(Value name, const Call& call) {
  const TimeUnit* unit = TimeUnit::Named(call.AsString(name, 5439013));
  if (unit == nullptr) call.Refuse(Code::kFailedToParse, "a unit of time", name);
  return *unit;
}

int AsWeekday(Value name, const Call& call) {
  const std::optional<int> weekday = WeekdayNamed(call.AsString(name, 5439015));
  call.Require(weekday.has_value(), 5439016, "a day of the week", name);
  return *weekday;
}

/// The parameter is not even looked at unless the unit is the week.
Value StartOfWeek(Value unit, const Call& call) {
  return Equal(unit, "week") ? call.Or("startOfWeek", "sunday") : "sunday";
}

std::int64_t AsBinSize(Value size, const Call& call) {
  call.Require(call.AsInt64(size, 5439017) > 0, 5439018, "a positive binSize", size);
  return size.ToInt64();
}

void CheckConstants(const Call& call) {
  const auto check = [&](std::string_view parameter, auto unwrap) {
    if (const Value value = call.Constant(parameter); !value.is_nullish()) unwrap(value, call);
  };
  check("unit", AsUnit);
  check("binSize", AsBinSize);
  check("startOfWeek", AsWeekday);
  check("timezone", AsZone);
}

constexpr Signature kPart{0, 40535, {{{"date", 40539}, {"timezone"}}}};

template <auto kMember>
Value PartOfDate(const Call& call) {
  const Value date = call[0];
  if (date.is_nullish()) return Value::Null();
  const std::int64_t instant = AsInstant(date, 16006, call);
  const Value zone = call.Or("timezone", "UTC");
  if (zone.is_nullish()) return Value::Null();
  const Milliseconds wall = AsZone(call.AsString(zone, 40533), call).ToWall(instant);
  const std::int64_t part = std::invoke(kMember, DateParts::Of(wall));
  return call.name() == "$isoWeekYear" ? part : Value::Integer(part);
}

/// Takes {date, timezone}, or just the date, which may be in an array.
ExpressionPtr ParsePart(const Operator& row, Value written, Context& context) {
  if (written.is_document() && !written.document().First().name.starts_with('$')) {
    return row.Apply(row.ParseOperands(written, context), context);
  }
  if (written.is_array() && written.document().CountFields() != 1) {
    Fail(Location(40536), "{} takes one date", row.name);
  }
  return row.Apply(ParseOperandList(written, context), context);
}

template <auto kMember>
constexpr Operator Part(std::string_view name) {
  return {name, Named(kPart), PartOfDate<kMember>, nullptr, ParsePart};
}

constexpr Signature kDateToParts{40524, 40520, {{{"date", 40522}, {"timezone"}, {"iso8601"}}}};

Value DateToParts(const Call& call) {
  const Value date = call["date"];
  const TimeZone* zone = ZoneOf(call);
  if (zone == nullptr) return Value::Null();
  const Value iso = call.Or("iso8601", false);
  if (iso.is_nullish()) return Value::Null();
  call.Require(iso.is_bool(), 40521, "a bool", iso);
  if (date.is_nullish()) return Value::Null();
  const DateParts parts = DateParts::Of(zone->ToWall(AsInstant(date, 16006, call)));
  bson::Builder out(call.arena().NewBuffer());
  const auto add = [&](std::string_view name, std::int64_t part) {
    out.Add(name, Value::Integer(part));
  };
  if (iso.boolean()) {
    add("isoWeekYear", parts.IsoWeekYear());
    add("isoWeek", parts.IsoWeek());
    add("isoDayOfWeek", parts.IsoDayOfWeek());
  } else {
    add("year", parts.year);
    add("month", parts.month);
    add("day", parts.day);
  }
  add("hour", parts.hour);
  add("minute", parts.minute);
  add("second", parts.second);
  add("millisecond", parts.millisecond);
  return out.Finish();
}

// clang-format off
constexpr Signature kDateFromParts{40519, 40518, {{
    {"year"}, {"month"}, {"day"}, {"isoWeekYear"}, {"isoWeek"}, {"isoDayOfWeek"},
    {"hour"}, {"minute"}, {"second"}, {"millisecond"}, {"timezone"}}}};
// clang-format on

Value DateFromParts(const Call& call) {
  bool any_null = false;
  const auto part = [&](std::string_view name, std::int32_t if_absent) -> std::int64_t {
    const Value value = any_null ? Value() : call.Or(name, if_absent);
    any_null = value.is_nullish();
    return any_null ? if_absent : call.AsInt64(value, 40515);
  };
  const auto small_part = [&](std::string_view name, std::int32_t if_absent) {
    const std::int64_t value = part(name, if_absent);
    call.Require(value >= INT16_MIN && value <= INT16_MAX, 31034, "a part of 16 bits", value);
    return value;
  };
  const DateParts time{.hour = small_part("hour", 0),
                       .minute = small_part("minute", 0),
                       .second = part("second", 0),
                       .millisecond = part("millisecond", 0)};
  const TimeZone* zone = any_null ? nullptr : ZoneOf(call);
  any_null = zone == nullptr;

  const bool is_iso = call.Has("isoWeekYear");
  const std::int64_t year = part(is_iso ? "isoWeekYear" : "year", 1);
  const std::int64_t month_or_week = small_part(is_iso ? "isoWeek" : "month", 1);
  const std::int64_t day = small_part(is_iso ? "isoDayOfWeek" : "day", 1);
  if (any_null) return Value::Null();
  call.Require(year >= 1 && year <= kLastYear, is_iso ? 31095 : 40523, "a year up to 9999", year);
  const DateParts midnight =
      is_iso ? DateParts::OfIsoWeek(year, month_or_week, day) : DateParts{year, month_or_week, day};
  const std::optional<std::int64_t> date =
      AsDate(zone->ToInstant(midnight.ToWall() + time.ToWall()));
  if (!date) Fail(Code::kDurationOverflow, "$dateFromParts gives a date that is out of range");
  return Value::Date(*date);
}

ExpressionPtr ParseDateFromParts(const Operator& row, Value written, Context& context) {
  Operands operands = row.ParseOperands(written, context);
  const auto has = [&](auto... names) { return (!written.document().Get(names).missing() || ...); };
  if (!has("year", "isoWeekYear")) Fail(Location(40516), "$dateFromParts needs a year");
  if (has("isoWeekYear", "isoWeek", "isoDayOfWeek") && has("year", "month", "day")) {
    Fail(Location(has("year") ? 40489 : 40525), "$dateFromParts cannot mix ISO weeks and months");
  }
  return row.Apply(std::move(operands), context);
}

constexpr Signature kDateToString{
    18629, 18534, {{{"date", 18628}, {"format"}, {"timezone"}, {"onNull"}}}};

Value DateToString(const Call& call) {
  const Value date = call["date"];
  Value format = call["format"];
  if (!format.is_nullish()) CheckFormatForWriting(call.AsString(format, 18533));
  const TimeZone* zone = ZoneOf(call);
  if (date.is_nullish()) return call.Or("onNull", Value::Null());
  if (zone == nullptr || (call.Has("format") && format.is_nullish())) return Value::Null();
  if (format.missing()) {
    format =
        kIsoDateFormat.substr(0, zone->is_utc() ? kIsoDateFormat.size() : kIsoDateFormat.find('Z'));
  }
  std::string& text = call.arena().NewBuffer();
  AppendDate(text, AsInstant(date, 16006, call), format.string(), *zone);
  return call.StringResult(text);
}

constexpr Signature kDateFromString{
    40540, 40541, {{{"dateString", 40542}, {"format"}, {"timezone"}, {"onNull"}, {"onError"}}}};

Value DateFromString(const Call& call) {
  const Value text = call["dateString"];
  const Value format = call["format"];
  if (!format.is_nullish()) CheckFormatForReading(call.AsString(format, 40684));
  const TimeZone* zone = ZoneOf(call);
  if (text.is_nullish()) return call.Or("onNull", Value::Null());
  try {
    if (!text.is_string()) call.Refuse(Code::kConversionFailure, "a string", text);
    if (zone == nullptr || (call.Has("format") && format.is_nullish())) return Value::Null();
    return Value::Date(format.missing() ? ParseDate(text.string(), *zone)
                                        : ParseDate(text.string(), format.string(), *zone));
  } catch (const Error&) {
    if (!call.Has("onError")) throw;
  }
  return call["onError"];
}

constexpr Signature kDateAdd{
    5166400,
    5166401,
    {{{"startDate", 5166402}, {"unit", 5166402}, {"amount", 5166402}, {"timezone"}}}};

/// More than the span of all dates is refused before it is added.
bool SpansTooLong(const TimeUnit& unit, Milliseconds amount) {
  constexpr Milliseconds kMaxYears = 584'942'417;
  constexpr Milliseconds kLongestYear = 366 * kDay;
  const Milliseconds size = amount < 0 ? -amount : amount;
  if (unit.months > 0) return size * unit.months >= kMaxYears * kMonthsInYear;
  return size * unit.milliseconds >= kMaxYears * kLongestYear;
}

template <int kSign>
Value DateAdd(const Call& call) {
  const Value start = call["startDate"];
  const Value unit_name = call["unit"];
  if (start.is_nullish() || unit_name.is_nullish()) return Value::Null();
  const TimeUnit& unit = AsUnit(unit_name, call);
  const Value written_amount = call["amount"];
  if (written_amount.is_nullish()) return Value::Null();
  const TimeZone* zone = ZoneOf(call);
  if (zone == nullptr) return Value::Null();
  const std::int64_t instant = AsInstant(start, 5166403, call);
  const Milliseconds amount = Milliseconds{call.AsInt64(written_amount, 5166405)} * kSign;
  call.Require(amount <= INT64_MAX, 6045000, "an amount that can be negated", written_amount);
  call.Require(!SpansTooLong(unit, amount), 5976500, "a smaller amount", written_amount);
  const std::optional<std::int64_t> date = AsDate(AddUnits(instant, unit, amount, *zone));
  if (!date)
    Fail(unit.milliseconds == 1 ? Code::kDurationOverflow : Location(5166406),
         "{} gives a date that is out of range", call.name());
  return Value::Date(*date);
}

constexpr Signature kDateDiff{5166301,
                              5166302,
                              {{{"startDate", 5166303},
                                {"endDate", 5166304},
                                {"unit", 5166305},
                                {"timezone"},
                                {"startOfWeek"}}}};

Value DateDiff(const Call& call) {
  const Value start = call["startDate"];
  const Value end = call["endDate"];
  const Value unit_name = call["unit"];
  if (start.is_nullish() || end.is_nullish() || unit_name.is_nullish()) return Value::Null();
  const TimeUnit& unit = AsUnit(unit_name, call);
  const Value weekday_name = StartOfWeek(unit_name, call);
  if (weekday_name.is_nullish()) return Value::Null();
  const int weekday = AsWeekday(weekday_name, call);
  const TimeZone* zone = ZoneOf(call);
  if (zone == nullptr) return Value::Null();
  const std::optional<std::int64_t> count = AsDate(CountUnits(
      AsInstant(start, 5166307, call), AsInstant(end, 5166307, call), unit, *zone, weekday));
  if (!count) Fail(Location(5166308), "$dateDiff gives more than a long can hold");
  return *count;
}

constexpr Signature kDateTrunc{
    5439007,
    5439008,
    {{{"date", 5439009}, {"unit", 5439010}, {"binSize"}, {"timezone"}, {"startOfWeek"}}}};

Value DateTrunc(const Call& call) {
  constexpr std::int64_t kMaxBinSize = 100'000'000'000;
  const Value date = call["date"];
  const Value unit_name = call["unit"];
  if (date.is_nullish() || unit_name.is_nullish()) return Value::Null();
  const Value written_size = call.Or("binSize", 1);
  if (written_size.is_nullish()) return Value::Null();
  const std::int64_t size = AsBinSize(written_size, call);
  const TimeUnit& unit = AsUnit(unit_name, call);
  const Value weekday_name = StartOfWeek(unit_name, call);
  if (weekday_name.is_nullish()) return Value::Null();
  const int weekday = AsWeekday(weekday_name, call);
  const TimeZone* zone = ZoneOf(call);
  if (zone == nullptr) return Value::Null();
  const std::int64_t instant = AsInstant(date, 5439012, call);
  const bool is_short = unit.is_shorter_than_day();
  call.Require(size <= (is_short ? INT64_MAX / unit.milliseconds : kMaxBinSize),
               is_short ? 5439002 : 5439006, "a smaller bin", size);
  const std::optional<std::int64_t> start =
      AsDate(TruncateToBin(instant, unit, size, *zone, weekday));
  call.Require(start.has_value(), 5439004, "a bin within the range of dates", size);
  return Value::Date(*start);
}

template <bool kSeconds, std::int32_t kCode>
Value PartOfTimestamp(const Call& call) {
  const Value value = call[0];
  if (value.is_nullish()) return Value::Null();
  call.Require(value.type() == bson::Type::kTimestamp, kCode, "a timestamp", value);
  return kSeconds ? SecondsOfTimestamp(value)
                  : std::int64_t{static_cast<std::uint32_t>(value.timestamp())};
}

constexpr Operator kOperators[] = {
    Part<&DateParts::year>("$year"),
    Part<&DateParts::month>("$month"),
    Part<&DateParts::day>("$dayOfMonth"),
    Part<&DateParts::hour>("$hour"),
    Part<&DateParts::minute>("$minute"),
    Part<&DateParts::second>("$second"),
    Part<&DateParts::millisecond>("$millisecond"),
    Part<&DateParts::DayOfYear>("$dayOfYear"),
    Part<&DateParts::DayOfWeek>("$dayOfWeek"),
    Part<&DateParts::Week>("$week"),
    Part<&DateParts::IsoDayOfWeek>("$isoDayOfWeek"),
    Part<&DateParts::IsoWeek>("$isoWeek"),
    Part<&DateParts::IsoWeekYear>("$isoWeekYear"),
    {"$dateToParts", Named(kDateToParts), DateToParts, CheckConstants},
    {"$dateFromParts", Named(kDateFromParts), DateFromParts, CheckConstants, ParseDateFromParts},
    {"$dateToString", Named(kDateToString), DateToString, CheckConstants},
    {"$dateFromString", Named(kDateFromString), DateFromString, CheckConstants},
    {"$dateAdd", Named(kDateAdd), DateAdd<1>, CheckConstants},
    {"$dateSubtract", Named(kDateAdd), DateAdd<-1>, CheckConstants},
    {"$dateDiff", Named(kDateDiff), DateDiff, CheckConstants},
    {"$dateTrunc", Named(kDateTrunc), DateTrunc, CheckConstants},
    {"$tsSecond", Exactly(1), PartOfTimestamp<true, 5687301>},
    {"$tsIncrement", Exactly(1), PartOfTimestamp<false, 5687302>},
};

}  // namespace

OperatorTable DateOperators() { return kOperators; }

}  // namespace gemel::document
