// $convert, its shorthands such as $toInt, and the operators that ask about types.
#include <charconv>
#include <cmath>
#include <utility>

#include "document_layer/aggregate/dates/date_text.h"
#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/operators/binary_text.h"
#include "document_layer/aggregate/operators/instants.h"
#include "document_layer/aggregate/operators/operator.h"

namespace gemel::document {
namespace {

using bson::Arena;
using bson::Decimal;
using bson::Type;
using bson::Value;

// Each of these gives a missing value if the conversion cannot be done.

/// All of the text must be the number, with no spaces around it.
template <class Number>
Value ParseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? Value(number) : Value();
}

Value ToLong(Value input) {
  if (input.is_string()) return ParseNumber<std::int64_t>(input.string());
  if (input.is_bool()) return std::int64_t{input.boolean() ? 1 : 0};
  if (input.type() == Type::kDate) return input.date();
  const std::optional<std::int64_t> whole =
      input.is_number() ? TruncateToInt64(input) : std::nullopt;
  return whole ? Value(*whole) : Value();
}

Value ToInt(Value input) {
  const Value wide = input.type() == Type::kDate ? Value() : ToLong(input);
  const std::optional<std::int32_t> narrow = ExactInt32(wide);
  return narrow ? Value(*narrow) : Value();
}

Value ToDouble(Value input) {
  if (input.is_string()) {
    const Value parsed = ParseNumber<double>(input.string());
    return std::fpclassify(parsed.real()) == FP_SUBNORMAL ? Value() : parsed;
  }
  const Value number = input.is_number() ? input : ToLong(input);
  if (number.missing()) return {};
  const double real = number.ToDouble();
  const bool is_out_of_range =
      IsDecimal(number) && IsFinite(number) && number.IsTrue() && !std::isnormal(real);
  return is_out_of_range ? Value() : real;
}

Value ToDecimal(Value input, Arena& arena) {
  if (input.is_string()) {
    const std::optional<Decimal> parsed = Decimal::ParseRounding(input.string());
    return parsed ? arena.Keep(*parsed) : Value();
  }
  const Value number = input.is_number() ? input : ToLong(input);
  return number.missing() ? number : arena.Keep(number.ToDecimal());
}

Value ToDate(Value input) {
  if (input.is_string()) return Value::Date(ParseDate(input.string(), TimeZone()));
  std::optional<std::int64_t> instant = InstantOf(input);
  if (input.is_number() && input.type() != Type::kInt32) instant = TruncateToInt64(input);
  return instant ? Value::Date(*instant) : Value();
}

Value ToObjectId(Value input, Arena& arena) {
  if (!input.is_string()) return {};
  const std::optional<std::string> bytes = FromHex(input.string());
  if (!bytes || bytes->size() != bson::kObjectIdSize) return {};
  return arena.Keep(Value(Type::kObjectId, *bytes));
}

Value ToString(Value input, Arena& arena) {
  if (input.is_bool()) return input.boolean() ? "true" : "false";
  std::string& text = arena.NewBuffer();
  switch (input.type()) {
    case Type::kInt32:
    case Type::kInt64:
      return text = std::to_string(input.integer());
    case Type::kDouble:
      if (IsFinite(input)) return text = fmt::format("{}", input.real());
      [[fallthrough]];
    case Type::kDecimal:
      return text = input.ToDecimal().ToString();
    case Type::kObjectId:
      return text = ToHex(input.content());
    case Type::kDate:
      AppendDate(text, input.date(), kIsoDateFormat, TimeZone());
      return text;
    default:
      return {};
  }
}

struct Target {
  Type type;
  /// For conversions between binary data and strings.
  std::uint8_t subtype = 0;
  const BinaryFormat* format = nullptr;

