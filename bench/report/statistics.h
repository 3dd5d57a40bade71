// What a few noisy rounds do and do not show.
//
// Timings are not bell-shaped: now and then a round is far slower, and none is ever far faster. So
// all here goes by the order of the values alone, and one wild round cannot carry a result.
#pragma once

#include <vector>

namespace gemel::bench {

struct Summary {
  double median = 0;
  /// From five rounds on, the true median lies between these nine times in ten or more. With fewer
  /// they are only the range.
  double low = 0;
  double high = 0;

  /// The farther of the two, as a share of the median.
  double Margin() const;
};

/// There must be at least one value.
Summary Summarize(std::vector<double> rounds);

enum class Verdict { kTooFewRounds, kWithinNoise, kBeyondNoise };

/// Beyond noise if chance would sort two samples this far apart less than one time in twenty (the
/// Mann-Whitney test), and their medians differ by 2% or more. That takes four rounds of each.
Verdict JudgeDifference(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace gemel::bench
