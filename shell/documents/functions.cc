// The functions that make BSON's types, and those that print.
#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "base/text.h"
#include "document_layer/aggregate/dates/date_text.h"
#include "document_layer/aggregate/operators/binary_text.h"
#include "document_layer/bson/decimal.h"
#include "shell/documents/call.h"
#include "shell/documents/notation.h"
#include "shell/documents/syntax.h"
#include "wide_column_layer/types/random_uuid.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using bson::Type;
using bson::Value;
using document::BinaryFormat;
using wide_column::ParseNumber;

// JavaScript's dates reach this far to either side of 1970.
constexpr double kMostMilliseconds = 8.64e15;

Thing MakeObjectId(Call& call) {
  if (call.arguments.empty()) return call.world.ids.Next();
  if (call.At(0).type() == Type::kObjectId) return ThingOf(call.At(0));
  const std::optional<std::string> id = FromHex(call.RequiredString(0, "its digits"));
  if (!id || id->size() != bson::kObjectIdSize) {
    call.Refuse(0, "an ObjectId has 24 hexadecimal digits");
  }
  return ThingOf({Type::kObjectId, *id});
}

double NumberAt(const Call& call, std::size_t position) {
  const Value given = call.Required(position, "a number");
  if (given.is_number()) return given.ToDouble();
  const std::optional<double> number =
      ParseNumber<double>(call.RequiredString(position, "a number"));
  if (!number) call.Refuse(position, "this is not a number");
  return *number;
}

/// Any fraction is dropped.
std::int64_t WholeNumberAt(const Call& call, std::size_t position, double least, double most) {
  const double number = std::trunc(NumberAt(call, position));
  if (!(number >= least && number <= most)) {
    call.Refuse(position,
                fmt::format("this must be from {} to {}", NumberText(least), NumberText(most)));
  }
  return static_cast<std::int64_t>(number);
}

/// new Date(2020, 0, 15, 10, 30): months count from 0, and what is too large carries over.
std::int64_t DateOfParts(const Call& call) {
  using namespace std::chrono;
  constexpr int kLastYear = 9999;
  constexpr int kFirstPlainYear = 100;
  constexpr int kMostOfAUnit = 100'000;
  const auto part = [&](std::size_t position, int usual = 0) {
    return call.At(position).missing()
               ? usual
               : static_cast<int>(WholeNumberAt(call, position, -kMostOfAUnit, kMostOfAUnit));
  };
  const year_month month =
      year(WholeNumberAt(call, 0, kFirstPlainYear, kLastYear)) / January + months(part(1));
  const auto time = sys_days(month / 1) + days(part(2, 1) - 1) + hours(part(3)) + minutes(part(4)) +
                    seconds(part(5)) + milliseconds(part(6));
  return time.time_since_epoch().count();
}

/// The server's parser reads 01-02-2020 and 01.02.2020 with the day first, and 65 as 2065.
/// JavaScript does neither, so only those forms pass on which the two agree.
bool IsUnambiguousDate(std::string_view text) {
  constexpr std::size_t kYearDigits = 4;
  constexpr std::string_view kDigits = "0123456789";
  const std::string_view date = Trimmed(text);
  for (std::size_t end = 0, start = 0;
       (start = date.find_first_of(kDigits, end)) != std::string_view::npos;) {
    end = std::min(date.find_first_not_of(kDigits, start), date.size());
    if (end - start < kYearDigits) continue;
    const std::string_view before = date.substr(0, start);
    // Slashes put the month first for both, and a month's name leaves no doubt.
    const bool shows_month = before.find_first_not_of("0123456789-. ") != std::string_view::npos;
    // The digits of a fraction or of a zone are no year.
    const bool is_in_time = before.ends_with('+') ||
                            (before.find(':') != std::string_view::npos && !before.ends_with(' '));
    return before.empty() || (shows_month && !is_in_time);
  }
  return false;
}

// A time with no zone is in UTC, wherever the shell runs.
Thing MakeDate(Call& call) {
  const Value given = call.At(0);
  if (given.missing()) {
    const auto now = std::chrono::floor<std::chrono::milliseconds>(call.world.clock.Now());
    return ThingOf(Value::Date(now.time_since_epoch().count()));
  }
  if (call.arguments.size() > 1) return ThingOf(Value::Date(DateOfParts(call)));
  if (given.type() == Type::kDate) return ThingOf(given);
  if (given.is_number() && call.name != "ISODate") {
    return ThingOf(Value::Date(WholeNumberAt(call, 0, -kMostMilliseconds, kMostMilliseconds)));
  }
  constexpr const char* kHint = "write it as 2024-01-31 or 2024-01-31T12:00:00Z";
  const std::string text = call.RequiredString(0, "a date");
  try {
    const Value date = Value::Date(document::ParseDate(text, document::TimeZone()));
    if (!IsUnambiguousDate(text)) call.Refuse(0, "this date can be read in two ways", kHint);
    return ThingOf(date);
  } catch (const document::Error&) {
    call.Refuse(0, "this is not a date", kHint);
  }
}

Thing Now(Call& call) {
  return ThingOf(static_cast<double>(std::get<bson::OwnedValue>(MakeDate(call)).get().date()));
}

Thing MakeInt(Call& call) {
  return ThingOf(static_cast<std::int32_t>(WholeNumberAt(call, 0, INT32_MIN, INT32_MAX)));
}

