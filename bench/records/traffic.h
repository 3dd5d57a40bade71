// The operations of one phase: what comes next, and what its answer is worth.
#pragma once

#include <deque>

#include "bench/harness/stage.h"
#include "bench/records/plan.h"
#include "bench/records/referee.h"

namespace gemel::bench {

/// One operation, from when it is chosen until it is judged.
struct Errand {
  Referee::Certainties certainties;
  bool updates_next = false;
};

/// All the links of a site draw on one of these.
class Traffic {
 public:
  Traffic(const Plan& plan, const Schema& schema, std::uint64_t seed, Tally& tally);

  // Each sets what Choose does from now on, and returns how many operations there are to do.
  std::int64_t BeginLoad();
  std::optional<std::int64_t> BeginPhase(const Phase& phase);
  std::int64_t BeginAudit();

  void Choose(std::int64_t sequence, Exchange& exchange, Errand& errand);
  /// Judges the answer. False if the errand has a further operation, which is then in `exchange`.
  bool Conclude(Exchange& exchange, Errand& errand);

  double LiveBytes() const { return referee_.live_records() * schema_.dataset.mean_bytes(); }

 private:
  using Stopwatch = std::chrono::steady_clock;

  /// The records since the previous milestone, up to `end`, were sent no earlier than `time`.
  struct Milestone {
    Stopwatch::time_point time;
    RecordId end = 0;
  };

  void ChooseLoad(std::int64_t sequence, Operation& operation) const;
  void ChooseFromMix(Operation& operation, Errand& errand);
  Action DrawAction();
  void FollowExpiry();
  void Count(const Exchange& exchange);

  const Plan& plan_;
  const Schema& schema_;
  SeededRandom random_;
  Tally& tally_;
  Referee referee_;
  /// The plan's load, one of its phases, or null for the audit.
  const Phase* phase_ = nullptr;
  std::int64_t load_step_;
  double total_weight_ = 0;
  std::optional<KeyChooser> keys_;
  std::int64_t tables_made_ = 0;
  std::int64_t tables_dropped_ = 0;
  std::deque<Milestone> milestones_;
};

}  // namespace gemel::bench
