// The expressions that only a selector may hold, because they read a row: columns, their fields and
// elements, and the times of their cells. Also the names that selectors give their results.
#include <algorithm>

#include "wide_column_layer/cql/binder.h"
#include "wide_column_layer/types/ordering.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {

using syntax::Expression;
using Form = Expression::Form;
using enum TypeKind;

namespace {

bool AsksForCellTimes(const Expression& e) {
  return e.form == Form::kCall && e.operands.size() == 1 &&
         (e.text == "writetime" || e.text == "maxwritetime" || e.text == "ttl");
}

bool IsInRange(const Type& type, std::string_view key, const Value& from, const Value& to) {
  return (!from || Compare(type, key, *from) >= 0) && (!to || Compare(type, key, *to) <= 0);
}

// The arguments are a set or map, then one key or the two ends of a range of keys.
OwnedValue SelectElements(const Type& type, Arguments arguments) {
  if (!arguments[0]) return std::nullopt;
  const bool is_range = arguments.size() > 2;
  if (!is_range && !arguments[1]) throw Invalid("Invalid null value for element selection");
  const std::vector<Value> parts = Unpack(type, *arguments[0]);
  const std::size_t stride = type.parts.size();
  std::vector<Value> selected;
  for (auto entry = parts.begin(); entry != parts.end(); entry += stride) {
    if (!IsInRange(*type.parts[0], **entry, arguments[1], arguments.back())) continue;
    selected.insert(selected.end(), entry, entry + stride);
  }
  if (selected.empty() && (!is_range || type.multi_cell)) return std::nullopt;
  return is_range ? Pack(type, selected) : OwnedValue(selected.back());
}

// One entry for each cell that is asked about. A field that is not set has an entry with no cell.
std::vector<std::optional<Cell>> SelectCells(const Column& column, const LiveRow& row,
                                             std::optional<std::size_t> field, Arguments keys) {
  const Type& type = *column.type;
  const bool by_field = type.multi_cell && type.kind == kUser;
  std::vector<std::optional<Cell>> selected;
  for (const Cell& cell : row.CellsOf(column)) {
    if (by_field) {
      selected.resize(type.parts.size());
      selected.at(ToInteger(cell.path)) = cell;
    } else if (keys.empty() || !type.multi_cell ||
               ((!keys.front() || cell.path >= SortKey(*type.parts[0], keys.front())) &&
                (!keys.back() || cell.path <= SortKey(*type.parts[0], keys.back())))) {
      selected.emplace_back(cell);
    }
  }
  if (by_field && field && !selected.empty()) return {selected[*field]};
  return selected;
}

OwnedValue TimeOfCell(const std::optional<Cell>& cell, bool wants_ttl, Seconds now) {
  if (!cell || (wants_ttl && cell->kind != CellKind::kExpiring)) return std::nullopt;
  return wants_ttl ? FromInteger(kInt, cell->local_time - now) : Serialize(cell->timestamp);
}

std::string TypeAsCql(const syntax::TypeName& type) {
  constexpr std::array kWords = {"", "", "list", "set", "map", "tuple", "vector", "frozen"};
  if (type.arguments.empty()) return type.name.name == "varchar" ? "text" : type.name.name;
  const std::string dimension = type.dimension > 0 ? fmt::format(", {}", type.dimension) : "";
  return fmt::format("{}<{}{}>", kWords.at(static_cast<std::size_t>(type.form)),
                     Join(type.arguments, ", ", TypeAsCql), dimension);
}

// Writes one level of an expression, and lets `show` write its operands.
std::string Show(const Expression& e, const std::function<std::string(const Expression&)>& show) {
  std::vector<std::string> parts;
  for (const Expression& operand : e.operands) {
    const bool is_open_end = e.form == Form::kElementRange && operand.form == Form::kNull;
    parts.push_back(is_open_end ? "" : show(operand));
  }
  switch (e.form) {
    case Form::kLiteral:
      // In a column's name, Cassandra does not double the quotes inside a string.
      return e.literal == syntax::LiteralKind::kString ? '\'' + e.text + '\'' : e.text;
    case Form::kNull:
      return "NULL";
    case Form::kMarker:
      return "?";
    case Form::kColumn:
      return e.text;
    case Form::kCall:
      if (e.text == "_negate" && parts.size() == 1) return '-' + parts[0];
      if (const char op = OperatorSymbol(e.text)) return Join(parts, fmt::format(" {} ", op));
      return fmt::format("{}{}({})", AsksForCellTimes(e) ? "" : "system.", e.text,
                         Join(parts, ", "));
    case Form::kCast:
      return fmt::format("cast({} as {})", parts[0], TypeAsCql(*e.type));
    case Form::kTypeHint:
      return fmt::format("({}){}", TypeAsCql(*e.type), parts[0]);
    case Form::kList:
      return '[' + Join(parts, ", ") + ']';
    case Form::kTuple:
      return '(' + Join(parts, ", ") + ')';
    case Form::kField:
      return parts[0] + '.' + e.text;
    case Form::kElement:
      return fmt::format("{}[{}]", parts[0], parts[1]);
    case Form::kElementRange:
      return fmt::format("{}[{}..{}]", parts[0], parts[1], parts[2]);
    default:
      break;
  }
  std::string inside;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) inside += e.form == Form::kMap && i % 2 == 1 ? ": " : ", ";
    inside += e.form == Form::kUserValue ? QuoteName(e.fields[i]) + ": " + parts[i] : parts[i];
  }
  return '{' + inside + '}';
}

}  // namespace

