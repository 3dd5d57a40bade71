#include "wide_column_layer/types/numbers.h"

#include <gmpxx.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

// Cassandra rounds sums and products to this many digits.
constexpr std::int64_t kMaxDigits = 10'000;
// A quotient has at least this many digits, and between this many and kMaxScale after the point.
constexpr std::int64_t kMinQuotientDigits = 32;
constexpr std::int64_t kMaxQuotientScale = 1000;
// 1e999999999 + 1 is a short request with a gigabyte of answer.
constexpr std::int64_t kMaxPowerOfTen = 1'000'000;

bool IsFloating(TypeKind kind) { return kind == kFloat || kind == kDouble; }
bool IsFixedInteger(TypeKind kind) {
  return kind == kTinyint || kind == kSmallint || kind == kInt || kind == kBigint ||
         kind == kCounter;
}

mpz_class ToBigInteger(std::string_view varint) {
  mpz_class number;
  mpz_import(number.get_mpz_t(), varint.size(), 1, 1, 1, 0, varint.data());
  if (ToInteger(varint.substr(0, 1)) < 0) number -= mpz_class(1) << (8 * varint.size());
  return number;
}

std::string ToVarint(const mpz_class& number) {
  const bool negative = number < 0;
  const mpz_class magnitude = negative ? mpz_class(~number) : number;
  const std::size_t bits = magnitude == 0 ? 0 : mpz_sizeinbase(magnitude.get_mpz_t(), 2);
  std::string varint(bits / 8 + 1, '\0');
  mpz_export(&varint[varint.size() - (bits + 7) / 8], nullptr, 1, 1, 1, 0, magnitude.get_mpz_t());
  if (negative) std::ranges::transform(varint, varint.begin(), std::bit_not());
  return varint;
}

mpz_class PowerOfTen(std::int64_t exponent) {
  if (exponent > kMaxPowerOfTen) throw FunctionFailure("the result has too many digits");
  mpz_class power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, exponent);
  return power;
}

enum class Half { kAwayFromZero, kToEven };

mpz_class DivideRounding(const mpz_class& dividend, const mpz_class& divisor, Half half) {
  const mpz_class quotient = dividend / divisor;
  const int beyond_half = cmp(abs(dividend % divisor) * 2, abs(divisor));
  const bool away =
      beyond_half > 0 || (beyond_half == 0 && (half == Half::kAwayFromZero || quotient % 2 != 0));
  return quotient + (away ? sgn(dividend) * sgn(divisor) : 0);
}

struct Decimal {
  mpz_class unscaled;
  std::int64_t scale = 0;

  static Decimal Deserialize(std::string_view bytes) {
    return {ToBigInteger(bytes.substr(sizeof(std::int32_t))), LoadBig<std::int32_t>(bytes.data())};
  }

  std::string Serialized() const {
    if (!std::in_range<std::int32_t>(scale)) throw FunctionFailure("the exponent is out of range");
    return Serialize(static_cast<std::int32_t>(scale)) + ToVarint(unscaled);
  }

  std::int64_t Digits() const { return std::ssize(mpz_class(abs(unscaled)).get_str()); }

  // The unscaled value at another scale, truncated.
  mpz_class At(std::int64_t other_scale) const {
    if (other_scale >= scale) return unscaled * PowerOfTen(other_scale - scale);
    return unscaled / PowerOfTen(scale - other_scale);
  }

  Decimal Rounded() const {
    const std::int64_t excess = Digits() - kMaxDigits;
    if (excess <= 0) return *this;
    return {DivideRounding(unscaled, PowerOfTen(excess), Half::kAwayFromZero), scale - excess};
  }

  void DropZerosDownTo(std::int64_t least_scale) {
    if (unscaled == 0 || scale <= least_scale) return;
    mpz_class rest;
    const std::int64_t zeros =
        mpz_remove(rest.get_mpz_t(), unscaled.get_mpz_t(), mpz_class(10).get_mpz_t());
    const std::int64_t new_scale = std::max(scale - zeros, least_scale);
    *this = {At(new_scale), new_scale};
  }
};

std::optional<Decimal> ParseDecimal(std::string_view text) {
  const std::size_t exponent_at = text.find_first_of("eE");
  const auto exponent = exponent_at == std::string_view::npos
                            ? 0
                            : ParseNumber<std::int32_t>(text.substr(exponent_at + 1));
  std::string digits(text.substr(0, exponent_at));
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.erase(0, 1);
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!exponent || digits.empty() || !std::ranges::all_of(digits, IsDigit)) return std::nullopt;

  Decimal decimal{mpz_class(digits, 10), static_cast<std::int64_t>(digits.size() - point)};
  decimal.scale -= *exponent;
  if (negative) decimal.unscaled = -decimal.unscaled;
  if (!std::in_range<std::int32_t>(decimal.scale)) return std::nullopt;
  return decimal;
}

