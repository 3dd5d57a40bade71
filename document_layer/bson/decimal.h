// IEEE 754's 128-bit decimal: 34 digits and an exponent. Intel's library does the arithmetic, as it
// does in MongoDB, and libbson the text.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gemel::document::bson {

/// Numbered as in Intel's library.
enum class Rounding { kNearestEven, kDown, kUp, kTowardZero };

class Decimal {
 public:
  static constexpr int kDigits = 34;

  /// A finite number's magnitude is coefficient * 10^exponent.
  struct Parts {
    __uint128_t coefficient;
    int exponent;
  };

  explicit Decimal(std::int64_t integer = 0);
  static Decimal FromBytes(std::string_view payload);
  static Decimal FromDouble(double number);
  /// The digits that a double can be trusted for, so that 0.1 becomes 0.100000000000000.
  static Decimal FromDoubleTo15Digits(double number);
  /// Nothing unless `text` is a number that fits without rounding.
  static std::optional<Decimal> Parse(std::string_view text);
  /// Drops any digits past the 34th. Nothing unless `text` is a number within the range.
  static std::optional<Decimal> ParseRounding(std::string_view text);

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), sizeof words_};
  }
  bool is_nan() const;
  bool is_infinite() const;
  bool is_zero() const;
  bool is_negative() const;
  Parts parts() const;

  double ToDouble(Rounding rounding = Rounding::kNearestEven) const;
  std::optional<std::int64_t> ExactInteger() const;
  std::string ToString() const;

  Decimal RoundToInteger(Rounding rounding) const;
  /// The nearest number with this exponent; NaN if that takes more than 34 digits.
  Decimal Quantize(int exponent, Rounding rounding = Rounding::kNearestEven) const;

  // clang-format off
  enum class Function {
    kSqrt, kExp, kLn, kLog2, kLog10,
    kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh,
  };
  // clang-format on
  Decimal Apply(Function function) const;
  Decimal Abs() const;
  /// The same number with all 34 digits.
  Decimal Padded() const;
  Decimal Power(const Decimal& exponent) const;
  /// The angle of the point (x, this).
  Decimal Atan2(const Decimal& x) const;

  Decimal operator+(const Decimal& other) const;
  Decimal operator-(const Decimal& other) const;
  Decimal operator*(const Decimal& other) const;
  Decimal operator/(const Decimal& other) const;
  Decimal operator%(const Decimal& other) const;
  std::partial_ordering operator<=>(const Decimal& other) const;

 private:
  std::array<std::uint64_t, 2> words_;  // The low word first.
};

}  // namespace gemel::document::bson
