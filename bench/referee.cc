#include "bench/referee.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace gemel::bench {
namespace {

// Servers add floating-point numbers in their own order and precision.
constexpr double kSumTolerance = 1e-12;

}  // namespace

Referee::Referee(const Dataset& dataset)
    : dataset_(dataset),
      buckets_((dataset.size() + kBucketSize - 1) / kBucketSize),
      updated_(dataset.size()) {
  for (RecordId id = 0; id < dataset.size(); ++id) {
    Bucket& bucket = buckets_[id / kBucketSize];
    const double summand = dataset.Summand(id);
    ++bucket.count;
    bucket.sum += summand;
    bucket.sum_of_magnitudes += std::abs(summand);
  }
}

void Referee::Judge(const Operation& operation, const Answer& answer) {
  switch (operation.kind) {
    case Operation::Kind::kInsert:
    case Operation::Kind::kUpdate:
      updated_[operation.id] = operation.kind == Operation::Kind::kUpdate;
      return;
    case Operation::Kind::kRead:
    case Operation::Kind::kScan:
    case Operation::Kind::kAudit:
      return JudgeRecords(operation, answer.records);
    case Operation::Kind::kAggregate:
      return JudgeBuckets(answer.buckets);
  }
}

void Referee::JudgeRecords(const Operation& operation,
                           const std::vector<FoundRecord>& found) const {
  if (std::ssize(found) != operation.count) {
    throw WrongAnswer(fmt::format("asked for {} records from number {} on, and got {}",
                                  operation.count, operation.id, found.size()));
  }
  const bool audits = operation.kind == Operation::Kind::kAudit;
  for (RecordId id = operation.id; const FoundRecord& record : found) {
    if (record.id != id) {
      throw WrongAnswer(fmt::format("record {} came in place of record {}", record.id, id));
    }
    if (record.revision != (updated_[id] ? 1 : 0) ||
        (audits && record.digest != DigestRecord(dataset_.record(id)))) {
      throw WrongAnswer(fmt::format("record {} is not as it was written", id));
    }
    ++id;
  }
}

void Referee::JudgeBuckets(std::vector<BucketTotal> found) const {
  if (found.size() != buckets_.size()) {
    throw WrongAnswer(fmt::format("got {} groups in place of {}", found.size(), buckets_.size()));
  }
  std::ranges::sort(found, {}, &BucketTotal::bucket);
  for (std::int64_t i = 0; i < std::ssize(found); ++i) {
    const Bucket& truth = buckets_[i];
    const bool is_close =
        std::abs(found[i].sum - truth.sum) <= kSumTolerance * truth.sum_of_magnitudes;
    if (found[i].bucket != i || found[i].count != truth.count || !is_close) {
      throw WrongAnswer(fmt::format("bucket {} has count {} and sum {}, and should have {} and {}",
                                    i, found[i].count, found[i].sum, truth.count, truth.sum));
    }
  }
}

}  // namespace gemel::bench
