// Arrays as sets. MongoDB promises no order for their elements; unions and intersections come out
// sorted there, and so they do here.
#include <algorithm>
#include <functional>
#include <set>

#include "document_layer/aggregate/operators/operator.h"

namespace gemel::document {
namespace {

using bson::Value;
using Set = std::vector<Value>;  // Sorted and distinct.

/// Of elements that are equal, the first stays.
Set MakeSet(std::vector<Value> elements, const Call& call) {
  const bson::Less less{call.collator()};
  std::ranges::stable_sort(elements, less);
  const auto repeats = std::ranges::unique(elements, std::not_fn(less));
  elements.erase(repeats.begin(), repeats.end());
  return elements;
}

Set SetOf(Value array, std::int32_t not_an_array_code, const Call& call) {
  return MakeSet(ElementsOf(call.AsArray(array, not_an_array_code)), call);
}

Value SetUnion(const Call& call) {
  std::vector<Value> all;
  for (std::size_t i = 0; i < call.size(); ++i) {
    const Value array = call[i];
    if (array.is_nullish()) return Value::Null();
    for (const Value element : call.AsArray(array, 17043).elements()) all.push_back(element);
    CheckMemory(all.size() * sizeof(Value), call.name());
  }
  return ArrayOf(MakeSet(std::move(all), call), call.frame());
}

Value SetIntersection(const Call& call) {
  Set common;
  for (std::size_t i = 0; i < call.size(); ++i) {
    const Value array = call[i];
    if (array.is_nullish()) return Value::Null();
    const Set next = SetOf(array, 17047, call);
    if (i == 0) common = next;
    std::erase_if(common, [&](Value element) {
      return !std::ranges::binary_search(next, element, bson::Less{call.collator()});
    });
  }
  return ArrayOf(common, call.frame());
}

Value SetDifference(const Call& call) {
  const Value left = call[0];
  const Value right = call[1];
  if (left.is_nullish() || right.is_nullish()) return Value::Null();
  call.AsArray(left, 17048);
  const Set removed = SetOf(right, 17049, call);
  std::set seen(removed.begin(), removed.end(), bson::Less{call.collator()});
  ArrayResult rest(call.frame());
  for (const Value element : left.elements()) {
    if (seen.insert(element).second) rest.Push(element);
  }
  return rest.Finish();
}

template <std::int32_t kPartIsNoArrayCode>
Value SetIsSubset(const Call& call) {
  const Value left = call[0];
  const Value right = call[1];
  const Set part = SetOf(left, kPartIsNoArrayCode, call);
  return std::ranges::includes(SetOf(right, 17042, call), part, bson::Less{call.collator()});
}

/// MongoDB has other codes when only the whole is a constant.
ExpressionPtr ParseSetIsSubset(const Operator& row, Value written, Context& context) {
  static constexpr Operator kOfConstant{"$setIsSubset", Exactly(2), SetIsSubset<17310>};
  Operands operands = row.ParseOperands(written, context);
  const std::optional<Value> whole = operands[1]->constant();
  if (!whole || operands[0]->constant()) return row.Apply(std::move(operands), context);
  if (!whole->is_array()) Fail(Location(17311), "$setIsSubset needs arrays");
  return kOfConstant.Apply(std::move(operands), context);
}

Value SetEquals(const Call& call) {
  const Set first = SetOf(call[0], 17044, call);
  const auto equal = [&](Value left, Value right) { return Equal(left, right, call.collator()); };
  for (std::size_t i = 1; i < call.size(); ++i) {
    if (!std::ranges::equal(first, SetOf(call[i], 17044, call), equal)) return false;
  }
  return true;
}

ExpressionPtr ParseSetEquals(const Operator& row, Value written, Context& context) {
  Operands operands = ParseOperandList(written, context);
  if (operands.size() < 2) Fail(Location(17045), "$setEquals needs at least two operands");
  const auto is_wrong = [](const ExpressionPtr& operand) {
    return operand->constant() && !operand->constant()->is_array();
  };
  if (std::ranges::any_of(operands, is_wrong)) {
    Fail(Location(5887502), "$setEquals needs arrays");
  }
  return row.Apply(std::move(operands), context);
}

/// $anyElementTrue stops at the first true element, and $allElementsTrue at the first false one.
template <bool kDecisive, std::int32_t kNotAnArrayCode>
Value ElementsTrue(const Call& call) {
  for (const Value element : call.AsArray(call[0], kNotAnArrayCode).elements()) {
    if (element.IsTrue() == kDecisive) return kDecisive;
  }
  return !kDecisive;
}

constexpr Operator kOperators[] = {
    {"$setUnion", kAnyNumber, SetUnion},
    {"$setIntersection", kAnyNumber, SetIntersection},
    {"$setDifference", Exactly(2), SetDifference},
    {"$setIsSubset", Exactly(2), SetIsSubset<17046>, nullptr, ParseSetIsSubset},
    {.name = "$setEquals", .evaluate = SetEquals, .parse = ParseSetEquals},
    {"$anyElementTrue", Exactly(1), ElementsTrue<true, 17041>},
    {"$allElementsTrue", Exactly(1), ElementsTrue<false, 17040>},
};

}  // namespace

OperatorTable SetOperators() { return kOperators; }

}  // namespace gemel::document
