#include "document_layer/aggregate/windows/functions.h"

#include <deque>
#include <functional>

#include "document_layer/aggregate/accumulators/kinds.h"
#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/operators/operator.h"
#include "document_layer/context.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Arena;
using bson::OwnedValue;
using bson::Value;
using FunctionPtr = std::unique_ptr<WindowFunction>;

/// One function as it was written.
struct Use {
  std::string_view name;
  Value operand;
  Value written_window;
  const SortOrder& order;
  Context& context;

  ExpressionPtr Parse(Value written) const { return ParseExpression(written, context); }
  Window window() const { return {written_window, order, context}; }

  void RefuseWindow(Code code) const {
    if (!written_window.missing()) Fail(code, "{} takes no window", name);
  }
};

bool IsDate(Value value) { return value.type() == bson::Type::kDate; }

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

/// The input of a function as a curve over the sort value, which may be a date.
class Curve {
 public:
  struct Point {
    Value x;
    Value y;
  };

  Curve(const Use& use, Value input, std::int32_t no_sort_code)
      : y_(use.Parse(input)), x_(SortValueOf(use.order, no_sort_code, use.context)) {}

  Point At(const Partition& partition, std::size_t position, const Frame& frame) const {
    return {partition.Evaluate(*x_, position, frame), partition.Evaluate(*y_, position, frame)};
  }

  /// Between two numbers, or in milliseconds between two dates.
  static Value Distance(Value from, Value to, Arena& arena) {
    if (IsDate(from) && IsDate(to)) return SubtractNumbers(to.date(), from.date(), arena);
    if (from.is_number() && to.is_number()) return SubtractNumbers(to, from, arena);
    Fail(Code::kTypeMismatch, "cannot subtract {} from {}", from.type_name(), to.type_name());
  }

 private:
  ExpressionPtr y_;
  ExpressionPtr x_;
};

class LinearFill final : public WindowFunction {
 public:
  explicit LinearFill(const Use& use) : curve_(use, use.operand, 605001) {
    use.RefuseWindow(Code::kFailedToParse);
  }

  Value At(const Partition& partition, std::size_t position, const Frame& frame) override {
    if (position == 0) {
      known_before_.reset();
      known_after_ = 0;
    }
    const auto [x, y] = curve_.At(partition, position, frame);
    if ((!y.is_number() && !y.is_nullish()) || (!x.is_number() && !IsDate(x))) {
      Fail(Code::kTypeMismatch, "$linearFill needs numbers, sorted by numbers or dates");
    }
    if (position > 0 &&
        partition.members[position].sort_key == partition.members[position - 1].sort_key) {
      Fail(Location(6050106), "$linearFill cannot have one sort value twice in a partition");
    }
    if (y.is_number()) {
      known_before_ = position;
      return y;
    }
    known_after_ = std::max(known_after_, position);
    while (known_after_ < partition.size() &&
           curve_.At(partition, known_after_, frame).y.is_nullish()) {
      ++known_after_;
    }
    if (!known_before_ || known_after_ == partition.size()) return Value::Null();
    const Curve::Point from = curve_.At(partition, *known_before_, frame);
    const Curve::Point to = curve_.At(partition, known_after_, frame);
    Arena& arena = frame.arena;
    const Value slope = DivideNumbers(Curve::Distance(from.y, to.y, arena),
                                      Curve::Distance(from.x, to.x, arena), arena);
    return AddNumbers(from.y, MultiplyNumbers(Curve::Distance(from.x, x, arena), slope, arena),
                      arena);
  }

 private:
  Curve curve_;
  std::optional<std::size_t> known_before_;
  std::size_t known_after_ = 0;
};

/// What $derivative and $integral share: {input, unit}, where a unit means that the sort is by
/// date.
class Calculus : public WindowFunction {
 protected:
  explicit Calculus(const Use& use)
      : curve_(use, kParts.Check(use.name, use.operand).Get("input"), 9), window_(use.window()) {
    const Value unit = use.operand.document().Get("unit");
    if (unit.missing()) return;
    unit_ = ParseTimeUnit(unit).milliseconds;
    if (unit_ == 0) Fail(Location(5490710), "the unit of {} must be a week or less", use.name);
  }

  /// The errors for a sort value that does not suit the unit.
  struct Codes {
    std::int32_t needs_date;
    std::int32_t needs_unit;
    std::int32_t needs_number;
  };

