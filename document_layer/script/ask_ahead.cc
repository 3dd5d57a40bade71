#include "document_layer/script/ask_ahead.h"

#include <algorithm>

#include "document_layer/error.h"
#include "document_layer/plan/scans.h"
#include "document_layer/plan/searches.h"
#include "document_layer/plan/stages.h"
#include "document_layer/plan/trial.h"
#include "document_layer/store/catalog.h"

namespace gemel::document::script {
namespace {

using bson::Document;
using bson::Value;

constexpr std::size_t kBatchGrowth = 4;
constexpr std::size_t kMaxBatchBytes = 1 << 20;
/// The size of answers is not known beforehand. Batches shrink to stay near the first figure, and
/// one that passes the second fails.
constexpr std::size_t kUsualAnswerBytes = 16 << 20;
constexpr std::size_t kMaxAnswerBytes = 512 << 20;
/// Each round learns one more answer for each row, and evaluates it again from the start.
constexpr int kMaxRounds = 1000;

class AskingStage final : public Stage {
 public:
  AskingStage(StagePtr input, Rehearsal rehearsal, Context& context, Batching batching)
      : Stage("ASK_SCRIPTS", std::move(input)),
        rehearsal_(std::move(rehearsal)),
        scripts_(context.scripts),
        metadata_(context.metadata),
        budget_(context.budget),
        most_rows_(batching.most_rows),
        batch_size_(batching.first_rows) {}

  ~AskingStage() override {
    if (is_asking_) scripts_->Abandon();
  }

 private:
  struct Held {
    std::string packed;
    RecordId record = 0;
    Dialogue dialogue;
    bool is_ready = false;
  };

  Pull Produce(Row& row) override {
    if (next_ == count_) {
      const Pull pull = ReadBatch();
      if (count_ == 0) return pull;
    }
    while (is_asking_) {
      AwaitAnswers();
      if (budget_.spent()) return Pull::kYield;
      RehearseSome();
    }
    Held& held = rows_[next_++];
    row = {Unpack(held.packed, metadata_.get()), held.record};
    scripts_->Perform(held.dialogue);
    return Pull::kRow;
  }

  /// Ends the turn unless they are all in. After some turns in vain it looks only now and then.
  void AwaitAnswers() {
    constexpr int kEagerTurns = 25;
    constexpr std::chrono::milliseconds kNap{2};
    const bool is_eager = turns_waited_++ < kEagerTurns;
    const std::size_t received_before = scripts_->received_bytes();
    const bool is_done = scripts_->Await(is_eager ? Scripts::kMoment : std::chrono::microseconds());
    answer_bytes_ += scripts_->received_bytes() - received_before;
    if (answer_bytes_ > kMaxAnswerBytes) {
      Fail(Code::kExceededMemoryLimit, "the scripts of {} documents gave more than {} bytes",
           count_, kMaxAnswerBytes);
    }
    if (is_done) {
      turns_waited_ = 0;
    } else if (is_eager) {
      budget_.Set(0);
    } else {
      budget_.Sleep({.alarm = kNap});
    }
  }

  /// Returns what ended the batch.
  Pull ReadBatch() {
    if (answer_bytes_ > kUsualAnswerBytes) {
      batch_size_ = 1 + count_ * kUsualAnswerBytes / answer_bytes_;
      rows_.clear();
    }
    next_ = count_ = answer_bytes_ = 0;
    Pull pull = Pull::kRow;
    for (std::size_t bytes = 0; count_ < batch_size_ && bytes < kMaxBatchBytes; ++count_) {
      Row row;
      if (pull = input().Next(row); pull != Pull::kRow) break;
      if (count_ == rows_.size()) rows_.emplace_back();
      Held& held = rows_[count_];
      bytes += held.packed.assign(Pack(row.document, metadata_.get())).size();
      held.record = row.record;
      held.is_ready = false;
    }
    batch_size_ = std::min(batch_size_ * kBatchGrowth, most_rows_);
    is_asking_ = count_ > 0;
    rounds_ = 0;
    return pull;
  }

