// The operators whose result has the type of their operands: sums, products, rounding and bits.
#include <cmath>
#include <functional>

#include "document_layer/aggregate/dates/calendar.h"
#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/operators/operator.h"
#include "document_layer/bson/arithmetic.h"

namespace gemel::document {
namespace {

using bson::Decimal;
using bson::Rounding;
using bson::Type;
using bson::Value;

bool IsDate(Value value) { return value.type() == Type::kDate; }

/// Ints that overflow on the way, but not in the end, still give an int.
Value Narrow(Value result, bool all_ints) {
  return all_ints && result.is_integer() ? Value::Integer(result.integer()) : result;
}

Value MoveDate(std::int64_t date, Value milliseconds, int sign) {
  const std::optional<std::int64_t> whole =
      milliseconds.is_integer() ? milliseconds.integer()
      : IsDecimal(milliseconds)
          ? milliseconds.decimal().RoundToInteger(Rounding::kNearestEven).ExactInteger()
          : Value(std::round(milliseconds.real())).ExactInteger();
  const std::optional<std::int64_t> moved = AsDate(date + Milliseconds{whole.value_or(0)} * sign);
  if (!whole || !moved) Fail(Code::kOverflow, "a date is out of range");
  return Value::Date(*moved);
}

Value Add(const Call& call) {
  Value total = 0;
  bool all_ints = true;
  for (std::size_t i = 0; i < call.size(); ++i) {
    const Value term = call[i];
    if (term.is_nullish()) return Value::Null();
    all_ints &= term.type() == Type::kInt32;
    if (IsDate(term)) {
      if (IsDate(total)) Fail(Location(16612), "$add takes only one date");
      total = MoveDate(term.date(), total, 1);
    } else if (term.is_number()) {
      total =
          IsDate(total) ? MoveDate(total.date(), term, 1) : AddNumbers(total, term, call.arena());
    } else {
      call.Refuse(Code::kTypeMismatch, "numbers or a date", term);
    }
  }
  return Narrow(total, all_ints);
}

Value Subtract(const Call& call) {
  const Value left = call[0];
  const Value right = call[1];
  if (left.is_number() && right.is_number()) return SubtractNumbers(left, right, call.arena());
  if (left.is_nullish() || right.is_nullish()) return Value::Null();
  if (IsDate(left) && IsDate(right))
    return static_cast<std::int64_t>(Milliseconds{left.date()} - right.date());
  if (IsDate(left) && right.is_number()) return MoveDate(left.date(), right, -1);
  call.Refuse(Code::kTypeMismatch, "numbers or dates", left.is_number() ? right : left);
}

Value Multiply(const Call& call) {
  Value product = 1;
  double rough_product = 1;  // Takes over if the product becomes a double.
  bool all_ints = true;
  for (std::size_t i = 0; i < call.size(); ++i) {
    const Value factor = call[i];
    if (factor.is_nullish()) return Value::Null();
    if (!factor.is_number()) call.Refuse(Code::kTypeMismatch, "numbers", factor);
    all_ints &= factor.type() == Type::kInt32;
    product = MultiplyNumbers(product, factor, call.arena());
    rough_product *= factor.ToDouble();
    if (product.type() == Type::kDouble) product = rough_product;
  }
  return Narrow(product, all_ints);
}

Value Divide(const Call& call) {
  const Value dividend = call[0];
  const Value divisor = call[1];
  if (dividend.is_nullish() || divisor.is_nullish()) return Value::Null();
  if (!dividend.is_number()) call.Refuse(Code::kTypeMismatch, "numbers", dividend);
  if (!divisor.is_number()) call.Refuse(Code::kTypeMismatch, "numbers", divisor);
  if (!divisor.IsTrue()) Fail(Code::kBadValue, "cannot $divide by zero");
  return DivideNumbers(dividend, divisor, call.arena());
}

Value Mod(const Call& call) {
  const Value dividend = call[0];
  const Value divisor = call[1];
  if (dividend.is_nullish() || divisor.is_nullish()) return Value::Null();
  const Type type =
      bson::WiderType(call.AsNumber(dividend, 16611).type(), call.AsNumber(divisor, 16611).type());
  if (!divisor.IsTrue()) {
    Fail(Location(type == Type::kDecimal ? 5733415 : 16610), "cannot $mod by zero");
  }
  if (type == Type::kDecimal) return call.arena().Keep(dividend.ToDecimal() % divisor.ToDecimal());
  if (type == Type::kDouble) return std::fmod(dividend.ToDouble(), divisor.ToDouble());
  // The least long divided by -1 would trap.
  const std::int64_t rest = divisor.integer() == -1 ? 0 : dividend.integer() % divisor.integer();
  return Narrow(rest, type == Type::kInt32);
}

Value Abs(const Call& call) {
  const Value number = call[0];
  if (number.is_nullish()) return Value::Null();
  if (IsDecimal(call.AsNumber(number, 28765))) return call.arena().Keep(number.decimal().Abs());
  if (!number.is_integer()) return std::abs(number.real());
  call.Require(number.integer() != INT64_MIN, 28680, "a long that can be negated", number);
  return Narrow(std::abs(number.integer()), number.type() == Type::kInt32);
}

/// $ceil and $floor.
template <Rounding kRounding>
Value ToWhole(const Call& call) {
  const Value number = call[0];
  if (number.is_nullish()) return Value::Null();
  if (call.AsNumber(number, 28765).is_integer()) return number;
  if (IsDecimal(number)) return call.arena().Keep(number.decimal().Quantize(0, kRounding));
  return kRounding == Rounding::kUp ? std::ceil(number.real()) : std::floor(number.real());
}

/// $round and $trunc. They work in decimal, on the exact value of a double, so 2.675 rounds down.
template <Rounding kRounding>
Value ToPlaces(const Call& call) {
  constexpr int kMinPlaces = -20;
  constexpr int kMaxPlaces = 100;
  const Value number = call[0];
  if (number.is_nullish()) return Value::Null();
  call.AsNumber(number, 51081);
  const Value written_places = call.size() > 1 ? call[1] : 0;
  if (written_places.is_nullish()) return Value::Null();
  call.Require(IsDecimal(call.AsNumber(written_places, 16004)) || TruncateToInt64(written_places),
               31109, "places that a long can hold", written_places);
  const int places = call.AsInt32(written_places, 51082);
  call.Require(places >= kMinPlaces && places <= kMaxPlaces, 51083, "from -20 to 100 places",
               places);

  if (!IsFinite(number) || (number.is_integer() && places >= 0)) return number;
  const bool is_double = number.type() == Type::kDouble;
  const Decimal exact = is_double ? Decimal::FromDouble(number.real()) : number.ToDecimal();
  Decimal rounded = exact.Quantize(-places, kRounding);
  if (rounded.is_nan()) rounded = exact.Padded();  // It has no digits that far down.
  if (is_double) return rounded.ToDouble();
  if (IsDecimal(number)) return call.arena().Keep(rounded);
  const std::optional<std::int64_t> integer = rounded.ExactInteger();
  call.Require(integer.has_value(), 51080, "a result that a long can hold", number);
  return Narrow(*integer, number.type() == Type::kInt32);
}

template <class Combine, std::int64_t kIdentity>
Value Bitwise(const Call& call) {
  std::int64_t bits = kIdentity;
  bool all_ints = true;
  for (std::size_t i = 0; i < call.size(); ++i) {
    const Value operand = call[i];
    if (operand.is_nullish()) return Value::Null();
    if (!operand.is_integer()) call.Refuse(Code::kTypeMismatch, "ints or longs", operand);
    all_ints &= operand.type() == Type::kInt32;
    bits = Combine()(bits, operand.integer());
  }
  return Narrow(bits, all_ints);
}

Value BitNot(const Call& call) {
  const Value operand = call[0];
  if (operand.is_nullish()) return Value::Null();
  if (!call.AsNumber(operand, 28765).is_integer()) {
    call.Refuse(Code::kTypeMismatch, "an int or a long", operand);
  }
  return Narrow(~operand.integer(), operand.type() == Type::kInt32);
}

constexpr Operator kOperators[] = {
    {"$add", kAnyNumber, Add},
    {"$subtract", Exactly(2), Subtract},
    {"$multiply", kAnyNumber, Multiply},
    {"$divide", Exactly(2), Divide},
    {"$mod", Exactly(2), Mod},
    {"$abs", Exactly(1), Abs},
    {"$ceil", Exactly(1), ToWhole<Rounding::kUp>},
    {"$floor", Exactly(1), ToWhole<Rounding::kDown>},
    {"$round", Between(1, 2), ToPlaces<Rounding::kNearestEven>},
    {"$trunc", Between(1, 2), ToPlaces<Rounding::kTowardZero>},
    {"$bitAnd", kAnyNumber, Bitwise<std::bit_and<>, -1>},
    {"$bitOr", kAnyNumber, Bitwise<std::bit_or<>, 0>},
    {"$bitXor", kAnyNumber, Bitwise<std::bit_xor<>, 0>},
    {"$bitNot", Exactly(1), BitNot},
};

}  // namespace

OperatorTable ArithmeticOperators() { return kOperators; }

}  // namespace gemel::document