// Writes `digits` with the point after the first `whole` of them, which may be none or fewer.
std::string PlacePoint(const std::string& digits, std::int64_t whole) {
  if (whole <= 0) return "0." + std::string(-whole, '0') + digits;
  if (whole >= std::ssize(digits)) return digits + std::string(whole - digits.size(), '0');
  return digits.substr(0, whole) + '.' + digits.substr(whole);
}

std::string FormatDecimal(const Decimal& decimal) {
  constexpr int kLeastPlainExponent = -6;
  const std::string digits = mpz_class(abs(decimal.unscaled)).get_str();
  const std::int64_t exponent = std::ssize(digits) - 1 - decimal.scale;
  const std::string sign = decimal.unscaled < 0 ? "-" : "";
  if (decimal.scale >= 0 && exponent >= kLeastPlainExponent) {
    return sign + PlacePoint(digits, exponent + 1);
  }
  return fmt::format("{}{}E{:+}", sign, PlacePoint(digits, 1), exponent);
}

// The digits that Java 17 prints. They are the fewest that tell the number from its neighbours,
// except for a large whole number, which loses only the digits that lie wholly below its last bit.
template <class T>
Decimal DigitsOf(T magnitude) {
  constexpr int kBits = std::numeric_limits<T>::digits;
  if (magnitude >= std::ldexp(T{1}, kBits) && magnitude < std::ldexp(T{1}, 63)) {
    const int unknown_bits = std::max(std::ilogb(magnitude) - kBits - 1, 0);
    const auto dropped = static_cast<std::int64_t>(unknown_bits * std::log10(2.0));
    const mpz_class whole(static_cast<double>(magnitude));
    Decimal digits{DivideRounding(whole, PowerOfTen(dropped), Half::kAwayFromZero), -dropped};
    digits.DropZerosDownTo(std::numeric_limits<std::int32_t>::min());
    return digits;
  }
  std::array<char, 32> buffer{};
  std::to_chars(buffer.begin(), buffer.end(), magnitude, std::chars_format::scientific);
  return *ParseDecimal(buffer.data());
}

template <class T>
std::string FormatFloating(T number) {
  constexpr int kLeastPlainExponent = -3;
  constexpr int kMostPlainExponent = 6;
  if (std::isnan(number)) return "NaN";
  const std::string sign = std::signbit(number) ? "-" : "";
  if (std::isinf(number)) return sign + "Infinity";

  const Decimal shortest = DigitsOf(std::abs(number));
  const std::string digits = shortest.unscaled.get_str();
  const std::int64_t exponent = std::ssize(digits) - 1 - shortest.scale;
  const bool plain = exponent >= kLeastPlainExponent && exponent <= kMostPlainExponent;
  std::string text = sign + PlacePoint(digits, plain ? exponent + 1 : 1);
  if (text.find('.') == std::string::npos) text += ".0";
  return plain ? text : fmt::format("{}E{}", text, exponent);
}

// Unlike from_chars, Java rounds what is out of range to zero or infinity.
template <class T>
std::optional<T> ParseFloating(std::string_view text) {
  if (const auto number = ParseNumber<T>(text)) return number;
  const auto decimal = ParseDecimal(text);
  if (!decimal) return std::nullopt;
  const T magnitude = decimal->Digits() > decimal->scale ? std::numeric_limits<T>::infinity() : 0;
  return text.starts_with('-') ? -magnitude : magnitude;
}

template <class T>
T ToFloating(TypedNumber number) {
  if (number.kind == kFloat) return LoadBig<float>(number.bytes.data());
  if (number.kind == kDouble) return static_cast<T>(LoadBig<double>(number.bytes.data()));
  if (IsFixedInteger(number.kind)) return static_cast<T>(ToInteger(number.bytes));
  if (const auto parsed = ParseFloating<T>(FormatNumeric(number))) return *parsed;
  // Once the point has been moved, its exponent is too large even to be parsed.
  const int sign = sgn(Decimal::Deserialize(number.bytes).unscaled);
  return sign == 0 ? 0 : sign * std::numeric_limits<T>::infinity();
}