  Curve::Point PointAt(const Partition& partition, std::size_t position, const Frame& frame,
                       const Codes& codes) const {
    const Curve::Point point = curve_.At(partition, position, frame);
    if (unit_ && !IsDate(point.x)) Fail(Location(codes.needs_date), "a unit needs a sort by date");
    if (!unit_ && !point.x.is_number()) {
      Fail(Location(IsDate(point.x) ? codes.needs_unit : codes.needs_number),
           "without a unit the sort must be by number");
    }
    return point;
  }

  Span Advance(Span before, const Partition& partition, std::size_t position,
               const Frame& frame) const {
    return window_.Advance(before, partition, position, frame);
  }
  std::optional<std::int64_t> unit() const { return unit_; }

 private:
  static constexpr Signature kParts{9, 9, {{{"input", 9}, {"unit"}}}};

  Curve curve_;
  Window window_;
  std::optional<std::int64_t> unit_;
};

class Derivative final : public Calculus {
 public:
  explicit Derivative(const Use& use) : Calculus(use) {
    if (use.written_window.missing()) Fail(Code::kFailedToParse, "$derivative needs a window");
  }

  Value At(const Partition& partition, std::size_t position, const Frame& frame) override {
    span_ = Advance(position == 0 ? Span() : span_, partition, position, frame);
    if (span_.begin == span_.end) return Value::Null();
    const Curve::Point from = PointAt(partition, span_.begin, frame, kCodes);
    const Curve::Point to = PointAt(partition, span_.end - 1, frame, kCodes);
    for (const Value y : {from.y, to.y}) {
      if (y.is_number() || IsDate(y)) continue;
      Fail(Location(5624903), "$derivative needs numbers or dates, not {}", y.type_name());
    }
    const Value rise = Curve::Distance(from.y, to.y, frame.arena);
    const Value run = Curve::Distance(from.x, to.x, frame.arena);
    if (!run.IsTrue()) return Value::Null();
    const Value slope = DivideNumbers(rise, run, frame.arena);
    return unit() ? MultiplyNumbers(slope, *unit(), frame.arena) : slope;
  }

 private:
  static constexpr Codes kCodes{5624900, 5624901, 5624902};

  Span span_;
};

/// By the trapezoid rule.
class Integral final : public Calculus {
 public:
  explicit Integral(const Use& use) : Calculus(use) {}

  Value At(const Partition& partition, std::size_t position, const Frame& frame) override {
    if (position == 0) span_ = {};
    const Span span = Advance(span_, partition, position, frame);
    if (span.begin >= span_.end) {
      span_ = {span.begin, span.begin};
      area_ = {};
    }
    for (; span_.end < span.end; ++span_.end) {
      const std::size_t before = std::max(span_.end, span_.begin + 1) - 1;
      const Value area = AreaBetween(partition, before, span_.end, frame);
      if (before != span_.end) area_.Add(area);
    }
    for (; span_.begin < span.begin; ++span_.begin) {
      const Value area = AreaBetween(partition, span_.begin, span_.begin + 1, frame);
      area_.Remove(area);
    }
    if (span.begin == span.end) return Value::Null();
    const Value total = area_.Total(frame.arena);
    return unit() ? DivideNumbers(total, *unit(), frame.arena) : total;
  }

 private:
  static constexpr Codes kCodes{5423901, 5423902, 5423900};

  Value AreaBetween(const Partition& partition, std::size_t left, std::size_t right,
                    const Frame& frame) {
    scratch_.Reset();
    const Curve::Point from = PointAt(partition, left, frame.In(scratch_), kCodes);
    const Curve::Point to = PointAt(partition, right, frame.In(scratch_), kCodes);
    if (!from.y.is_number() || !to.y.is_number())
      Fail(Location(5423900), "$integral needs numbers");
    const Value heights = AddNumbers(from.y, to.y, scratch_);
    const Value width = Curve::Distance(from.x, to.x, scratch_);
    return DivideNumbers(MultiplyNumbers(heights, width, scratch_), 2.0, scratch_);
  }

  Span span_;
  Sum area_;
  Arena scratch_;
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
    {"$linearFill", Make<LinearFill>},
    {"$expMovingAvg", Make<MovingAverage>},
    {"$derivative", Make<Derivative>},
    {"$integral", Make<Integral>},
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
