// Latencies, counted in buckets that widen with their value: 64 to each doubling. So a percentile
// is within 1% of the truth, and a run of any length takes the same 30 kB.
#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace gemel::bench {

using Seconds = std::chrono::duration<double>;

class Histogram {
 public:
  void Add(std::chrono::nanoseconds latency) {
    const auto value = static_cast<std::uint64_t>(std::max<std::int64_t>(latency.count(), 0));
    const int shift = std::max(0, static_cast<int>(std::bit_width(value)) - kPreciseBits);
    const std::size_t bucket = shift * kPerDoubling + (value >> shift);
    if (bucket >= counts_.size()) counts_.resize(bucket + 1);
    ++counts_[bucket];
    ++count_;
  }

  std::int64_t count() const { return count_; }

  /// The latency that all but one in `one_in` stayed within: 100 gives p99. Nothing if there are
  /// fewer than that many, since the answer would only be the slowest under another name.
  std::optional<Seconds> AllButOneIn(std::int64_t one_in) const {
    if (count_ < one_in) return std::nullopt;
    std::size_t bucket = 0;
    for (std::int64_t wanted = count_ - count_ / one_in; wanted > counts_[bucket]; ++bucket) {
      wanted -= counts_[bucket];
    }
    const int shift = std::max(0, static_cast<int>(bucket / kPerDoubling) - 1);
    const double middle = static_cast<double>(bucket - shift * kPerDoubling) + 0.5;
    return std::chrono::duration<double, std::nano>(std::ldexp(middle, shift));
  }

 private:
  static constexpr int kPreciseBits = 7;
  static constexpr std::size_t kPerDoubling = 1 << (kPreciseBits - 1);

  std::vector<std::int64_t> counts_;
  std::int64_t count_ = 0;
};

}  // namespace gemel::bench