std::string ToCql(const Expression& expression) {
  // A view's WHERE clause is stored as this text and parsed again.
  const bool is_string =
      expression.form == Form::kLiteral && expression.literal == syntax::LiteralKind::kString;
  return is_string ? Quote(expression.text) : Show(expression, ToCql);
}

std::string Binder::NameOf(const Expression& selector) {
  const auto& operands = selector.operands;
  const bool counts_literal =
      selector.text == "count" && operands.size() == 1 && operands[0].form == Form::kLiteral;
  if (selector.form == Form::kCall && (selector.text == "count_rows" || counts_literal))
    return "count";
  if (selector.form == Form::kCast) {
    const Function& cast = Resolve(selector, nullptr);
    if (cast.parameters[0]->kind == cast.result->kind) return NameOf(operands[0]);
  }
  return Show(selector, [&](const Expression& operand) { return NameOf(operand); });
}

bool Binder::IsSelectorOnly(const Expression& expression) const {
  return expression.form == Form::kColumn || expression.form >= Form::kField ||
         (in_selector_ && AsksForCellTimes(expression));
}

TypePtr Binder::TypeOfSelector(const Expression& selector) {
  if (selector.form == Form::kColumn) return table().GetColumn(selector.text).type;
  const Expression& operand = selector.operands[0];
  const TypePtr whole = LikelyType(operand);
  if (selector.form == Form::kCall) {
    const TypePtr time = Native(selector.text == "ttl" ? kInt : kBigint);
    return whole->multi_cell && selector.text != "maxwritetime" ? Composite(kList, {time}) : time;
  }
  if (selector.form == Form::kField) {
    if (const auto field = whole->FindField(selector.text)) return whole->parts[*field];
    throw Invalid("{} of type {} has no field {}", ToCql(operand), TypeName(*whole), selector.text);
  }
  if (whole->kind != kSet && whole->kind != kMap) {
    throw Invalid("Element selection is only allowed on sets and maps, but {} is a {}",
                  ToCql(operand), TypeName(*whole));
  }
  return selector.form == Form::kElement ? whole->parts.back() : whole;
}

std::vector<Term> Binder::BindElementKeys(const Expression& selector) {
  const Receiver whole{ToCql(selector.operands[0]), KnownType(selector.operands[0])};
  std::vector<Term> keys;
  for (const Expression& key : std::span(selector.operands).subspan(1)) {
    keys.push_back(Bind(key, PartOf(whole, 0)));
  }
  return keys;
}

Term Binder::BindSelectorOnly(const Expression& selector) {
  Term term{.kind = Term::Kind::kCall, .type = TypeOfSelector(selector)};
  if (selector.form == Form::kColumn) {
    return {Term::Kind::kColumn, term.type, {}, table().GetColumn(selector.text).position};
  }
  if (selector.form == Form::kCall) return BindCellTimes(selector);

  const TypePtr whole = KnownType(selector.operands[0]);
  term.arguments = BindElementKeys(selector);
  term.arguments.insert(term.arguments.begin(), Bind(selector.operands[0], {"", whole}));
  if (selector.form == Form::kField) {
    term.body = [whole, field = *whole->FindField(selector.text)](Arguments a, Scope&) {
      return OwnedValue(a[0] ? Unpack(*whole, *a[0])[field] : std::nullopt);
    };
  } else {
    term.body = [whole](Arguments a, Scope&) { return SelectElements(*whole, a); };
  }
  return term;
}

Term Binder::BindCellTimes(const Expression& call) {
  const Expression& subject = call.operands[0];
  const bool is_part = subject.form >= Form::kField;
  const Expression& name = is_part ? subject.operands[0] : subject;
  if (name.form != Form::kColumn) {
    throw Error(ErrorCode::kSyntax, "{}() takes a column, or one element or field of one",
                call.text);
  }
  const Column& column = table().GetColumn(name.text);
  if (column.in_primary_key()) {
    throw Invalid("Cannot use selection function {} on PRIMARY KEY part {}", call.text,
                  column.name);
  }

  Term term{.kind = Term::Kind::kCellTimes, .type = TypeOfSelector(call), .index = column.position};
  if (is_part) term.arguments = BindElementKeys(subject);
  const auto field =
      subject.form == Form::kField ? column.type->FindField(subject.text) : std::nullopt;
  const bool wants_ttl = call.text == "ttl";
  const bool wants_list = term.type->kind == kList;
  term.body = [=, &column](Arguments keys, Scope& scope) -> OwnedValue {
    const auto cells = SelectCells(column, *scope.row, field, keys);
    if (cells.empty()) return std::nullopt;
    if (!wants_list) {
      const auto newest = std::ranges::max(
          cells, {}, [](const auto& cell) { return cell ? cell->timestamp : kNoTimestamp; });
      return TimeOfCell(newest, wants_ttl, scope.row->now());
    }
    // Unlike any other list, this one may hold nulls.
    std::string list = FromInteger(kInt, std::ssize(cells));
    for (const auto& cell : cells) AppendBytes(list, TimeOfCell(cell, wants_ttl, scope.row->now()));
    return list;
  };
  return term;
}

}  // namespace gemel::wide_column
