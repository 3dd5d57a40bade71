#include "document_layer/aggregate/windows/functions.h"

#include <deque>
#include <functional>

#include "document_layer/aggregate/accumulators/kinds.h"
#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/operators/operator.h"
#include "document_layer/aggregate/windows/use.h"
#include "document_layer/context.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Arena;
using bson::OwnedValue;
using bson::Value;
using FunctionPtr = WindowFunctionPtr;
using Use = WindowUse;

class Sliding final : public WindowFunction {
 public:
  Sliding(Aggregate aggregate, Window window, bool always_slides = false)
      : aggregate_(std::move(aggregate)),
        window_(std::move(window)),
        slides_(window_.slides() || always_slides) {}

  Value At(const Partition& partition, std::size_t position, const Frame& frame) override {
    if (position == 0) {
      accumulator_ = aggregate_.Start(frame, slides_);
      inside_.clear();
      inside_bytes_ = 0;
      span_ = {};
    }
    const Span span = window_.Advance(span_, partition, position, frame);
    for (std::size_t entering = std::max(span_.end, span.begin); entering < span.end; ++entering) {
      scratch_.Reset();
      const Value value = partition.Evaluate(*aggregate_.input, entering, frame.In(scratch_));
      accumulator_->Add(value);
      if (window_.slides()) Hold(value);
      frame.context.budget.Spend();
    }
    for (; inside_.size() > span.end - span.begin; inside_.pop_front()) {
      accumulator_->Remove(inside_.front().get());
      inside_bytes_ -= inside_.front().get().content().size();
    }
    span_ = span;
    return accumulator_->Result(frame.arena);
  }

 private:
  void Hold(Value value) {
    CheckMemory(inside_bytes_ += value.content().size(), "a sliding window");
    inside_.emplace_back(value);
  }

  Aggregate aggregate_;
  Window window_;
  bool slides_;
  AccumulatorPtr accumulator_;
  Span span_;
  std::deque<OwnedValue> inside_;
  std::size_t inside_bytes_ = 0;
  Arena scratch_;
};

FunctionPtr Accumulate(const Use& use) {
  Aggregate aggregate = ParseAggregate(use.name, use.operand, use.context);
  if (aggregate.n != nullptr && !aggregate.n->constant()) {
    Fail(Location(5787902), "in a window, the n of {} must be a constant", use.name);
  }
  // Quantiles that are kept ready for removal are also cheap to ask for again and again.
  Window window = use.window();
  const bool is_asked_often = !aggregate.fractions.empty() && !window.is_whole_partition();
  return std::make_unique<Sliding>(std::move(aggregate), std::move(window), is_asked_often);
}

template <AccumulatorPtr (*kMake)(const AccumulatorSettings&)>
FunctionPtr AccumulatePairs(const Use& use) {
  return std::make_unique<Sliding>(Aggregate{kMake, use.Parse(use.operand)}, use.window());
}

/// $rank, $denseRank and $documentNumber.
class Rank final : public WindowFunction {
 public:
  explicit Rank(const Use& use)
      : shares_ties_(use.name != "$documentNumber"), leaves_gaps_(use.name != "$denseRank") {
    use.RefuseWindow(Location(5371601));
    if (!use.operand.is_document() || !use.operand.document().empty()) {
      Fail(Location(5371603), "{} takes an empty document", use.name);
    }
    SortValueOf(use.order, 5371602, use.context);
  }

  Value At(const Partition& partition, std::size_t position, const Frame& /*frame*/) override {
    if (position == 0) {
      rank_ = 1;
    } else if (!shares_ties_ ||
               partition.members[position].sort_key != partition.members[position - 1].sort_key) {
      rank_ = leaves_gaps_ ? position + 1 : rank_ + 1;
    }
    return Value::Integer(rank_);
  }

 private:
  bool shares_ties_;
  bool leaves_gaps_;
  std::int64_t rank_ = 1;
};

class Shift final : public WindowFunction {
 public:
  explicit Shift(const Use& use) {
    static constexpr Signature kShift{9, 9, {{{"output", 9}, {"by", 9}, {"default"}}}};
    use.RefuseWindow(Code::kFailedToParse);
    const bson::Document parts = kShift.Check(use.name, use.operand);
    output_ = use.Parse(parts.Get("output"));
    const std::optional<std::int32_t> by = ExactInt32(parts.Get("by"));
    const std::optional<Value> otherwise = use.Parse(parts.Get("default"))->constant();
    if (!by || !otherwise || use.order.empty()) {
      Fail(Code::kFailedToParse, "$shift needs a sortBy, a whole 'by' and a constant default");
    }
    by_ = *by;
    if (!otherwise->missing()) default_ = *otherwise;
  }

