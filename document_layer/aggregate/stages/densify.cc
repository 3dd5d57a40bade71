// $densify: sorts by a field, and makes up a document for each step that has none.
#include <map>

#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/limits.h"
#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/stages/stages.h"
#include "document_layer/aggregate/windows/window.h"
#include "document_layer/arguments.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::OwnedValue;
using bson::Type;
using bson::Value;

constexpr std::int64_t kMaxMadeDocuments = 500'000;

struct DensifyPlan {
  enum class Bounds {
    kFull,       // From the least value of all to the greatest.
    kPartition,  // From each partition's least value to its greatest.
    kGiven,      // From `lower` up to, but without, `upper`.
  };

  Path path;
  std::vector<Path> partition_paths;
  Value step;
  const TimeUnit* unit = nullptr;
  Bounds bounds = Bounds::kGiven;
  Value lower;
  Value upper;

  bool Suits(Value value) const {
    return unit == nullptr ? value.is_number() : value.type() == Type::kDate;
  }
};

class Densify final : public Stage {
 public:
  Densify(StagePtr input, const DensifyPlan& plan, Context& context)
      : Stage("$densify", std::move(input)), plan_(plan), context_(context), lower_(plan.lower) {
    if (plan.bounds == Bounds::kGiven && plan.partition_paths.empty()) SeriesOf({}, plan.lower);
  }

 private:
  using Bounds = DensifyPlan::Bounds;

  /// The steps of one partition.
  struct Series {
    std::string fields;  // What its documents have in common.
    OwnedValue next;     // The least step that has not been given or passed.
  };

  Pull Produce(Row& row) override {
    arena_.Reset();
    if (held_.empty() && !input_ended_) {
      const Pull pull = input().Next(row);
      if (pull == Pull::kYield) return pull;
      input_ended_ = pull == Pull::kEnd;
      unfinished_ = series_.begin();
      if (!input_ended_ && !Hold(row.document)) return pull;
    }
    if (context_.budget.spent()) return Pull::kYield;
    context_.budget.Spend();
    if (input_ended_) return FinishSeries(row);

    const std::weak_ordering order = Compare(current_->next.get(), greatest_.get());
    if (order < 0 && IsBelowUpper(current_->next.get())) return Make(*current_, row);
    if (order == 0) current_->next.Assign(After(greatest_.get()));
    row = {arena_.Keep(Document(held_)).document()};
    held_.clear();
    return Pull::kRow;
  }

  /// Returns false for a document that just passes through.
  bool Hold(Document document) {
    const Value value = NestedField(document, plan_.path);
    if (value.is_nullish()) return false;
    if (!value.is_number() && value.type() != Type::kDate) {
      Fail(Location(5733201), "$densify needs numbers or dates, not {}", value.type_name());
    }
    if (!plan_.Suits(value))
      Fail(Location(6053600), "$densify has a unit for dates, and only then");
    if (lower_.get().missing()) lower_.Assign(value);
    greatest_.Assign(value);
    current_ = &SeriesOf(document, plan_.bounds == Bounds::kPartition ? value : lower_.get());
    held_ = document.bytes();
    return true;
  }

  Series& SeriesOf(Document document, Value first) {
    Document fields;
    for (const Path path : plan_.partition_paths) {
      fields = WithNestedField(fields, path, NestedField(document, path), arena_);
    }
    std::string key;
    AppendKey(key, fields, context_.collator());
    // Each partition is done when the next begins, if it has no bound to be filled up to.
    if (plan_.bounds == Bounds::kPartition && !series_.contains(key)) series_.clear();
    const auto [entry, is_new] =
        series_.try_emplace(key, Series{std::string(fields.bytes()), OwnedValue(first)});
    if (is_new && plan_.bounds != Bounds::kPartition) {
      CheckMemory(series_bytes_ += key.size() + fields.bytes().size(), "$densify");
    }
    return entry->second;
  }

  bool IsBelowUpper(Value step) const {
    return plan_.bounds != Bounds::kGiven || Compare(step, plan_.upper) < 0;
  }

  Pull FinishSeries(Row& row) {
    for (; plan_.bounds != Bounds::kPartition && unfinished_ != series_.end(); ++unfinished_) {
      const Value next = unfinished_->second.next.get();
      if (plan_.bounds == Bounds::kFull ? Compare(next, greatest_.get()) <= 0
                                        : IsBelowUpper(next)) {
        return Make(unfinished_->second, row);
      }
    }
    return Pull::kEnd;
  }

  Pull Make(Series& series, Row& row) {
    if (++made_ > kMaxMadeDocuments) {
      Fail(Location(5897900), "$densify would make more than {} documents", kMaxMadeDocuments);
    }
    row = {WithNestedField(Document(series.fields), plan_.path, series.next.get(), arena_)};
    series.next.Assign(After(series.next.get()));
    return Pull::kRow;
  }

