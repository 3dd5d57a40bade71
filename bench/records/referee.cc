#include "bench/records/referee.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/harness/harness.h"

namespace gemel::bench {
namespace {

using Kind = Operation::Kind;

// Servers add floating-point numbers in their own order and precision.
constexpr double kSumTolerance = 1e-12;

struct Range {
  RecordId first;
  RecordId end;
  /// The most records that the answer may have.
  RecordId limit;
};

Range RangeOf(const Operation& read) {
  if (read.kind == Kind::kRead) return {read.id, read.id + 1, 1};
  if (read.kind != Kind::kIndexRead) return {read.id, BucketEnd(read.id), read.count};
  const RecordId first = TagOf(read.id) * kRecordsPerTag;
  return {first, first + kRecordsPerTag, kRecordsPerTag};
}

}  // namespace

void Referee::Frontier::Begin(RecordId id) {
  begun = std::max(begun, id + 1);
  finished.resize(begun);
}

void Referee::Frontier::Finish(RecordId id) {
  finished[id] = true;
  while (done < begun && finished[done]) ++done;
}

void Referee::Begin(Operation& operation, Certainties& certainties) {
  switch (operation.kind) {
    case Kind::kInsert:
      for (const RecordId id : operation.batch) inserts_.Begin(id);
      return revisions_.resize(inserts_.begun);
    case Kind::kDelete:
      return deletes_.Begin(operation.id);
    case Kind::kUpdate: {
      Revisions& revisions = revisions_[operation.id];
      operation.revision = ++revisions.newest;
      if (revisions.in_flight++ == 0) revisions.first_of_burst = revisions.newest;
      return;
    }
    case Kind::kRead:
    case Kind::kScan:
    case Kind::kAudit:
    case Kind::kIndexRead: {
      const Range range = RangeOf(operation);
      certainties.deleted = deletes_.done;
      certainties.inserted = inserts_.done;
      certainties.first = std::max(range.first, deletes_.done);
      certainties.oldest_revisions.clear();
      const RecordId end = std::min(certainties.first + range.limit, inserts_.begun);
      for (RecordId id = certainties.first; id < end; ++id) {
        certainties.oldest_revisions.push_back(revisions_[id].oldest);
      }
      return;
    }
    default:
      return;
  }
}

bool Referee::Judge(const Operation& operation, const Certainties& certainties,
                    const Answer& answer) {
  std::string staleness;
  switch (operation.kind) {
    case Kind::kInsert:
      for (const RecordId id : operation.batch) inserts_.Finish(id);
      break;
    case Kind::kDelete:
      deletes_.Finish(operation.id);
      break;
    case Kind::kUpdate: {
      Revisions& revisions = revisions_[operation.id];
      revisions.oldest = revisions.first_of_burst;
      --revisions.in_flight;
      break;
    }
    case Kind::kRead:
    case Kind::kScan:
    case Kind::kAudit:
    case Kind::kIndexRead:
      staleness = JudgeRecords(operation, certainties, answer.records);
      break;
    case Kind::kAggregate:
      staleness = JudgeBuckets(answer.buckets);
      break;
    case Kind::kCreateTable:
    case Kind::kDropTable:
      break;
  }
  if (staleness.empty()) return true;
  if (!allows_stale_reads_ || operation.kind == Kind::kAudit) throw WrongAnswer(staleness);
  return false;
}

std::string Referee::JudgeRecords(const Operation& operation, const Certainties& certainties,
                                  std::vector<FoundRecord> found) const {
  const Range range = RangeOf(operation);
  if (std::ssize(found) > range.limit) {
    throw WrongAnswer(fmt::format("asked for {} records, and got {}", range.limit, found.size()));
  }
  if (operation.kind == Kind::kIndexRead) std::ranges::sort(found, {}, &FoundRecord::id);

  std::string staleness;
  RecordId next = range.first;
  const auto pass_over = [&](RecordId up_to) {
    const RecordId missing = std::max(next, oldest());
    if (missing < std::min(up_to, certainties.inserted)) {
      staleness = fmt::format("record {} is missing", missing);
    }
  };
  for (const FoundRecord& record : found) {
    if (record.id < next || record.id >= std::min(range.end, inserts_.begun)) {
      throw WrongAnswer(fmt::format("record {} came in place of record {}", record.id, next));
    }
    pass_over(record.id);
    if (auto fault = JudgeRecord(operation, certainties, record); !fault.empty()) staleness = fault;
    next = record.id + 1;
  }
  if (std::ssize(found) < range.limit) pass_over(range.end);
  return staleness;
}

std::string Referee::JudgeRecord(const Operation& operation, const Certainties& certainties,
                                 const FoundRecord& record) const {
  if (record.id < certainties.deleted) return fmt::format("record {} was deleted", record.id);
  const Revisions& revisions = revisions_[record.id];
  const bool was_sent = record.revision >= 0 && record.revision <= revisions.newest;
  const bool audits = operation.kind == Kind::kAudit;
  if (!was_sent || (audits && record.digest != dataset_.Digest(record.id, record.revision))) {
    throw WrongAnswer(fmt::format("record {} is not as it was written", record.id));
  }
  const std::size_t position = record.id - certainties.first;
  if (position < certainties.oldest_revisions.size() &&
      record.revision < certainties.oldest_revisions[position]) {
    return fmt::format("record {} lacks an update that was acknowledged", record.id);
  }
  return "";
}

void Referee::TotalBuckets() {
  if (std::exchange(totalled_, {oldest(), end()}) == std::pair(oldest(), end())) return;
  buckets_.clear();
  for (RecordId id = oldest(); id < end(); ++id) {
    if (buckets_.empty() || id % kBucketSize == 0) buckets_.emplace_back();
    const double summand = dataset_.Summand(id);
    ++buckets_.back().count;
    buckets_.back().sum += summand;
    buckets_.back().sum_of_magnitudes += std::abs(summand);
  }
}

std::string Referee::JudgeBuckets(std::vector<BucketTotal> found) {
  TotalBuckets();
  if (found.size() != buckets_.size()) {
    return fmt::format("got {} groups in place of {}", found.size(), buckets_.size());
  }
  std::ranges::sort(found, {}, &BucketTotal::bucket);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Bucket& truth = buckets_[i];
    const auto number = static_cast<std::int64_t>(oldest() / kBucketSize + i);
    const bool is_close =
        std::abs(found[i].sum - truth.sum) <= kSumTolerance * truth.sum_of_magnitudes;
    if (found[i].bucket != number || found[i].count != truth.count || !is_close) {
      return fmt::format("bucket {} has count {} and sum {}, and should have {} and {}", number,
                         found[i].count, found[i].sum, truth.count, truth.sum);
    }
  }
  return "";
}

}  // namespace gemel::bench