  Value At(const Partition& partition, std::size_t position, const Frame& frame) override {
    const std::size_t other = position + by_;  // Wraps around if it is before the start.
    if (other >= partition.size()) return default_;
    const Value value = partition.Evaluate(*output_, other, frame);
    return value.missing() ? default_ : value;
  }

 private:
  ExpressionPtr output_;
  std::int64_t by_;
  Value default_ = Value::Null();
};

/// $locf: the last observation, carried forward.
class CarryForward final : public WindowFunction {
 public:
  explicit CarryForward(const Use& use) : input_(use.Parse(use.operand)) {
    use.RefuseWindow(Code::kFailedToParse);
  }

  Value At(const Partition& /*partition*/, std::size_t position, const Frame& frame) override {
    if (position == 0) last_.Assign(Value::Null());
    if (const Value value = input_->Evaluate(frame); !value.is_nullish()) last_.Assign(value);
    return last_.get();
  }

 private:
  ExpressionPtr input_;
  OwnedValue last_;
};

class MovingAverage final : public WindowFunction {
 public:
  explicit MovingAverage(const Use& use) {
    static constexpr Signature kParts{9, 9, {{{"input", 9}, {"N"}, {"alpha"}}}};
    use.RefuseWindow(Code::kFailedToParse);
    const bson::Document parts = kParts.Check(use.name, use.operand);
    input_ = use.Parse(parts.Get("input"));
    const Value n = parts.Get("N");
    const Value alpha = parts.Get("alpha");
    const bool is_valid = n.missing()
                              ? alpha.is_number() && Compare(alpha, 0) > 0 && Compare(alpha, 1) < 0
                              : alpha.missing() && n.ExactInteger() > 0;
    if (!is_valid || use.order.empty()) {
      Fail(Code::kFailedToParse, "{} needs a sortBy, and a positive N or an alpha between 0 and 1",
           use.name);
    }
    weight_ = n.missing() ? alpha.ToDecimal()
                          : bson::Decimal(2) / (bson::Decimal(n.ToInt64()) + bson::Decimal(1));
  }

  Value At(const Partition& /*partition*/, std::size_t position, const Frame& frame) override {
    if (position == 0) {
      average_.reset();
      has_decimals_ = false;
    }
    if (const Value value = input_->Evaluate(frame); value.is_number()) {
      has_decimals_ |= IsDecimal(value);
      average_ = average_ ? value.ToDecimal() * weight_ + *average_ * (bson::Decimal(1) - weight_)
                          : value.ToDecimal();
    }
    if (!average_) return Value::Null();
    return has_decimals_ ? frame.arena.Keep(*average_) : average_->ToDouble();
  }

 private:
  ExpressionPtr input_;
  bson::Decimal weight_;
  std::optional<bson::Decimal> average_;
  bool has_decimals_ = false;
};

template <class Function>
FunctionPtr Make(const Use& use) {
  return std::make_unique<Function>(use);
}

struct Kind {
  std::string_view name;
  FunctionPtr (*make)(const Use&);
};

/// Besides these, every accumulator but $mergeObjects is a window function.
constexpr Kind kKinds[] = {
    {"$rank", Make<Rank>},
    {"$denseRank", Make<Rank>},
    {"$documentNumber", Make<Rank>},
    {"$shift", Make<Shift>},
    {"$locf", Make<CarryForward>},
    {"$linearFill", MakeLinearFill},
    {"$expMovingAvg", Make<MovingAverage>},
    {"$derivative", MakeDerivative},
    {"$integral", MakeIntegral},
    {"$covariancePop", AccumulatePairs<MakeCovariancePop>},
    {"$covarianceSamp", AccumulatePairs<MakeCovarianceSamp>},
};

bool AccumulatesWindows(std::string_view name) {
  return IsAccumulator(name) && name != "$mergeObjects";
}

}  // namespace

FunctionPtr ParseWindowFunction(bson::Document written, const SortOrder& order, Context& context) {
  Use use{.written_window = written.Get("window"), .order = order, .context = context};
  for (const auto& [name, operand, bytes] : written) {
    if (name == "window") continue;
    if (!use.name.empty())
      Fail(Code::kFailedToParse, "an output has both {} and {}", use.name, name);
    use.name = name;
    use.operand = operand;
  }
  if (const Kind* kind = FindRow(kKinds, use.name)) return kind->make(use);
  if (!AccumulatesWindows(use.name)) {
    Fail(Code::kFailedToParse, "there is no window function '{}'", use.name);
  }
  return Accumulate(use);
}

std::vector<std::string_view> WindowFunctionNames() {
  std::vector<std::string_view> names = AccumulatorNames();
  std::erase_if(names, std::not_fn(AccumulatesWindows));
  for (const Kind& kind : kKinds) names.push_back(kind.name);
  return names;
}

}  // namespace gemel::document
