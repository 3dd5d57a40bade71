// Powers, logarithms and trigonometry. A decimal operand gives a decimal, and any other a double.
#include <cmath>
#include <numbers>

#include "base/random.h"
#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/operators/operator.h"
#include "document_layer/context.h"

namespace gemel::document {
namespace {

using bson::Decimal;
using bson::Value;
using Function = Decimal::Function;

/// Where a function is defined. NaN is let through everywhere.
struct Domain {
  bool (*holds)(Value number);
  std::int32_t code;
  std::string_view description;
};

bool IsPositive(Value number) { return Compare(number, 0) > 0; }

constexpr Domain kAnywhere{[](Value) { return true; }};
constexpr Domain kFinite{IsFinite, 50989, "a finite number"};
constexpr Domain kWithinOne{[](Value x) { return Compare(x, -1) >= 0 && Compare(x, 1) <= 0; },
                            50989, "a number from -1 to 1"};
constexpr Domain kFromOne{[](Value x) { return Compare(x, 1) >= 0; }, 50989, "at least 1"};
constexpr Domain kFromZero{[](Value x) { return Compare(x, 0) >= 0; }, 28714, "at least 0"};
constexpr Domain kDomainOfLn{IsPositive, 28766, "a positive number"};
constexpr Domain kDomainOfLog10{IsPositive, 28761, "a positive number"};

template <double (*kOfDouble)(double), Function kOfDecimal, const Domain& kDomain>
Value Unary(const Call& call) {
  const Value number = call[0];
  if (number.is_nullish()) return Value::Null();
  if (call.AsNumber(number, 28765).IsNan()) {
    const bool is_logarithm = kOfDecimal == Function::kLn || kOfDecimal == Function::kLog10;
    return is_logarithm ? number.ToDouble() : number;
  }
  call.Require(kDomain.holds(number), kDomain.code, kDomain.description, number);
  if (IsDecimal(number)) return call.arena().Keep(number.decimal().Apply(kOfDecimal));
  return kOfDouble(number.ToDouble());
}

Value Scale(const Call& call, double factor, std::string_view decimal_factor) {
  const Value angle = call[0];
  if (angle.is_nullish()) return Value::Null();
  if (!IsDecimal(call.AsNumber(angle, 28765))) return angle.ToDouble() * factor;
  return call.arena().Keep(angle.decimal() * *Decimal::Parse(decimal_factor));
}

constexpr double kHalfTurnDegrees = 180;

Value DegreesToRadians(const Call& call) {
  return Scale(call, std::numbers::pi / kHalfTurnDegrees, "0.01745329251994329576923690768488613");
}

Value RadiansToDegrees(const Call& call) {
  return Scale(call, kHalfTurnDegrees / std::numbers::pi, "57.29577951308232087679815481410517");
}

Value Atan2(const Call& call) {
  const Value y = call[0];
  if (y.is_nullish()) return Value::Null();
  call.AsNumber(y, 51044);
  const Value x = call[1];
  if (x.is_nullish()) return Value::Null();
  call.AsNumber(x, 51045);
  if (IsDecimal(y) || IsDecimal(x)) return call.arena().Keep(y.ToDecimal().Atan2(x.ToDecimal()));
  return std::atan2(y.ToDouble(), x.ToDouble());
}

Value Log(const Call& call) {
  const Value number = call[0];
  const Value base = call[1];
  if (number.is_nullish() || base.is_nullish()) return Value::Null();
  call.AsNumber(number, 28756);
  call.AsNumber(base, 28757);
  call.Require(IsPositive(number) || number.IsNan(), 28758, "a positive number", number);
  call.Require((IsPositive(base) && !Equal(base, 1)) || base.IsNan(), 28759,
               "a positive base other than 1", base);
  if ((!IsDecimal(number) && !IsDecimal(base)) || number.IsNan() || base.IsNan()) {
    return std::log(number.ToDouble()) / std::log(base.ToDouble());
  }
  const Decimal decimal = number.ToDecimal();
  if (Equal(base, 2)) return call.arena().Keep(decimal.Apply(Function::kLog2));
  if (Equal(base, 10)) return call.arena().Keep(decimal.Apply(Function::kLog10));
  return call.arena().Keep(decimal.Apply(Function::kLn) / base.ToDecimal().Apply(Function::kLn));
}

/// Nothing if the power is a fraction, or too large for a long.
std::optional<std::int64_t> IntegerPower(std::int64_t base, std::int64_t exponent) {
  if (base == 1 || base == -1) return exponent % 2 == 0 ? 1 : base;
  if (exponent < 0) return std::nullopt;
  std::int64_t power = 1;
  for (; exponent > 0 && power != 0; --exponent) {
    if (__builtin_mul_overflow(power, base, &power)) return std::nullopt;
  }
  return power;
}

Value Pow(const Call& call) {
  const Value base = call[0];
  const Value exponent = call[1];
  if (base.is_nullish() || exponent.is_nullish()) return Value::Null();
  call.AsNumber(base, 28762);
  call.AsNumber(exponent, 28763);
  if (base.ToDouble() == 0 && exponent.ToDouble() < 0) {
    Fail(Location(28764), "$pow cannot raise zero to a negative power");
  }
  if (IsDecimal(base) || IsDecimal(exponent)) {
    return call.arena().Keep(base.ToDecimal().Power(exponent.ToDecimal()));
  }
  if (base.is_integer() && exponent.is_integer()) {
    if (const auto power = IntegerPower(base.integer(), exponent.integer())) {
      const bool both_ints = base.type() == bson::Type::kInt32 && exponent.type() == base.type();
      return both_ints ? Value::Integer(*power) : *power;
    }
  }
  return std::pow(base.ToDouble(), exponent.ToDouble());
}

class RandomFraction final : public Expression {
 public:
  Value Evaluate(const Frame& frame) const override { return frame.context.random.Fraction(); }
};

ExpressionPtr ParseRand(const Operator& /*row*/, Value written, Context& context) {
  if (!written.is_document() && !written.is_array()) {
    Fail(Location(10065), "$rand takes an empty document");
  }
  if (!written.document().empty()) Fail(Location(3040501), "$rand takes no operands");
  context.variables.reads().chance = true;
  return std::make_unique<RandomFraction>();
}

constexpr Operator kOperators[] = {
    {"$sqrt", Exactly(1), Unary<std::sqrt, Function::kSqrt, kFromZero>},
    {"$exp", Exactly(1), Unary<std::exp, Function::kExp, kAnywhere>},
    {"$ln", Exactly(1), Unary<std::log, Function::kLn, kDomainOfLn>},
    {"$log10", Exactly(1), Unary<std::log10, Function::kLog10, kDomainOfLog10>},
    {"$log", Exactly(2), Log},
    {"$pow", Exactly(2), Pow},
    {"$sin", Exactly(1), Unary<std::sin, Function::kSin, kFinite>},
    {"$cos", Exactly(1), Unary<std::cos, Function::kCos, kFinite>},
    {"$tan", Exactly(1), Unary<std::tan, Function::kTan, kFinite>},
    {"$asin", Exactly(1), Unary<std::asin, Function::kAsin, kWithinOne>},
    {"$acos", Exactly(1), Unary<std::acos, Function::kAcos, kWithinOne>},
    {"$atan", Exactly(1), Unary<std::atan, Function::kAtan, kAnywhere>},
    {"$atan2", Exactly(2), Atan2},
    {"$sinh", Exactly(1), Unary<std::sinh, Function::kSinh, kAnywhere>},
    {"$cosh", Exactly(1), Unary<std::cosh, Function::kCosh, kAnywhere>},
    {"$tanh", Exactly(1), Unary<std::tanh, Function::kTanh, kAnywhere>},
    {"$asinh", Exactly(1), Unary<std::asinh, Function::kAsinh, kAnywhere>},
    {"$acosh", Exactly(1), Unary<std::acosh, Function::kAcosh, kFromOne>},
    {"$atanh", Exactly(1), Unary<std::atanh, Function::kAtanh, kWithinOne>},
    {"$degreesToRadians", Exactly(1), DegreesToRadians},
    {"$radiansToDegrees", Exactly(1), RadiansToDegrees},
    {.name = "$rand", .parse = ParseRand},
};

}  // namespace

OperatorTable MathOperators() { return kOperators; }

}  // namespace gemel::document
