#include "document_layer/bson/decimal.h"

// clang-format off: the configuration must come first.
#include <bid_conf.h>
#include <bid_functions.h>
// clang-format on
#include <bson/bson.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace gemel::document::bson {
namespace {

constexpr int kExponentBias = 6176;
constexpr int kExponentShift = 49;  // Within the high word.
constexpr std::uint64_t kExponentMask = 0x3fff;
constexpr int kTrustedDoubleDigits = 15;

BID_UINT128 ToBid(const Decimal& number) { return std::bit_cast<BID_UINT128>(number); }
Decimal FromBid(BID_UINT128 number) { return std::bit_cast<Decimal>(number); }
_IDEC_round Mode(Rounding rounding) { return static_cast<_IDEC_round>(rounding); }

/// Calls the library, which reports overflow and the like in flags that the result makes needless.
template <class Function, class... Arguments>
auto Call(Function function, Arguments... arguments) {
  _IDEC_flags ignored = 0;
  return function(arguments..., &ignored);
}

template <class Function>
Decimal Combine(Function function, const Decimal& left, const Decimal& right) {
  return FromBid(Call(function, ToBid(left), ToBid(right), Mode(Rounding::kNearestEven)));
}

}  // namespace

Decimal::Decimal(std::int64_t integer)
    : words_(std::bit_cast<decltype(words_)>(bid128_from_int64(integer))) {}

Decimal Decimal::FromBytes(std::string_view payload) {
  BID_UINT128 number;
  std::memcpy(&number, payload.data(), sizeof number);
  return FromBid(number);
}

Decimal Decimal::FromDouble(double number) {
  return FromBid(Call(binary64_to_bid128, number, Mode(Rounding::kNearestEven)));
}

Decimal Decimal::FromDoubleTo15Digits(double number) {
  const Decimal precise = FromDouble(number);
  if (!std::isfinite(number) || number == 0) return precise;
  const auto leading_exponent = [](const Decimal& of) { return Call(bid128_ilogb, ToBid(of)); };
  const int exponent = leading_exponent(precise) - (kTrustedDoubleDigits - 1);
  const Decimal rounded = precise.Quantize(exponent);
  const bool gained_digit = leading_exponent(rounded) != leading_exponent(precise);
  return gained_digit ? precise.Quantize(exponent + 1) : rounded;
}

std::optional<Decimal> Decimal::Parse(std::string_view text) {
  bson_decimal128_t number;
  if (text.find('\0') != std::string_view::npos ||
      !bson_decimal128_from_string(std::string(text).c_str(), &number)) {
    return std::nullopt;
  }
  return std::bit_cast<Decimal>(number);
}

std::optional<Decimal> Decimal::ParseRounding(std::string_view text) {
  if (const std::optional<Decimal> exact = Parse(text)) return exact;
  if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return std::nullopt;
  _IDEC_flags trouble = 0;
  const Decimal number =
      FromBid(bid128_from_string(std::string(text).data(), Mode(Rounding::kTowardZero), &trouble));
  const bool fits = (trouble & (BID_OVERFLOW_EXCEPTION | BID_UNDERFLOW_EXCEPTION)) == 0;
  return fits && !number.is_nan() ? std::optional(number) : std::nullopt;
}

bool Decimal::is_nan() const { return bid128_isNaN(ToBid(*this)) != 0; }
bool Decimal::is_infinite() const { return bid128_isInf(ToBid(*this)) != 0; }
bool Decimal::is_zero() const { return bid128_isZero(ToBid(*this)) != 0; }
bool Decimal::is_negative() const { return bid128_isSigned(ToBid(*this)) != 0; }

Decimal::Parts Decimal::parts() const {
  const std::uint64_t high = words_[1] & ((std::uint64_t{1} << kExponentShift) - 1);
  const auto exponent = static_cast<int>(words_[1] >> kExponentShift & kExponentMask);
  // Coefficients past 34 digits are not canonical, and count as zero.
  return {is_zero() ? 0 : __uint128_t{high} << 64 | words_[0], exponent - kExponentBias};
}

double Decimal::ToDouble(Rounding rounding) const {
  return Call(bid128_to_binary64, ToBid(*this), Mode(rounding));
}

std::optional<std::int64_t> Decimal::ExactInteger() const {
  _IDEC_flags trouble = 0;
  const std::int64_t integer = bid128_to_int64_xint(ToBid(*this), &trouble);
  return trouble == 0 ? std::optional(integer) : std::nullopt;
}

std::string Decimal::ToString() const {
  const auto number = std::bit_cast<bson_decimal128_t>(*this);
  std::array<char, BSON_DECIMAL128_STRING> text{};
  bson_decimal128_to_string(&number, text.data());
  return text.data();
}

Decimal Decimal::RoundToInteger(Rounding rounding) const {
  return FromBid(Call(bid128_round_integral_exact, ToBid(*this), Mode(rounding)));
}

Decimal Decimal::Quantize(int exponent, Rounding rounding) const {
  const BID_UINT128 unit = Call(bid128_scalbn, ToBid(Decimal(1)), exponent, Mode(rounding));
  return FromBid(Call(bid128_quantize, ToBid(*this), unit, Mode(rounding)));
}

Decimal Decimal::Apply(Function function) const {
  // In the order of the enumeration.
  static constexpr std::array kFunctions = {
      bid128_sqrt, bid128_exp,  bid128_log,   bid128_log2,  bid128_log10, bid128_sin,
      bid128_cos,  bid128_tan,  bid128_asin,  bid128_acos,  bid128_atan,  bid128_sinh,
      bid128_cosh, bid128_tanh, bid128_asinh, bid128_acosh, bid128_atanh};
  return FromBid(
      Call(kFunctions[static_cast<int>(function)], ToBid(*this), Mode(Rounding::kNearestEven)));
}

Decimal Decimal::Abs() const { return FromBid(bid128_abs(ToBid(*this))); }
// No bits at all are the zero with the least exponent.
Decimal Decimal::Padded() const { return *this + FromBid({}); }

Decimal Decimal::Atan2(const Decimal& x) const { return Combine(bid128_atan2, *this, x); }

Decimal Decimal::Power(const Decimal& exponent) const {
  const auto of_exponent = [&](auto function) {
    return FromBid(Call(function, ToBid(exponent), Mode(Rounding::kNearestEven)));
  };
  const Decimal power = std::is_eq(*this <=> Decimal(10))  ? of_exponent(bid128_exp10)
                        : std::is_eq(*this <=> Decimal(2)) ? of_exponent(bid128_exp2)
                                                           : Combine(bid128_pow, *this, exponent);
  return power.Padded();
}

Decimal Decimal::operator+(const Decimal& other) const { return Combine(bid128_add, *this, other); }
Decimal Decimal::operator-(const Decimal& other) const { return Combine(bid128_sub, *this, other); }
Decimal Decimal::operator*(const Decimal& other) const { return Combine(bid128_mul, *this, other); }
Decimal Decimal::operator/(const Decimal& other) const { return Combine(bid128_div, *this, other); }

Decimal Decimal::operator%(const Decimal& other) const {
  return FromBid(Call(bid128_fmod, ToBid(*this), ToBid(other)));
}

std::partial_ordering Decimal::operator<=>(const Decimal& other) const {
  if (is_nan() || other.is_nan()) return std::partial_ordering::unordered;
  return Call(bid128_quiet_greater, ToBid(*this), ToBid(other)) <=>
         Call(bid128_quiet_less, ToBid(*this), ToBid(other));
}

}  // namespace gemel::document::bson
