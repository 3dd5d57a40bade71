#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "bench/targets/driver.h"

namespace gemel::bench {

class WrongAnswer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Works out from the records themselves what each operation must answer. Targets that all satisfy
/// it agree with one another, and cannot be fast by being wrong.
class Referee {
 public:
  explicit Referee(const Dataset& dataset);

  /// Throws WrongAnswer. Reads must not overlap the writes that they would see.
  void Judge(const Operation& operation, const Answer& answer);

 private:
  struct Bucket {
    std::int64_t count = 0;
    double sum = 0;
    double sum_of_magnitudes = 0;
  };

  void JudgeRecords(const Operation& operation, const std::vector<FoundRecord>& found) const;
  void JudgeBuckets(std::vector<BucketTotal> found) const;

  const Dataset& dataset_;
  std::vector<Bucket> buckets_;
  std::vector<bool> updated_;
};

}  // namespace gemel::bench
