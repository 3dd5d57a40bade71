#include "bench/records/keys.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace gemel::bench {
namespace {

constexpr double kSkew = 0.99;
// YCSB draws among this many ranks and folds them onto the records. So the most popular record gets
// about 4% of the requests at any size.
constexpr std::int64_t kScatteredRanks = 10'000'000'000;
constexpr std::int64_t kHotOneIn = 5;

/// The sum of the weights of so many ranks. Past the first few, an integral is as good.
double TotalWeight(std::int64_t ranks) {
  constexpr std::int64_t kSummedRanks = 1000;
  const std::int64_t summed = std::min(ranks, kSummedRanks);
  double total = 0;
  for (std::int64_t rank = 1; rank <= summed; ++rank) total += std::pow(rank, -kSkew);
  const auto integral = [](double rank) { return std::pow(rank + 0.5, 1 - kSkew) / (1 - kSkew); };
  return total + integral(ranks) - integral(summed);
}

}  // namespace

Zipfian::Zipfian(std::int64_t ranks)
    : ranks_(ranks),
      total_weight_(TotalWeight(ranks)),
      weight_of_first_two_(TotalWeight(2)),
      tail_scale_((1 - std::pow(2.0 / ranks, 1 - kSkew)) /
                  (1 - weight_of_first_two_ / total_weight_)) {}

std::int64_t Zipfian::Draw(Random& random) const {
  const double share = random.Fraction();
  if (share * total_weight_ < 1) return 0;
  if (share * total_weight_ < weight_of_first_two_) return 1;
  const double rank = ranks_ * std::pow(1 - tail_scale_ * (1 - share), 1 / (1 - kSkew));
  return std::min(static_cast<std::int64_t>(rank), ranks_ - 1);
}

KeyChooser::KeyChooser(Keys keys, std::int64_t records_at_start)
    : keys_(keys),
      records_at_start_(std::max<std::int64_t>(records_at_start, 1)),
      zipfian_(keys == Keys::kZipfian ? kScatteredRanks : records_at_start_) {}

std::int64_t KeyChooser::Choose(std::int64_t records, Random& random) {
  switch (keys_) {
    case Keys::kZipfian: {
      const std::int64_t rank = zipfian_.Draw(random);
      return XXH3_64bits(&rank, sizeof rank) % records_at_start_ % records;
    }
    case Keys::kLatest:
      return records - 1 - zipfian_.Draw(random) % records;
    case Keys::kHotspot: {
      const std::int64_t hot = records / kHotOneIn;
      const bool is_cold = hot == 0 || random.OneIn(kHotOneIn);
      return is_cold ? hot + random.Below(records - hot) : random.Below(hot);
    }
    case Keys::kSequential:
      return chosen_++ % records;
    case Keys::kUniform:
      break;
  }
  return random.Below(records);
}

std::int64_t ScatteringStep(std::int64_t count) {
  // Multiples of the golden ratio fill a circle most evenly.
  auto step = static_cast<std::int64_t>(count / std::numbers::phi);
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

}  // namespace gemel::bench
