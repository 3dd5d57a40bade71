#include "document_layer/aggregate/windows/window.h"

#include <algorithm>

#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/operators/operator.h"

namespace gemel::document {
namespace {

using bson::Value;

[[noreturn]] void FailToParse(std::string_view problem) {
  Fail(Code::kFailedToParse, "a window {}", problem);
}

}  // namespace

Window::Window(Value written, const SortOrder& order, Context& context) {
  static constexpr Signature kWindow{9, 9, {{{"documents"}, {"range"}, {"unit"}}}};
  if (written.missing() || kWindow.Check("a window", written).empty()) return;
  const bson::Document parts = written.document();
  const bool is_range = parts.Get("documents").missing();
  if (!is_range && parts.CountFields() > 1) FailToParse("of documents has no range or unit");
  if (const Value unit = parts.Get("unit"); !unit.missing()) unit_ = &ParseTimeUnit(unit);

  const Value bounds = parts.Get(is_range ? "range" : "documents");
  if (!bounds.is_array() || bounds.document().CountFields() != 2) FailToParse("needs two bounds");
  lower_ = ParseBound(bounds.document().Get("0"), is_range, context);
  upper_ = ParseBound(bounds.document().Get("1"), is_range, context);
  if (lower_ && upper_ && Compare(*lower_, *upper_) > 0) {
    Fail(Location(5339900), "a window's lower bound must not be above its upper one");
  }
  if (is_range) {
    sort_value_ = SortValueOf(order, 5339902, context);
    if (order.orders().front() != storage::Order::kAscending) {
      Fail(Location(8947401), "a window of a range needs an ascending sortBy");
    }
  } else if (order.empty() && !is_whole_partition()) {
    Fail(Location(5339901), "a window of documents needs a sortBy");
  }
}

Window::Bound Window::ParseBound(Value written, bool is_range, Context& context) const {
  if (written.is_string()) {
    if (written.string() == "unbounded") return std::nullopt;
    if (written.string() == "current") return Value(0);
    FailToParse("is bounded by a number, 'current' or 'unbounded'");
  }
  const std::optional<Value> bound = ParseExpression(written, context)->constant();
  if (!bound || !bound->is_number()) FailToParse("is bounded by constant numbers");
  if ((!is_range || unit_ != nullptr) && !ExactInt32(*bound))
    FailToParse("needs whole bounds here");
  return bound;
}

Span Window::Advance(Span before, const Partition& partition, std::size_t position,
                     const Frame& frame) const {
  Span span{0, partition.size()};
  if (sort_value_ == nullptr) {
    const auto at = [&](std::int64_t offset) -> std::size_t {
      return std::clamp<std::int64_t>(position + offset, 0, partition.size());
    };
    if (lower_) span.begin = at(lower_->ToInt64());
    if (upper_) span.end = at(upper_->ToInt64() + 1);
    return span;
  }
  const Value own = SortValue(partition, position, frame);
  // The first position from `start` whose value is not before the edge, as `is_before` has it.
  const auto seek = [&](std::size_t start, Value bound, auto is_before) {
    const Value edge = Offset(own, bound, frame);
    while (start < partition.size() &&
           is_before(Compare(SortValue(partition, start, frame), edge))) {
      ++start;
    }
    return start;
  };
  if (lower_) span.begin = seek(before.begin, *lower_, std::is_lt);
  if (upper_) span.end = seek(std::max(before.end, span.begin), *upper_, std::is_lteq);
  return span;
}

Value Window::SortValue(const Partition& partition, std::size_t position,
                        const Frame& frame) const {
  const Value value = partition.Evaluate(*sort_value_, position, frame);
  const bool is_date = value.type() == bson::Type::kDate;
  if (unit_ != nullptr && !is_date) {
    Fail(Location(5429513), "a range with a unit needs dates, not {}", value.type_name());
  }
  if (unit_ == nullptr && !value.is_number()) {
    Fail(Location(is_date ? 5429413 : 5429414), "a range without a unit needs numbers, not {}",
         value.type_name());
  }
  return value;
}

Value Window::Offset(Value from, Value by, const Frame& frame) const {
  if (unit_ == nullptr) return AddNumbers(from, by, frame.arena);
  const std::optional<std::int64_t> date =
      AsDate(AddUnits(from.date(), *unit_, by.ToInt64(), TimeZone()));
  if (!date) Fail(Location(5166406), "a window reaches beyond the range of dates");
  return Value::Date(*date);
}

ExpressionPtr SortValueOf(const SortOrder& order, std::int32_t code, Context& context) {
  if (order.paths().size() != 1) Fail(Location(code), "this needs a sortBy of exactly one field");
  return MakeFieldPath(order.paths().front().text(), context);
}

const TimeUnit& ParseTimeUnit(Value written) {
  const TimeUnit* unit = written.is_string() ? TimeUnit::Named(written.string()) : nullptr;
  if (unit == nullptr) Fail(Code::kFailedToParse, "the unit must be one of time, such as 'day'");
  return *unit;
}

}  // namespace gemel::document