Decimal ToDecimal(TypedNumber number) {
  if (number.kind == kDecimal) return Decimal::Deserialize(number.bytes);
  if (!IsFloating(number.kind)) return {ToBigInteger(number.bytes)};
  const auto decimal = ParseDecimal(FormatFloating(ToFloating<double>(number)));
  if (!decimal) throw FunctionFailure("NaN and infinity are not decimals");
  return *decimal;
}

// In arithmetic, an integer of a fixed size becomes a decimal by way of a double: 6 is 6.0.
Decimal ToOperand(TypedNumber number) {
  if (!IsFixedInteger(number.kind)) return ToDecimal(number);
  return ToDecimal({kDouble, Serialize(ToFloating<double>(number))});
}

template <class T>
T Saturate(double number) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(number)) return 0;
  if (number >= static_cast<double>(Limits::max())) return Limits::max();
  return number <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<T>(number);
}

std::int64_t ToFixedInteger(TypedNumber number, TypeKind to) {
  if (IsFixedInteger(number.kind)) return ToInteger(number.bytes);
  if (!IsFloating(number.kind)) return ToInteger(ToVarint(ToDecimal(number).At(0)));
  const auto floating = ToFloating<double>(number);
  return to == kBigint ? Saturate<std::int64_t>(floating) : Saturate<std::int32_t>(floating);
}

// Every NaN that Java writes has the same bits.
template <class T>
std::string SerializeFloating(T number) {
  return Serialize(std::isnan(number) ? std::numeric_limits<T>::quiet_NaN() : number);
}

template <class T>
T Apply(char operation, const T& left, const T& right) {
  if (operation == '+') return left + right;
  if (operation == '-') return left - right;
  if (operation == '*') return left * right;
  if constexpr (std::is_floating_point_v<T>) {
    return operation == '/' ? left / right : std::fmod(left, right);
  } else {
    if (right == 0) throw FunctionFailure("/ by zero");
    return operation == '/' ? T(left / right) : T(left % right);
  }
}

Decimal Divide(const Decimal& left, const Decimal& right) {
  if (right.unscaled == 0) throw FunctionFailure("/ by zero");
  const std::int64_t first_digit = (left.Digits() - left.scale) - (right.Digits() - right.scale);
  const std::int64_t scale = std::min(
      std::max({kMinQuotientDigits - first_digit, left.scale, right.scale, kMinQuotientDigits}),
      kMaxQuotientScale);
  const std::int64_t shift = std::max<std::int64_t>(left.scale - right.scale - scale, 0);
  Decimal quotient{DivideRounding(left.At(scale + right.scale + shift),
                                  right.unscaled * PowerOfTen(shift), Half::kAwayFromZero),
                   scale};
  if (quotient.unscaled == 0) return {};
  quotient.DropZerosDownTo(std::numeric_limits<std::int32_t>::min());
  return quotient;
}

Decimal ApplyToDecimals(char operation, const Decimal& left, const Decimal& right) {
  if (operation == '/') return Divide(left, right);
  if (operation == '*') {
    return Decimal{left.unscaled * right.unscaled, left.scale + right.scale}.Rounded();
  }
  const std::int64_t scale = std::max(left.scale, right.scale);
  Decimal result{Apply(operation, left.At(scale), right.At(scale)), scale};
  if (operation != '%') return result.Rounded();

  // Java takes away a whole quotient, whose scale it brings as near as it can to the dividend's
  // less the divisor's. The remainder has the scale that follows from that.
  Decimal quotient{left.At(scale) / right.At(scale)};
  quotient.DropZerosDownTo(left.scale - right.scale);
  const std::int64_t kept =
      quotient.unscaled == 0 ? left.scale : std::max(left.scale, quotient.scale + right.scale);
  return {result.At(kept), kept};
}

}  // namespace

bool IsNumeric(TypeKind kind) {
  return IsFixedInteger(kind) || IsFloating(kind) || kind == kVarint || kind == kDecimal;
}

TypeKind CommonNumericKind(TypeKind a, TypeKind b) {
  const auto is_fractional = [](TypeKind kind) { return IsFloating(kind) || kind == kDecimal; };
  const bool fractional = is_fractional(a) || is_fractional(b);
  if (InfoOf(a).size == 0 || InfoOf(b).size == 0) return fractional ? kDecimal : kVarint;
  const TypeKind wider = InfoOf(a).size >= InfoOf(b).size ? a : b;
  if (fractional) return InfoOf(wider).size == sizeof(double) ? kDouble : kFloat;
  return wider == kCounter ? kBigint : wider;
}

