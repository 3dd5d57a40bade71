// Which records a workload asks for. The skewed distributions are those of YCSB (Cooper et al.,
// "Benchmarking Cloud Serving Systems with YCSB", 2010).
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/random.h"

namespace gemel::bench {

enum class Keys {
  kUniform,
  /// A few are very popular, and those are scattered.
  kZipfian,
  /// The newer, the more popular.
  kLatest,
  /// Four in five requests go to the oldest fifth.
  kHotspot,
  kSequential,
};

inline constexpr std::array<std::string_view, 5> kKeysNames{"uniform", "zipfian", "latest",
                                                            "hotspot", "sequential"};

/// Draws ranks from 0, each in proportion to 1 / (rank + 1)^0.99, in constant time (Gray et al.,
/// "Quickly Generating Billion-Record Synthetic Databases", 1994).
class Zipfian {
 public:
  explicit Zipfian(std::int64_t ranks);
  std::int64_t Draw(Random& random) const;

 private:
  std::int64_t ranks_;
  double total_weight_;
  double weight_of_first_two_;
  double tail_scale_;
};

class KeyChooser {
 public:
  /// Popularity is dealt among this many, so that it does not shift as records are added.
  KeyChooser(Keys keys, std::int64_t records_at_start);

  /// A position among the records that there are now, where 0 is the oldest. There must be one.
  std::int64_t Choose(std::int64_t records, Random& random);

 private:
  Keys keys_;
  std::uint64_t records_at_start_;
  Zipfian zipfian_;
  std::int64_t chosen_ = 0;
};

/// A step such that its multiples, modulo `count`, visit every position once and far apart.
std::int64_t ScatteringStep(std::int64_t count);

}  // namespace gemel::bench
