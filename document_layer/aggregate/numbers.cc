#include "document_layer/aggregate/numbers.h"

#include <cmath>
#include <limits>

#include "document_layer/bson/arithmetic.h"

namespace gemel::document {

using bson::Decimal;
using bson::Type;
using bson::Value;

Value AddNumbers(Value left, Value right, bson::Arena& arena) {
  const std::optional<Value> sum = bson::Add(left, right, arena);
  return sum ? *sum : left.ToDouble() + right.ToDouble();
}

Value SubtractNumbers(Value left, Value right, bson::Arena& arena) {
  const std::optional<Value> difference = bson::Subtract(left, right, arena);
  return difference ? *difference : left.ToDouble() - right.ToDouble();
}

Value MultiplyNumbers(Value left, Value right, bson::Arena& arena) {
  const std::optional<Value> product = bson::Multiply(left, right, arena);
  return product ? *product : left.ToDouble() * right.ToDouble();
}

Value DivideNumbers(Value left, Value right, bson::Arena& arena) {
  if (IsDecimal(left) || IsDecimal(right)) return arena.Keep(left.ToDecimal() / right.ToDecimal());
  return left.ToDouble() / right.ToDouble();
}

bool IsFinite(Value number) {
  if (!IsDecimal(number)) return std::isfinite(number.ToDouble());
  return !number.decimal().is_nan() && !number.decimal().is_infinite();
}

std::optional<std::int64_t> TruncateToInt64(Value number) {
  if (number.is_integer()) return number.integer();
  if (!IsDecimal(number)) return Value(std::trunc(number.real())).ExactInteger();
  return number.decimal().RoundToInteger(bson::Rounding::kTowardZero).ExactInteger();
}

void Sum::DoubleDouble::Add(double number) {
  // Dekker's and then Knuth's way to find what an addition rounds away.
  const double carried = number + error;
  error -= carried - number;
  const double total = rounded + carried;
  const double from_rounded = total - carried;
  if (std::isfinite(total)) error += (rounded - from_rounded) + (carried - (total - from_rounded));
  rounded = total;
}

void Sum::DoubleDouble::AddInteger(__int128_t integer) {
  const auto leading = static_cast<double>(integer);
  Add(leading);
  const __int128_t rest = integer - static_cast<__int128_t>(leading);
  if (rest != 0) Add(static_cast<double>(rest));
}

void Sum::Change(Value value, int sign) {
  if (value.type() == Type::kDouble && double_count_ > 0 && std::isfinite(value.real())) {
    count_ += sign;
    double_count_ += sign;
    return doubles_.Add(value.real() * sign);
  }
  if (!value.is_number()) return;
  if (value.type() == Type::kDouble && double_count_ == 0) {
    doubles_ = {};
    doubles_.AddInteger(integers_);
  }
  count_ += sign;
  if (value.type() == Type::kInt64) long_count_ += sign;
  if (value.type() == Type::kDouble) double_count_ += sign;
  if (value.type() == Type::kDecimal) decimal_count_ += sign;

  if (value.is_integer()) {
    integers_ += __int128_t{value.integer()} * sign;
    if (double_count_ > 0) doubles_.AddInteger(__int128_t{value.integer()} * sign);
  } else if (!IsFinite(value)) {
    if (value.IsNan() || value.ToDouble() > 0) infinity_count_ += sign;
    if (value.IsNan() || value.ToDouble() < 0) negative_infinity_count_ += sign;
  } else if (IsDecimal(value)) {
    decimals_ = decimals_.value_or(Decimal()) + value.decimal() * Decimal(sign);
    if (decimal_count_ == 0) decimals_.reset();
  } else {
    doubles_.Add(value.real() * sign);
  }
}

std::optional<double> Sum::NonFiniteTotal() const {
  using Limits = std::numeric_limits<double>;
  if (infinity_count_ > 0 && negative_infinity_count_ > 0) return Limits::quiet_NaN();
  if (infinity_count_ > 0) return Limits::infinity();
  if (negative_infinity_count_ > 0) return -Limits::infinity();
  return std::nullopt;
}

Sum::DoubleDouble Sum::BinaryTotal() const {
  if (const std::optional<double> total = NonFiniteTotal()) return {*total};
  if (double_count_ > 0) return doubles_;
  DoubleDouble total;
  total.AddInteger(integers_);
  return total;
}

Decimal Sum::DecimalTotal() const {
  const DoubleDouble binary = BinaryTotal();
  return decimals_.value_or(Decimal()) +
         (Decimal::FromDouble(binary.rounded) + Decimal::FromDouble(binary.error));
}

Value Sum::Total(bson::Arena& arena) const {
  if (decimal_count_ > 0) return arena.Keep(DecimalTotal());
  const auto exact = static_cast<std::int64_t>(integers_);
  if (double_count_ > 0 || exact != integers_) return BinaryTotal().rounded;
  return long_count_ > 0 ? Value(exact) : Value::Integer(exact);
}

Value Sum::Mean(bson::Arena& arena) const {
  return count_ == 0 ? Value::Null() : DivideNumbers(Total(arena), count_, arena);
}

}  // namespace gemel::document