std::string ConvertNumber(TypedNumber number, TypeKind to) {
  switch (to) {
    case kFloat:
      return SerializeFloating(ToFloating<float>(number));
    case kDouble:
      return SerializeFloating(ToFloating<double>(number));
    case kDecimal:
      return ToDecimal(number).Serialized();
    case kVarint:
      return ToVarint(ToDecimal(number).At(0));
    default:
      return FromInteger(to, ToFixedInteger(number, to));
  }
}

std::string Calculate(char operation, TypedNumber left, TypedNumber right) {
  switch (const TypeKind kind = CommonNumericKind(left.kind, right.kind)) {
    case kFloat:
      return SerializeFloating(Apply(operation, ToFloating<float>(left), ToFloating<float>(right)));
    case kDouble:
      return SerializeFloating(
          Apply(operation, ToFloating<double>(left), ToFloating<double>(right)));
    case kDecimal:
      return ApplyToDecimals(operation, ToOperand(left), ToOperand(right)).Serialized();
    case kVarint:
      return ToVarint(Apply(operation, ToBigInteger(left.bytes), ToBigInteger(right.bytes)));
    default:
      // Nothing overflows in 128 bits, and dropping the high ones is wrapping around.
      const auto wide = Apply<__int128_t>(operation, ToInteger(left.bytes), ToInteger(right.bytes));
      return FromInteger(kind, static_cast<std::int64_t>(wide));
  }
}

std::string Negate(TypedNumber number) {
  if (number.kind != kDecimal) return Calculate('*', number, {kTinyint, "\xff"});
  const Decimal decimal = ToDecimal(number);
  return Decimal{-decimal.unscaled, decimal.scale}.Serialized();
}

std::string RoundNumber(TypedNumber number) {
  if (IsFloating(number.kind)) {
    // Java rounds a half upwards, to an integer of the same size.
    const auto exact = ToFloating<double>(number);
    const double rounded = std::floor(exact) + (exact - std::floor(exact) >= 0.5 ? 1 : 0);
    const TypeKind integer = number.kind == kFloat ? kInt : kBigint;
    return ConvertNumber({integer, ConvertNumber({kDouble, Serialize(rounded)}, integer)},
                         number.kind);
  }
  if (number.kind != kDecimal) return std::string(number.bytes);
  const Decimal decimal = ToDecimal(number);
  const std::int64_t places = std::max<std::int64_t>(decimal.scale, 0);
  return Decimal{DivideRounding(decimal.At(places), PowerOfTen(places), Half::kAwayFromZero)}
      .Serialized();
}

std::string DivideKeepingScale(std::string_view decimal, std::int64_t divisor) {
  const auto [unscaled, scale] = Decimal::Deserialize(decimal);
  return Decimal{DivideRounding(unscaled, divisor, Half::kToEven), scale}.Serialized();
}

OwnedValue ParseNumeric(TypeKind kind, std::string_view text) {
  const auto serialized = [](const auto& number) {
    return number ? OwnedValue(SerializeFloating(*number)) : std::nullopt;
  };
  if (kind == kFloat) return serialized(ParseFloating<float>(text));
  if (kind == kDouble) return serialized(ParseFloating<double>(text));
  if (IsFixedInteger(kind)) {
    const auto number = ParseNumber<std::int64_t>(text);
    if (!number) return std::nullopt;
    std::string bytes = FromInteger(kind, *number);
    return ToInteger(bytes) == *number ? OwnedValue(std::move(bytes)) : std::nullopt;
  }
  const auto decimal = ParseDecimal(text);
  if (!decimal) return std::nullopt;
  if (kind == kDecimal) return decimal->Serialized();
  if (text.find_first_of(".eE") != std::string_view::npos) return std::nullopt;
  return ToVarint(decimal->unscaled);
}

std::string FormatNumeric(TypedNumber number) {
  switch (number.kind) {
    case kFloat:
      return FormatFloating(ToFloating<float>(number));
    case kDouble:
      return FormatFloating(ToFloating<double>(number));
    case kDecimal:
      return FormatDecimal(Decimal::Deserialize(number.bytes));
    default:
      return FormatVarint(number.bytes);
  }
}

std::string FormatVarint(std::string_view varint) {
  return varint.size() <= sizeof(std::int64_t) ? std::to_string(ToInteger(varint))
                                               : ToBigInteger(varint).get_str();
}

}  // namespace gemel::wide_column
