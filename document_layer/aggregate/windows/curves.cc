// The window functions that join the documents' values with straight lines: $linearFill reads a
// point off them, $derivative their slope, and $integral the area below them.
#include <algorithm>

#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/signature.h"
#include "document_layer/aggregate/windows/use.h"

namespace gemel::document {
namespace {

using bson::Arena;
using bson::Value;
using Use = WindowUse;

bool IsDate(Value value) { return value.type() == bson::Type::kDate; }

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

}  // namespace

WindowFunctionPtr MakeLinearFill(const WindowUse& use) { return std::make_unique<LinearFill>(use); }

WindowFunctionPtr MakeDerivative(const WindowUse& use) { return std::make_unique<Derivative>(use); }

WindowFunctionPtr MakeIntegral(const WindowUse& use) { return std::make_unique<Integral>(use); }

}  // namespace gemel::document
