#include "wide_column_layer/cql/comparison.h"

#include <algorithm>

#include "base/substring.h"
#include "wide_column_layer/types/ordering.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {

using syntax::Expression;
using syntax::Relation;
using enum TypeKind;

namespace {

// Fills in the left side, and returns the receiver of what it is compared with.
Receiver BindSubject(const Relation& relation, Comparison& comparison, Binder& binder) {
  const Column& column = comparison.column();
  Receiver whole{column.name, column.type};
  if (relation.form == Relation::Form::kToken) {
    return {"partition key token", Native(binder.table().partitioner->value_kind)};
  }
  if (relation.form == Relation::Form::kTuple) {
    std::vector<TypePtr> types;
    types.reserve(comparison.columns.size());
    for (const Column* part : comparison.columns) types.push_back(part->type);
    return {'(' + Join(relation.columns, ",") + ')', Composite(kTuple, std::move(types))};
  }
  if (relation.target.element) {
    const auto [key, value] = ElementReceivers(column);
    comparison.element = binder.Bind(*relation.target.element, key);
    return value;
  }
  if (relation.target.field) {
    comparison.field = column.type->FindField(*relation.target.field);
    if (!comparison.field) throw Invalid("{} has no field {}", column.name, *relation.target.field);
    return PartOf(whole, *comparison.field);
  }
  return whole;
}

// In (a, b) > (?, ?) the markers are named after the columns, not after the tuple.
Term BindOperand(const Expression& value, const Receiver& receiver, const Comparison& comparison,
                 Binder& binder) {
  if (comparison.form != Relation::Form::kTuple || value.form == Expression::Form::kMarker) {
    return binder.Bind(value, receiver);
  }
  if (value.form != Expression::Form::kTuple) throw Error(ErrorCode::kSyntax, "Expected a tuple");
  if (value.operands.size() != comparison.columns.size()) {
    throw Invalid("Expected {} elements in the tuple {}", comparison.columns.size(), ToCql(value));
  }
  Term tuple{.kind = Term::Kind::kCall, .type = receiver.type};
  tuple.body = [type = receiver.type](Arguments parts, Scope&) { return Pack(*type, parts); };
  for (std::size_t i = 0; const Column* column : comparison.columns) {
    tuple.arguments.push_back(binder.Bind(value.operands[i++], {column->name, column->type}));
  }
  return tuple;
}

std::string AsIpv6(std::string_view address) {
  constexpr std::size_t kIpv4Size = 4;
  constexpr std::string_view kMappedPrefix("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  return std::string(address.size() == kIpv4Size ? kMappedPrefix : "").append(address);
}

bool IsLike(std::string_view text, std::string_view pattern) {
  const bool any_start = pattern.starts_with('%');
  if (any_start) pattern.remove_prefix(1);
  const bool any_end = pattern.ends_with('%');
  if (any_end) pattern.remove_suffix(1);
  if (any_start && any_end) return FindSubstring(text, pattern) != std::string_view::npos;
  return any_start ? text.ends_with(pattern)
         : any_end ? text.starts_with(pattern)
                   : text == pattern;
}

}  // namespace

std::pair<Receiver, Receiver> ElementReceivers(const Column& column) {
  const Receiver whole{column.name, column.type};
  if (column.type->kind == kMap) return {PartOf(whole, 0), PartOf(whole, 1)};
  if (column.type->kind == kList)
    return {{"idx(" + column.name + ')', Native(kInt)}, PartOf(whole, 0)};
  throw Invalid("Invalid element access for {}, which is not a list or a map", column.name);
}

Comparison BindComparison(const Relation& relation, const Table& table, Binder& binder) {
  Comparison comparison{.form = relation.form, .op = relation.op};
  if (relation.columns.empty()) comparison.columns = {&table.GetColumn(relation.target.column)};
  for (const std::string& name : relation.columns)
    comparison.columns.push_back(&table.GetColumn(name));

  Receiver receiver = BindSubject(relation, comparison, binder);
  comparison.type = receiver.type;
  if (IsSlice(relation.op) && ContainsDuration(*receiver.type)) {
    throw Invalid("Slice restrictions are not supported on durations");
  }
  if (IsContains(relation.op)) {
    const bool as_key = relation.op == Operator::kContainsKey;
    if (as_key ? receiver.type->kind != kMap : !receiver.type->is_collection()) {
      throw Invalid("Cannot use CONTAINS on {} of type {}", receiver.name,
                    TypeName(*receiver.type));
    }
    if (comparison.column().descending) {
      throw Invalid("Cannot use CONTAINS on {}, which is in descending order", receiver.name);
    }
    receiver = PartOf(receiver, as_key ? 0 : 1);
  }

  if (relation.op == Operator::kIsNotNull) return comparison;
  if (relation.op != Operator::kIn) {
    comparison.operands.push_back(BindOperand(relation.value, receiver, comparison, binder));
  } else if (relation.value.form == Expression::Form::kMarker) {
    const bool is_tuple = relation.form == Relation::Form::kTuple;
    const std::string name = is_tuple ? "in" + receiver.name : "in(" + receiver.name + ')';
    comparison.operands = {binder.Bind(relation.value, {name, Composite(kList, {receiver.type})})};
    comparison.operands_are_packed = true;
  } else {
    for (const Expression& value : relation.value.operands) {
      comparison.operands.push_back(BindOperand(value, receiver, comparison, binder));
    }
    if (comparison.operands.size() == 1) comparison.op = Operator::kEqual;
  }
  return comparison;
}

std::vector<Value> Comparison::EvaluateOperands(Scope& scope) const {
  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Term& operand : operands) values.push_back(operand.Evaluate(scope));
  if (!operands_are_packed) return values;
  if (!values[0]) throw Invalid("Invalid null value for the IN list of {}", column().name);
  return Unpack(*operands[0].type, *values[0]);
}

