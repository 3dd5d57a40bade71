#include "bench/records/traffic.h"

#include <numeric>

namespace gemel::bench {
namespace {

using namespace std::chrono_literals;
using Kind = Operation::Kind;

// Buckets hold a whole number of these, so an audit's scans cover each record.
constexpr RecordId kAuditLength = 100;
static_assert(kBucketSize % kAuditLength == 0);
constexpr RecordId kPeekLength = 10;
constexpr auto kBetweenMilestones = 10ms;
// CQL counts in whole seconds, so a row may expire that much early.
constexpr auto kEarlinessOfExpiry = 1s;

std::int64_t DivideUp(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

}  // namespace

Traffic::Traffic(const Plan& plan, const Schema& schema, std::uint64_t seed, Tally& tally)
    : plan_(plan),
      schema_(schema),
      random_(seed),
      tally_(tally),
      referee_(schema.dataset, schema.terms.AllowsStaleReads()),
      load_step_(plan.loads_scattered ? ScatteringStep(*plan.records) : 1) {}

std::int64_t Traffic::BeginLoad() {
  phase_ = &plan_.load;
  return DivideUp(*plan_.records, plan_.load.batch);
}

std::optional<std::int64_t> Traffic::BeginPhase(const Phase& phase) {
  phase_ = &phase;
  total_weight_ = std::reduce(phase.weights.begin(), phase.weights.end());
  keys_.emplace(phase.keys, referee_.live_records());
  // --only may have left out the phase that makes them.
  if (phase.Has(Action::kDropTable) && *phase.operations > tables_made_ - tables_dropped_) {
    throw std::runtime_error(phase.name + " would drop more tables than were made before it");
  }
  return phase.operations;
}

std::int64_t Traffic::BeginAudit() {
  phase_ = nullptr;
  return DivideUp(referee_.end(), kAuditLength);
}

void Traffic::Choose(std::int64_t sequence, Exchange& exchange, Errand& errand) {
  Operation& operation = exchange.operation;
  operation.batch.clear();
  if (phase_ == nullptr) {
    operation = {Kind::kAudit, sequence * kAuditLength, kAuditLength};
  } else if (phase_ == &plan_.load) {
    ChooseLoad(sequence, operation);
  } else {
    ChooseFromMix(operation, errand);
  }
  referee_.Begin(operation, errand.certainties);
  if (plan_.ttl_seconds && operation.kind == Kind::kInsert) {
    const auto now = Stopwatch::now();
    if (milestones_.empty() || now - milestones_.back().time > kBetweenMilestones) {
      milestones_.push_back({now});
    }
    milestones_.back().end = referee_.next_id();
  }
}

void Traffic::ChooseLoad(std::int64_t sequence, Operation& operation) const {
  const std::int64_t records = *plan_.records;
  const std::int64_t first = sequence * phase_->batch;
  operation.kind = Kind::kInsert;
  for (std::int64_t i = first; i < std::min(first + phase_->batch, records); ++i) {
    operation.batch.push_back(i * load_step_ % records);
  }
}

Action Traffic::DrawAction() {
  double point = random_.Fraction() * total_weight_;
  std::size_t drawn = 0;
  for (std::size_t i = 0; i < phase_->weights.size() && point >= 0; ++i) {
    if (phase_->weights[i] > 0) drawn = i;
    point -= phase_->weights[i];
  }
  return static_cast<Action>(drawn);
}

void Traffic::ChooseFromMix(Operation& operation, Errand& errand) {
  const auto become = [&](Kind kind, RecordId id, RecordId count = 1) {
    operation.kind = kind;
    operation.id = id;
    operation.count = count;
  };
  const auto any_record = [&] {
    return referee_.oldest() + keys_->Choose(referee_.live_records(), random_);
  };

  Action action = DrawAction();
  if (action == Action::kCreateTable) return become(Kind::kCreateTable, tables_made_++);
  if (action == Action::kDropTable) return become(Kind::kDropTable, tables_dropped_++);
  if (action == Action::kAggregate) return become(Kind::kAggregate, 0);
  if (referee_.live_records() == 0) action = Action::kInsert;

  switch (action) {
    case Action::kReadModifyWrite:
      errand.updates_next = true;
      [[fallthrough]];
    case Action::kRead:
      return become(Kind::kRead, any_record());
    case Action::kUpdate:
      return become(Kind::kUpdate, any_record());
    case Action::kIndexRead:
      return become(Kind::kIndexRead, any_record());
    case Action::kScan: {
      const RecordId extra = random_.Below(phase_->longest_scan - phase_->shortest_scan + 1);
      return become(Kind::kScan, any_record(), phase_->shortest_scan + extra);
    }
    case Action::kDelete:
      return become(Kind::kDelete, referee_.oldest());
    case Action::kPeek:
      return become(Kind::kScan, BucketEnd(referee_.oldest()) - kBucketSize, kPeekLength);
    default:
      operation.kind = Kind::kInsert;
      operation.batch.resize(phase_->batch);
      std::iota(operation.batch.begin(), operation.batch.end(), referee_.next_id());
  }
}

void Traffic::FollowExpiry() {
  const auto lifetime = std::chrono::seconds(*plan_.ttl_seconds) - kEarlinessOfExpiry;
  while (!milestones_.empty() && milestones_.front().time + lifetime <= Stopwatch::now()) {
    referee_.AllowExpiryBefore(milestones_.front().end);
    milestones_.pop_front();
  }
}

bool Traffic::Conclude(Exchange& exchange, Errand& errand) {
  if (plan_.ttl_seconds) FollowExpiry();
  const bool is_fresh = referee_.Judge(exchange.operation, errand.certainties, exchange.answer);
  if (schema_.terms.AllowsStaleReads()) {
    tally_.stale_reads = tally_.stale_reads.value_or(0) + (is_fresh ? 0 : 1);
  }
  Count(exchange);
  exchange.answer.records.clear();
  exchange.answer.buckets.clear();

  if (!std::exchange(errand.updates_next, false)) return true;
  exchange.operation.kind = Kind::kUpdate;
  referee_.Begin(exchange.operation, errand.certainties);
  return false;
}

void Traffic::Count(const Exchange& exchange) {
  const auto& [operation, answer] = exchange;
  const Dataset& dataset = schema_.dataset;
  tally_.bytes_read += answer.records.size() * dataset.mean_bytes();
  tally_.bytes_written += operation.batch.size() * dataset.mean_bytes();
  if (operation.kind == Kind::kAggregate) tally_.bytes_read += LiveBytes();
  if (operation.kind == Kind::kDelete) tally_.bytes_written += sizeof operation.id;
  if (operation.kind == Kind::kUpdate) {
    const auto text = dataset.RewrittenText(operation.id, operation.revision);
    tally_.bytes_written +=
        sizeof operation.id + sizeof operation.revision + text.value_or("").size();
  }
}

}  // namespace gemel::bench