Thing MakeLong(Call& call) {
  constexpr double kLastExactInteger = 0x1p53 - 1;
  if (call.At(0).type() == Type::kInt64) return ThingOf(call.At(0));
  if (call.At(0).is_number() && std::abs(call.At(0).ToDouble()) > kLastExactInteger) {
    call.Refuse(0, "JavaScript rounds a number this large", "put the digits in quotes");
  }
  if (!call.At(0).is_string()) {
    return ThingOf(WholeNumberAt(call, 0, -kLastExactInteger, kLastExactInteger));
  }
  const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(call.At(0).string());
  if (!number) call.Refuse(0, "this is not an integer of 64 bits");
  return ThingOf(*number);
}

Thing MakeDouble(Call& call) { return ThingOf(NumberAt(call, 0)); }

Thing MakeDecimal(Call& call) {
  const std::optional<bson::Decimal> number =
      bson::Decimal::Parse(call.At(0).is_number() ? NumberText(call.At(0).ToDouble())
                                                  : call.RequiredString(0, "a number"));
  if (!number) call.Refuse(0, "this is not a decimal of up to 34 digits");
  return ThingOf({Type::kDecimal, number->bytes()});
}

Thing MakeTimestamp(Call& call) {
  if (call.At(0).is_document()) {
    const Bson parts = call.RequiredDocument(0, "its parts");
    const std::size_t offset = call.arguments.front().offset;
    call.arguments = {{bson::OwnedValue(parts.Get("t")), offset},
                      {bson::OwnedValue(parts.Get("i")), offset}};
  }
  if (call.arguments.empty()) return ThingOf(Value::Timestamp(0, 0));
  return ThingOf(Value::Timestamp(WholeNumberAt(call, 0, 0, UINT32_MAX),
                                  WholeNumberAt(call, 1, 0, UINT32_MAX)));
}

Thing BinaryOf(std::uint8_t subtype, std::string_view data) {
  bson::Arena arena;
  return ThingOf(arena.MakeBinary({subtype, data}));
}

Thing DecodeBinary(const Call& call, std::string_view format, std::size_t text_at,
                   std::size_t subtype_at) {
  const auto data = BinaryFormat::Named(format)->read(call.RequiredString(text_at, "its bytes"));
  if (!data) call.Refuse(text_at, fmt::format("this is not {}", format));
  return BinaryOf(call.At(subtype_at).missing() ? 0 : WholeNumberAt(call, subtype_at, 0, UINT8_MAX),
                  *data);
}

Thing MakeUuid(Call& call) {
  if (call.arguments.empty()) {
    return BinaryOf(bson::Binary::kUuid, wide_column::RandomUuidFrom(call.world.random));
  }
  std::string digits = call.RequiredString(0, "its digits");
  std::erase(digits, '-');
  const std::optional<std::string> uuid = FromHex(digits);
  if (!uuid || uuid->size() != wide_column::kUuidSize) {
    call.Refuse(0, "a UUID has 32 hexadecimal digits");
  }
  return BinaryOf(bson::Binary::kUuid, *uuid);
}

Thing MakeRegex(Call& call) {
  const std::string pattern = call.RequiredString(0, "a pattern");
  std::string flags = call.At(1).missing() ? "" : call.RequiredString(1, "its flags");
  if ((pattern + flags).find('\0') != std::string::npos) {
    call.Refuse(0, "a regular expression cannot hold a zero byte");
  }
  std::erase(flags, 'g');
  std::ranges::sort(flags);
  bson::Arena arena;
  return ThingOf(arena.MakeRegex({pattern, flags}));
}

Thing Print(Call& call) {
  return Report{wide_column::Join(call.arguments, " ", [](const Argument& argument) {
    const Value value = argument.value.get();
    return value.is_string() ? StringIn(value) : ToMongosh(value);
  })};
}

constexpr std::size_t kAnyNumber = SIZE_MAX;

constexpr Method kFunctions[] = {
    {"BinData", 2, [](Call& call) { return DecodeBinary(call, "base64", 1, 0); }},
    {"Binary.createFromBase64", 2, [](Call& call) { return DecodeBinary(call, "base64", 0, 1); }},
    {"Code", 1,
     [](Call& call) { return ThingOf({Type::kCode, call.RequiredString(0, "its text")}); }},
    {"Date", 7, MakeDate},
    {"Date.now", 0, Now},
    {"Decimal128", 1, MakeDecimal},
    {"Double", 1, MakeDouble},
    {"HexData", 2, [](Call& call) { return DecodeBinary(call, "hex", 1, 0); }},
    {"ISODate", 1, MakeDate},
    {"Int32", 1, MakeInt},
    {"Long", 1, MakeLong},
    {"MaxKey", 0, [](Call&) { return ThingOf(Value::MaxKey()); }},
    {"MinKey", 0, [](Call&) { return ThingOf(Value::MinKey()); }},
    {"NumberDecimal", 1, MakeDecimal},
    {"NumberInt", 1, MakeInt},
    {"NumberLong", 1, MakeLong},
    {"ObjectId", 1, MakeObjectId},
    {"RegExp", 2, MakeRegex},
    {"Timestamp", 2, MakeTimestamp},
    {"UUID", 1, MakeUuid},
    {"print", kAnyNumber, Print},
    {"printjson", kAnyNumber, Print},
};

}  // namespace

std::span<const Method> Functions() { return kFunctions; }

}  // namespace gemel::shell
