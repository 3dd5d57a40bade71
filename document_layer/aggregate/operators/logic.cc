// Comparisons, conditions and literals. Unlike a filter, an expression compares across types, takes
// an array as a whole, and puts a missing value below null.
#include <algorithm>

#include "document_layer/aggregate/operators/operator.h"

namespace gemel::document {
namespace {

using bson::Value;

std::weak_ordering Order(const Call& call) {
  const Value left = call[0];
  const Value right = call[1];
  if (left.is_integer() && right.is_integer()) return left.integer() <=> right.integer();
  return Compare(left, right, call.collator());
}

template <bool (*kPasses)(std::partial_ordering) noexcept>
Value Comparison(const Call& call) {
  return kPasses(Order(call));
}

Value Cmp(const Call& call) {
  const std::weak_ordering order = Order(call);
  if (order == 0) return 0;
  return order < 0 ? -1 : 1;
}

/// $or stops at the first true operand, and $and at the first false one.
template <bool kDecisive>
Value Junction(const Call& call) {
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (call[i].IsTrue() == kDecisive) return kDecisive;
  }
  return !kDecisive;
}

/// A decisive constant settles it, even if an operand before it would have failed.
template <bool kDecisive>
ExpressionPtr ParseJunction(const Operator& row, Value written, Context& context) {
  Operands operands = ParseOperandList(written, context);
  const bool is_settled = std::ranges::any_of(operands, [](const ExpressionPtr& operand) {
    return operand->constant() && operand->constant()->IsTrue() == kDecisive;
  });
  return is_settled ? MakeConstant(kDecisive) : row.Apply(std::move(operands), context);
}

Value Not(const Call& call) { return !call[0].IsTrue(); }

Value IfNull(const Call& call) {
  for (std::size_t i = 0; i + 1 < call.size(); ++i) {
    if (const Value value = call[i]; !value.is_nullish()) return value;
  }
  return call[call.size() - 1];
}

ExpressionPtr ParseIfNull(const Operator& row, Value written, Context& context) {
  Operands operands = ParseOperandList(written, context);
  if (operands.size() < 2) Fail(Location(1257300), "$ifNull needs at least two operands");
  return row.Apply(std::move(operands), context);
}

/// The operands are pairs of a condition and a result, and then perhaps a default.
Value FirstThatHolds(const Call& call) {
  std::size_t at = 0;
  for (; at + 1 < call.size(); at += 2) {
    if (call[at].IsTrue()) return call[at + 1];
  }
  if (at == call.size()) Fail(Location(40066), "no branch of $switch holds, and it has no default");
  return call[at];
}

ExpressionPtr ParseCond(const Operator& row, Value written, Context& context) {
  static constexpr Signature kCond{0, 17083, {{{"if", 17080}, {"then", 17081}, {"else", 17082}}}};
  if (!written.is_document()) return row.Apply(row.ParseOperands(written, context), context);
  const bson::Document parts = kCond.Check(row.name, written);
  Operands operands;
  for (const std::string_view part : {"if", "then", "else"}) {
    operands.push_back(ParseExpression(parts.Get(part), context));
  }
  return row.Apply(std::move(operands), context);
}

ExpressionPtr ParseSwitch(const Operator& row, Value written, Context& context) {
  static constexpr Signature kSwitch{40060, 40067, {{{"branches", 40068}, {"default"}}}};
  static constexpr Signature kBranch{40062, 40063, {{{"case", 40064}, {"then", 40065}}}};
  const bson::Document parts = kSwitch.Check(row.name, written);
  const Value branches = parts.Get("branches");
  if (!branches.is_array()) Fail(Location(40061), "the branches of $switch must be an array");
  if (branches.document().empty()) Fail(Location(40068), "$switch needs a branch");
  Operands operands;
  for (const Value written_branch : branches.elements()) {
    const bson::Document branch = kBranch.Check("a branch of $switch", written_branch);
    ExpressionPtr condition = ParseExpression(branch.Get("case"), context);
    ExpressionPtr result = ParseExpression(branch.Get("then"), context);
    if (condition->constant() && !condition->constant()->IsTrue()) continue;
    operands.push_back(std::move(condition));
    operands.push_back(std::move(result));
  }
  if (const Value otherwise = parts.Get("default"); !otherwise.missing()) {
    operands.push_back(ParseExpression(otherwise, context));
  }
  if (operands.empty()) Fail(Location(40069), "no branch of $switch can ever hold");
  return row.Apply(std::move(operands), context);
}

ExpressionPtr ParseLiteral(const Operator& /*row*/, Value written, Context& /*context*/) {
  return MakeConstant(written);
}

ExpressionPtr ParseNested(const Operator& /*row*/, Value written, Context& context) {
  return ParseExpression(written, context);
}

constexpr Operator kOperators[] = {
    {"$eq", Exactly(2), Comparison<std::is_eq>},
    {"$ne", Exactly(2), Comparison<std::is_neq>},
    {"$lt", Exactly(2), Comparison<std::is_lt>},
    {"$lte", Exactly(2), Comparison<std::is_lteq>},
    {"$gt", Exactly(2), Comparison<std::is_gt>},
    {"$gte", Exactly(2), Comparison<std::is_gteq>},
    {"$cmp", Exactly(2), Cmp},
    {.name = "$and", .evaluate = Junction<false>, .parse = ParseJunction<false>},
    {.name = "$or", .evaluate = Junction<true>, .parse = ParseJunction<true>},
    {"$not", Exactly(1), Not},
    {.name = "$ifNull", .evaluate = IfNull, .parse = ParseIfNull},
    {.name = "$cond", .shape = Exactly(3), .evaluate = FirstThatHolds, .parse = ParseCond},
    {.name = "$switch", .evaluate = FirstThatHolds, .parse = ParseSwitch},
    {.name = "$literal", .parse = ParseLiteral},
    {.name = "$const", .parse = ParseLiteral},
    {.name = "$expr", .parse = ParseNested},
};

}  // namespace

OperatorTable LogicOperators() { return kOperators; }

}  // namespace gemel::document
