// exp, log and log10. Of a decimal they have as many digits as it has, but at least 32, and are
// rounded from a result in binary that has some to spare.
#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "wide_column_layer/types/numbers.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

constexpr std::ptrdiff_t kLeastDigits = 32;
constexpr std::ptrdiff_t kMostDigits = 10'000;
// Near 1, a logarithm cancels as many digits as its argument has.
constexpr mpfr_prec_t kBitsPerDigit = 8;

class BigFloat {
 public:
  BigFloat(const std::string& text, std::ptrdiff_t digits) : digits_(digits) {
    mpfr_init2(value_, kBitsPerDigit * digits);
    mpfr_set_str(value_, text.c_str(), /*base=*/10, MPFR_RNDN);
  }
  BigFloat(const BigFloat&) = delete;
  BigFloat& operator=(const BigFloat&) = delete;
  ~BigFloat() {
    mpfr_clear(value_);
    // MPFR keeps constants for each thread, and does not free them when the thread ends.
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
  }

  void Apply(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) {
    const bool is_exact = function(value_, value_, MPFR_RNDN) == 0;
    if (mpfr_number_p(value_) == 0 || (mpfr_zero_p(value_) != 0 && !is_exact)) {
      throw FunctionFailure("the result is undefined or out of range");
    }
    is_whole_ = is_exact && mpfr_integer_p(value_) != 0;
  }

  std::string Text() const {
    char* text = nullptr;
    mpfr_asprintf(&text, is_whole_ ? "%.*Rf" : "%.*Re", is_whole_ ? 0 : int(digits_ - 1), value_);
    return std::unique_ptr<char, void (*)(char*)>(text, mpfr_free_str).get();
  }

 private:
  mpfr_t value_;
  std::ptrdiff_t digits_;
  bool is_whole_ = false;
};

std::ptrdiff_t DigitsOf(std::string_view decimal) {
  return std::ranges::count_if(FormatVarint(decimal.substr(sizeof(std::int32_t))), IsDigit);
}

}  // namespace

std::string ExpOrLog(std::string_view name, TypedNumber number) {
  if (number.kind != kDecimal && number.kind != kVarint) {
    const auto x = LoadBig<double>(ConvertNumber(number, kDouble).data());
    const double y = name == "exp" ? std::exp(x) : name == "log" ? std::log(x) : std::log10(x);
    return ConvertNumber({kDouble, Serialize(y)}, number.kind);
  }
  const std::string decimal = ConvertNumber(number, kDecimal);
  BigFloat value(FormatNumeric({kDecimal, decimal}),
                 std::clamp(DigitsOf(decimal), kLeastDigits, kMostDigits));
  value.Apply(name == "exp" ? mpfr_exp : name == "log" ? mpfr_log : mpfr_log10);
  return ConvertNumber({kDecimal, *ParseNumeric(kDecimal, value.Text())}, number.kind);
}

}  // namespace gemel::wide_column
