#include "bench/report/statistics.h"

#include <algorithm>
#include <cmath>

namespace gemel::bench {
namespace {

constexpr double kMostChanceInOneTail = 0.05;
// A normal variable strays this far from its mean one time in twenty.
constexpr double kNotableDeviations = 1.96;
constexpr double kLeastNotableChange = 0.02;

/// Each value is below the true median as a coin is heads. So with k left out at each end, the
/// interval misses it on one side as often as k or fewer heads come up.
std::size_t ValuesToLeaveOut(std::size_t count) {
  double chance_of_exactly = std::pow(0.5, count);
  double chance_of_at_most = chance_of_exactly;
  for (std::size_t heads = 1;; ++heads) {
    chance_of_exactly *= static_cast<double>(count + 1 - heads) / static_cast<double>(heads);
    chance_of_at_most += chance_of_exactly;
    if (chance_of_at_most > kMostChanceInOneTail) return heads - 1;
  }
}

}  // namespace

double Summary::Margin() const {
  return median == 0 ? 0 : std::max(high - median, median - low) / std::abs(median);
}

Summary Summarize(std::vector<double> rounds) {
  std::ranges::sort(rounds);
  const std::size_t count = rounds.size();
  const std::size_t left_out = ValuesToLeaveOut(count);
  return {.median = (rounds[(count - 1) / 2] + rounds[count / 2]) / 2,
          .low = rounds[left_out],
          .high = rounds[count - 1 - left_out]};
}

Verdict JudgeDifference(const std::vector<double>& a, const std::vector<double>& b) {
  // If both come from one source, either wins about half of all pairs.
  const auto pairs = static_cast<double>(a.size() * b.size());
  const double deviation = std::sqrt(pairs * static_cast<double>(a.size() + b.size() + 1) / 12);
  const auto is_notable = [&](double wins) {
    return std::abs(wins - pairs / 2) - 0.5 > kNotableDeviations * deviation;
  };
  if (!is_notable(pairs)) return Verdict::kTooFewRounds;

  double wins = 0;
  for (const double x : a) {
    for (const double y : b) wins += x == y ? 0.5 : static_cast<double>(x > y);
  }
  const double before = Summarize(a).median;
  const bool is_large = std::abs(Summarize(b).median - before) > kLeastNotableChange * before;
  return is_notable(wins) && is_large ? Verdict::kBeyondNoise : Verdict::kWithinNoise;
}

}  // namespace gemel::bench