  Value After(Value step) {
    if (plan_.unit == nullptr) return AddNumbers(step, plan_.step, arena_);
    const std::optional<std::int64_t> date =
        AsDate(AddUnits(step.date(), *plan_.unit, plan_.step.ToInt64(), TimeZone()));
    if (!date) Fail(Location(5166406), "$densify steps beyond the range of dates");
    return Value::Date(*date);
  }

  const DensifyPlan& plan_;
  Context& context_;
  bson::Arena arena_;
  OwnedValue lower_;
  OwnedValue greatest_;  // The value of the latest document.
  std::int64_t made_ = 0;

  std::map<std::string, Series> series_;
  std::size_t series_bytes_ = 0;
  std::string held_;  // A document that waits for the steps before it.
  Series* current_ = nullptr;
  bool input_ended_ = false;
  std::map<std::string, Series>::iterator unfinished_;
};

void ParseBounds(Value written, DensifyPlan& plan) {
  if (written.is_string()) {
    if (written.string() != "full" && written.string() != "partition") {
      Fail(Location(5946802), "the bounds of $densify are 'full', 'partition' or an array");
    }
    const bool is_full = written.string() == "full";
    plan.bounds = is_full ? DensifyPlan::Bounds::kFull : DensifyPlan::Bounds::kPartition;
    return;
  }
  if (!written.is_array())
    Fail(Location(5733402), "the bounds of $densify are a string or an array");
  if (written.document().CountFields() != 2) Fail(Location(5733403), "$densify needs two bounds");
  plan.lower = written.document().Get("0");
  plan.upper = written.document().Get("1");
  if (Compare(plan.lower, plan.upper) > 0) Fail(Location(5733402), "the bounds must ascend");
  if (plan.lower.is_number()) {
    if (plan.unit != nullptr) Fail(Location(5733409), "bounds that are numbers have no unit");
    if (!plan.upper.is_number()) Fail(Location(5733406), "the bounds must both be numbers");
    if (plan.lower.type() != plan.upper.type() || plan.lower.type() != plan.step.type()) {
      Fail(Location(5876900), "the bounds and the step must be of one type");
    }
  } else if (plan.lower.type() == Type::kDate) {
    if (plan.upper.type() != Type::kDate) Fail(Location(5733405), "the bounds must both be dates");
    if (plan.unit == nullptr) Fail(Location(5733410), "bounds that are dates need a unit");
  } else {
    Fail(Location(5946800), "the bounds of $densify must be numbers or dates");
  }
}

void ParseRange(Document written, DensifyPlan& plan) {
  Arguments range(written, "$densify.range");
  plan.step = range.Require("step");
  const Value bounds = range.Require("bounds");
  const Value unit = range.Take("unit", Type::kString);
  range.Finish();
  if (!plan.step.is_number()) Fail(Code::kTypeMismatch, "the step of $densify must be a number");
  if (Compare(plan.step, 0) <= 0) Fail(Location(5733401), "the step of $densify must be positive");
  if (!unit.missing()) {
    plan.unit = &ParseTimeUnit(unit);
    if (!plan.step.ExactInteger()) Fail(Location(6586400), "a step with a unit must be whole");
  }
  ParseBounds(bounds, plan);
}

}  // namespace

void CompileDensify(Value operand, Pipeline& pipeline) {
  Context& context = pipeline.context();
  Arguments arguments(RequireDocument(operand, Code::kFailedToParse, "$densify"), "$densify");
  DensifyPlan plan{FieldPathOf(arguments.Require("field", Type::kString).string())};
  const Value partition_paths = arguments.Take("partitionByFields", Type::kArray);
  const Document range = arguments.Require("range", Type::kDocument).document();
  arguments.Finish();
  ParseRange(range, plan);

  bson::Builder order(context.constants.NewBuffer());
  Step step{.reads = {.fields = {plan.path.head()}}};
  for (const bson::Field& field :
       partition_paths.missing() ? Document() : partition_paths.document()) {
    const Path path =
        FieldPathOf(RequireString(field.value, Code::kTypeMismatch, "a partition's field"));
    if (path.Covers(plan.path) || plan.path.Covers(path)) {
      Fail(Location(path == plan.path ? 8993000 : 5733306),
           "$densify cannot partition by the field that it fills");
    }
    plan.partition_paths.push_back(path);
    step.reads.AddPath(path.text());
    if (plan.bounds != DensifyPlan::Bounds::kFull) order.Add(path.text(), 1);
  }
  if (plan.bounds == DensifyPlan::Bounds::kPartition && plan.partition_paths.empty()) {
    Fail(Location(5733408), "bounds of 'partition' need partitionByFields");
  }
  pipeline.AddStage("$sort", order.Add(plan.path.text(), 1).Finish());
  step.open = Opener<Densify>(std::move(plan), context);
  pipeline.Add(std::move(step));
}

}  // namespace gemel::document
