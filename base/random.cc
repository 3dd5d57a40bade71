#include "base/random.h"

#include <unistd.h>

#include <cmath>

#include "base/bytes.h"
#include "base/check.h"

namespace gemel {

std::uint64_t Random::Below(std::uint64_t bound) {
  Check(bound > 0, "a random number's bound is positive");
  return static_cast<std::uint64_t>((static_cast<__uint128_t>(Next()) * bound) >> 64);
}

double Random::Fraction() {
  constexpr int kMantissaBits = 53;
  return std::ldexp(static_cast<double>(Next() >> (64 - kMantissaBits)), -kMantissaBits);
}

std::string Random::Bytes(std::size_t count) {
  std::string bytes;
  while (bytes.size() < count) AppendLittle(bytes, Next());
  bytes.resize(count);
  return bytes;
}

std::uint64_t SystemRandom::Next() {
  std::uint64_t bits = 0;
  Check(getentropy(&bits, sizeof bits) == 0, "the system has entropy");
  return bits;
}

}  // namespace gemel