  const BinaryFormat& RequireFormat() const {
    if (format == nullptr) Fail(Location(4341115), "converting binary data needs a format");
    return *format;
  }
};

Value ToBinary(Value input, const Target& target, Arena& arena) {
  if (input.type() == Type::kBinary) return arena.MakeBinary({target.subtype, input.binary().data});
  if (!input.is_string()) return {};
  const std::optional<std::string> data =
      target.RequireFormat().Read(input.string(), target.subtype);
  return data ? arena.MakeBinary({target.subtype, *data}) : Value();
}

Value TryToConvert(Value input, const Target& target, Arena& arena) {
  if (input.type() == Type::kBinary && target.type == Type::kString) {
    const std::optional<std::string> text = target.RequireFormat().Write(input.binary());
    return text ? arena.Keep(*text) : Value();
  }
  // clang-format off
  switch (target.type) {
    case Type::kBool: return input.IsTrue();
    case Type::kInt32: return ToInt(input);
    case Type::kInt64: return ToLong(input);
    case Type::kDouble: return ToDouble(input);
    case Type::kDecimal: return ToDecimal(input, arena);
    case Type::kDate: return ToDate(input);
    case Type::kBinary: return ToBinary(input, target, arena);
    case Type::kString: return input.is_string() ? input : ToString(input, arena);
    case Type::kObjectId: return input.type() == target.type ? input : ToObjectId(input, arena);
    default: return {};
  }
  // clang-format on
}

Value ConvertOrFail(Value input, const Target& target, const Call& call) {
  const Value converted = TryToConvert(input, target, call.arena());
  if (converted.missing()) {
    call.Refuse(Code::kConversionFailure,
                fmt::format("a value that converts to {}", TypeName(target.type)), input);
  }
  CheckStringSize(converted.content().size());
  return Account(call.frame(), converted);
}

Type AsType(Value to, const Call& call) {
  if (to.is_string()) {
    const std::optional<Type> named = bson::TypeNamed(to.string());
    if (!named && to.string() != "missing") call.Refuse(Code::kBadValue, "a type's name", to);
    return named.value_or(Type::kMissing);
  }
  const std::optional<std::int32_t> number = ExactInt32(to);
  if (number == 0) return Type::kMissing;
  const std::optional<Type> numbered = number ? bson::TypeNumbered(*number) : std::nullopt;
  if (!numbered) call.Refuse(Code::kFailedToParse, "a type's name or number", to);
  return *numbered;
}

std::uint8_t AsSubtype(Value written, const Call& call) {
  constexpr int kLastStandardSubtype = 9;
  constexpr int kFirstUserSubtype = 128;
  if (written.is_nullish()) return 0;
  const std::int32_t subtype = call.AsInt32(call.AsNumber(written, 4341108), 4341106);
  call.Require(std::in_range<std::uint8_t>(subtype) &&
                   (subtype <= kLastStandardSubtype || subtype >= kFirstUserSubtype),
               4341107, "a subtype of binary data", written);
  return subtype;
}

constexpr Signature kConvert{
    9, 9, {{{"input", 9}, {"to", 9}, {"format"}, {"onError"}, {"onNull"}}}};

Value Convert(const Call& call) {
  const Value to = call["to"];
  const Value input = call["input"];
  Target target{Type::kMissing};
  if (!to.is_nullish())
    target.type = AsType(to.is_document() ? to.document().Get("type") : to, call);
  if (target.type == Type::kBinary && to.is_document()) {
    target.subtype = AsSubtype(to.document().Get("subtype"), call);
  }
  if (input.is_nullish()) return call.Or("onNull", Value::Null());
  if (to.is_nullish()) return Value::Null();
  if (const Value format = call["format"]; !format.is_nullish()) {
    target.format = BinaryFormat::Named(call.AsString(format, 4341114));
    call.Require(target.format != nullptr, 4341125, "a known format", format);
  }
  try {
    return ConvertOrFail(input, target, call);
  } catch (const Error& error) {
    if (error.code() != Code::kConversionFailure || !call.Has("onError")) throw;
  }
  return call["onError"];
}

template <Type kType>
Value To(const Call& call) {
  const Value input = call[0];
  if (input.is_nullish()) return Value::Null();
  if (kType == Type::kBinary) {
    return ConvertOrFail(input, {kType, kUuidSubtype, BinaryFormat::Named("uuid")}, call);
  }
  return ConvertOrFail(input, {.type = kType, .format = BinaryFormat::Named("auto")}, call);
}

ExpressionPtr ParseShorthand(const Operator& row, Value written, Context& context) {
  Operands operands = ParseOperandList(written, context);
  if (operands.size() != 1) Fail(Location(50723), "{} takes one operand", row.name);
  return row.Apply(std::move(operands), context);
}

template <Type kType>
constexpr Operator Shorthand(std::string_view name) {
  return {.name = name, .evaluate = To<kType>, .parse = ParseShorthand};
}

Value TypeOf(const Call& call) { return call[0].type_name(); }
Value IsNumber(const Call& call) { return call[0].is_number(); }

constexpr Operator kOperators[] = {
    {"$convert", Named(kConvert), Convert},
    Shorthand<Type::kBool>("$toBool"),
    Shorthand<Type::kInt32>("$toInt"),
    Shorthand<Type::kInt64>("$toLong"),
    Shorthand<Type::kDouble>("$toDouble"),
    Shorthand<Type::kDecimal>("$toDecimal"),
    Shorthand<Type::kDate>("$toDate"),
    Shorthand<Type::kString>("$toString"),
    Shorthand<Type::kObjectId>("$toObjectId"),
    Shorthand<Type::kBinary>("$toUUID"),
    {"$type", Exactly(1), TypeOf},
    {"$isNumber", Exactly(1), IsNumber},
};

}  // namespace

OperatorTable ConversionOperators() { return kOperators; }

}  // namespace gemel::document
