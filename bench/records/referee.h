// Works out from the records themselves what each operation may answer. Targets that all satisfy it
// agree with one another, and cannot be fast by being wrong.
//
// Operations overlap, so an answer may or may not show a write that is still in flight. But it must
// show every write that was acknowledged before the question was sent, and none that was never
// sent. Records come and go in the order of their ids, so four numbers say which of them exist:
//
//     gone   |  being deleted  |    must be there    |  being inserted  |  not yet
//          deletes.done    deletes.begun        inserts.done       inserts.begun
#pragma once

#include <cstdint>
#include <vector>

#include "bench/records/driver.h"

namespace gemel::bench {

class Referee {
 public:
  /// What was certain when a question was sent.
  struct Certainties {
    RecordId deleted = 0;
    RecordId inserted = 0;
    /// For each id from `first` on, the oldest revision that it may show.
    RecordId first = 0;
    std::vector<std::uint32_t> oldest_revisions;
  };

  /// If it allows stale reads, it counts those outside an audit and lets them pass.
  Referee(const Dataset& dataset, bool allows_stale_reads)
      : dataset_(dataset), allows_stale_reads_(allows_stale_reads) {}

  /// The ids that must be there are those from oldest() up to end().
  RecordId oldest() const { return std::max(deletes_.begun, maybe_expired_); }
  RecordId end() const { return inserts_.done; }
  RecordId live_records() const { return std::max<RecordId>(end() - oldest(), 0); }
  RecordId next_id() const { return inserts_.begun; }

  /// Says that the records before this one may expire from now on.
  void AllowExpiryBefore(RecordId id) { maybe_expired_ = id; }

  /// Call it as the operation is sent. It gives an update its revision.
  void Begin(Operation& operation, Certainties& certainties);
  /// Call it when the answer is whole. False if that is stale. Throws WrongAnswer.
  bool Judge(const Operation& operation, const Certainties& certainties, const Answer& answer);

 private:
  /// Writes of consecutive ids, which may finish in any order.
  struct Frontier {
    RecordId begun = 0;
    /// All before this one have finished.
    RecordId done = 0;
    std::vector<bool> finished;

    void Begin(RecordId id);
    void Finish(RecordId id);
  };

  /// Updates of one record that overlap may take effect in any order. So once one of a burst of
  /// them is acknowledged, the record may show any of the burst, but nothing older.
  struct Revisions {
    std::uint32_t oldest = 0;
    std::uint32_t newest = 0;
    std::uint32_t first_of_burst = 0;
    std::uint32_t in_flight = 0;
  };

  struct Bucket {
    std::int64_t count = 0;
    double sum = 0;
    double sum_of_magnitudes = 0;
  };

  // These return how the answer is behind the times, or nothing.
  std::string JudgeRecords(const Operation& operation, const Certainties& certainties,
                           std::vector<FoundRecord> found) const;
  std::string JudgeRecord(const Operation& operation, const Certainties& certainties,
                          const FoundRecord& record) const;
  std::string JudgeBuckets(std::vector<BucketTotal> found);
  void TotalBuckets();

  const Dataset& dataset_;
  bool allows_stale_reads_;
  Frontier inserts_;
  Frontier deletes_;
  RecordId maybe_expired_ = 0;
  std::vector<Revisions> revisions_;
  std::vector<Bucket> buckets_;
  std::pair<RecordId, RecordId> totalled_;
};

}  // namespace gemel::bench