RowTest::RowTest(const Comparison& comparison, Scope& scope, TextAnalysis analysis)
    : column_(&comparison.column()),
      type_(comparison.type.get()),
      analysis_(analysis),
      op_(comparison.op),
      field_(comparison.field) {
  // Only a tuple of one column is tested like this, and it is as good as the column.
  const bool is_tuple = comparison.form == Relation::Form::kTuple;
  for (const Value& operand : comparison.EvaluateOperands(scope)) {
    const Value value = is_tuple && operand ? Unpack(*type_, *operand).front() : operand;
    operands_.push_back(value ? analysis_.Apply(*value) : OwnedValue());
  }
  if (is_tuple) type_ = column_->type.get();
  if (!comparison.element) return;
  element_ = comparison.element->Evaluate(scope);
  if (!element_) throw Invalid("Invalid null value for an element of {}", column_->name);
  if (column_->type->kind == kList && ToInteger(*element_) < 0) {
    throw Invalid("Invalid negative list index {}", ToInteger(*element_));
  }
}

RowTest::RowTest(const Column& column, const Value& value)
    : column_(&column), type_(column.type.get()), operands_{OwnedValue(value)} {}

bool RowTest::Passes(const Value& column_value) const {
  Value left = PartThatIsTested(column_value);
  if (op_ == Operator::kIsNotNull) return left.has_value();
  std::string analysed;
  if (left && analysis_.changes_text() && !IsContains(op_))
    left = analysed = analysis_.Apply(*left);
  const Operator op = op_ == Operator::kIn ? Operator::kEqual : op_;
  return std::ranges::any_of(operands_,
                             [&](const OwnedValue& right) { return Holds(op, left, right); });
}

Value RowTest::PartThatIsTested(const Value& whole) const {
  if (!whole || (!element_ && !field_)) return whole;
  const Type& type = *column_->type;
  const std::vector<Value> parts = Unpack(type, *whole);
  if (type.kind != kMap) {
    const std::size_t index = field_ ? *field_ : ToInteger(*element_);
    return index < parts.size() ? parts[index] : std::nullopt;
  }
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    if (Compare(*type.parts[0], *parts[i], *element_) == 0) return parts[i + 1];
  }
  return std::nullopt;
}

bool RowTest::Contains(std::string_view collection, std::string_view wanted) const {
  const std::vector<Value> parts = Unpack(*type_, collection);
  const std::size_t stride = type_->parts.size();
  for (std::size_t i = op_ == Operator::kContainsKey ? 0 : stride - 1; i < parts.size();
       i += stride) {
    const std::string part = analysis_.Apply(*parts[i]);
    // Inside a frozen collection, Cassandra tells apart values that sort as equal: 2.0 and 2.00.
    if (type_->multi_cell ? Compare(PartType(*type_, i), part, wanted) == 0 : part == wanted)
      return true;
  }
  return false;
}

bool RowTest::Holds(Operator op, const Value& left, const Value& right) const {
  if (!left || !right) {
    // A multi-cell collection with no elements is null.
    const Value& other = left ? left : right;
    const bool equal = !other || (!IsContains(op) && type_->multi_cell && type_->is_collection() &&
                                  Unpack(*type_, *other).empty());
    return op == Operator::kEqual ? equal : op == Operator::kNotEqual && !equal;
  }
  if (IsContains(op)) return Contains(*left, *right);
  if (op == Operator::kLike) return IsLike(*left, *right);

  const std::strong_ordering order =
      compares_as_ipv6_ ? AsIpv6(*left) <=> AsIpv6(*right) : Compare(*type_, *left, *right);
  if (order == 0) {
    return op == Operator::kEqual || op == Operator::kLessOrEqual ||
           op == Operator::kGreaterOrEqual;
  }
  return op == Operator::kNotEqual || (order < 0 ? IsUpperBound(op) : IsLowerBound(op));
}

}  // namespace gemel::wide_column
