// Randomness is always passed in, so that a seed can replay a run. The standard library's
// distributions differ between implementations, so the few that Gemel needs are here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

namespace gemel {

/// A source of random bits, for one thread at a time.
class Random {
 public:
  virtual ~Random() = default;
  virtual std::uint64_t Next() = 0;

  /// A number in [0, bound). The bound must be positive.
  std::uint64_t Below(std::uint64_t bound);
  /// A number in [0, 1).
  double Fraction();
  bool OneIn(std::uint64_t chances) { return Below(chances) == 0; }
  std::string Bytes(std::size_t count);
};

/// The same seed gives the same numbers on every machine.
class SeededRandom final : public Random {
 public:
  explicit SeededRandom(std::uint64_t seed) : generator_(seed) {}
  std::uint64_t Next() override { return generator_(); }

 private:
  std::mt19937_64 generator_;
};

/// The system's entropy, for ids that must not repeat or be guessed.
class SystemRandom final : public Random {
 public:
  std::uint64_t Next() override;
};

}  // namespace gemel