  /// One round, or as much of it as the budget allows.
  void RehearseSome() {
    for (; rehearsed_ < count_; ++rehearsed_) {
      Held& held = rows_[rehearsed_];
      if (held.is_ready) continue;
      if (budget_.spent()) return;
      budget_.Spend(1 + rounds_);
      held.is_ready =
          scripts_->Rehearse(rehearsal_, Unpack(held.packed, metadata_.get()), held.dialogue);
      has_asked_ |= !held.is_ready;
    }
    rehearsed_ = 0;
    is_asking_ = std::exchange(has_asked_, false);
    if (++rounds_ < kMaxRounds) return;
    for (Held& held : rows_) held.is_ready = true;
  }

  Rehearsal rehearsal_;
  std::shared_ptr<Scripts> scripts_;
  std::shared_ptr<Metadata> metadata_;
  Budget& budget_;
  std::size_t most_rows_;
  std::size_t batch_size_;

  std::vector<Held> rows_;  // The first `count_` are the batch; the rest are kept for their memory.
  std::size_t count_ = 0;
  std::size_t next_ = 0;
  std::size_t answer_bytes_ = 0;

  bool is_asking_ = false;
  int turns_waited_ = 0;
  int rounds_ = 0;
  std::size_t rehearsed_ = 0;  // In this round.
  bool has_asked_ = false;
};

class RefreshingStage final : public Stage {
 public:
  RefreshingStage(StagePtr input, const Condition& filter, Source source)
      : Stage("REFRESH", std::move(input)), filter_(filter), source_(std::move(source)) {}

 private:
  Pull Produce(Row& row) override {
    for (;;) {
      if (const Pull pull = input().Next(row); pull != Pull::kRow) return pull;
      const std::string_view old = row.document.bytes();
      source_.collection->CheckStillExists();
      if (!source_.Fetch(row, buffer_)) continue;
      if (row.document.bytes() == old || filter_.Matches(row.document)) return Pull::kRow;
    }
  }

  const Condition& filter_;
  Source source_;
  std::string buffer_;
};

bool CallsFunction(Value expression) {
  if (!expression.is_document() && !expression.is_array()) return false;
  for (const bson::Field& field : expression.document()) {
    if (field.name == "$function" || CallsFunction(field.value)) return true;
  }
  return false;
}

/// Whether a plan sorts rows itself, or has yet to choose and so might.
bool MaySort(const Stage& plan) {
  const Stage* before = plan.upstream();
  return plan.name() == "SORT" || plan.name() == kTrialName ||
         (before != nullptr && MaySort(*before));
}

}  // namespace

StagePtr AskAhead(StagePtr input, Rehearsal rehearsal, Context& context, Batching batching) {
  return std::make_unique<AskingStage>(std::move(input), std::move(rehearsal), context, batching);
}

bool HasScripts(const Condition& filter) {
  return filter.name == "$where" || (filter.name == "$expr" && CallsFunction(filter.operand)) ||
         std::ranges::any_of(filter.children, HasScripts);
}

StagePtr PlanScriptedQuery(const Query& query, const std::shared_ptr<Collection>& collection,
                           Context& context) {
  Condition unscripted;
  Condition scripted;
  ForEachConjunct(query.filter, [&](const Condition& part) {
    (HasScripts(part) ? scripted : unscripted).children.push_back(part);
  });
  const auto plain = query.ForWholeRows(
      unscripted.children.size() == 1 ? unscripted.children.front() : unscripted, context);
  if ((query.search == nullptr) != (plain->search == nullptr)) {
    Fail(Code::kNoQueryExecutionPlans, "a search and a script cannot be in one $or");
  }
  // A sort must not see the rows that a script drops: it could fail on one, and would hold them
  // all. So unless the planner finds that they come in order, they are sorted afterwards.
  StagePtr rows = PlanQuery(plain, collection, context);
  const bool sorts_last = !query.sort.empty() && MaySort(*rows);
  if (sorts_last) {
    const auto unsorted = plain->ForWholeRows(plain->filter, context);
    unsorted->sort = {};
    rows = PlanQuery(unsorted, collection, context);
  }
  const auto rehearsal = [scripted](Document document) { scripted.Matches(document); };
  rows = MakeFilter(AskAhead(std::move(rows), rehearsal, context), scripted);
  if (!sorts_last) return rows;
  return MakeSort(std::move(rows), query.sort, std::nullopt, std::nullopt, context);
}

StagePtr Refresh(StagePtr input, const Query& query, std::shared_ptr<Collection> collection,
                 Context& context) {
  return std::make_unique<RefreshingStage>(std::move(input), query.filter,
                                           Source{nullptr, std::move(collection), context});
}

}  // namespace gemel::document::script
