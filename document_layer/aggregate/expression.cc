#include "document_layer/aggregate/expression.h"

#include <algorithm>
#include <cctype>

#include "document_layer/context.h"
#include "document_layer/error.h"
#include "document_layer/query/path.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Value;
using ExpressionPtr = std::unique_ptr<Expression>;

/// Turns a function of the frame into an expression.
template <class Function>
ExpressionPtr MakeExpression(Function function) {
  class Adapter final : public Expression {
   public:
    explicit Adapter(Function function) : function_(std::move(function)) {}
    Value Evaluate(const Frame& frame) const override { return function_(frame); }

   private:
    Function function_;
  };
  return std::make_unique<Adapter>(std::move(function));
}

ExpressionPtr Literal(Value value, Context& /*context*/) {
  return MakeExpression([value](const Frame&) { return value; });
}

/// Unlike a filter's path, this maps over arrays and never takes a number for a position.
Value Follow(Value value, Path path, bson::Arena& arena) {
  if (value.is_document()) {
    const Value field = value.document().Get(path.head());
    return path.has_tail() ? Follow(field, path.tail(), arena) : field;
  }
  if (!value.is_array()) return {};
  bson::Builder found(arena.NewBuffer());
  for (const Value element : value.elements()) {
    if (!element.is_document()) continue;
    if (const Value part = Follow(element, path, arena); !part.missing()) found.Push(part);
  }
  return found.FinishArray();
}

ExpressionPtr ParseVariable(std::string_view name, Context& context) {
  if (const auto slot = context.variables.Find(name)) {
    return MakeExpression([slot](const Frame& frame) { return frame.context.variables[*slot]; });
  }
  if (name == "ROOT" || name == "CURRENT") {
    return MakeExpression([](const Frame& frame) { return Value(frame.root); });
  }
  if (name == "NOW") return Literal(context.now_as_date(), context);
  if (name == "REMOVE") return Literal(Value(), context);
  Fail(Location(17276), "the variable '{}' is not defined", name);
}

ExpressionPtr ParseReference(std::string_view text, Context& context) {
  if (text == "$") Fail(Location(16872), "'$' by itself is not a field path");
  if (!text.starts_with("$$")) {
    const Path path(text.substr(1));
    SplitFieldPath(path.text());
    return MakeExpression(
        [path](const Frame& frame) { return Follow(frame.root, path, frame.arena); });
  }
  const Path path(text.substr(2));
  ExpressionPtr variable = ParseVariable(path.head(), context);
  if (!path.has_tail()) return variable;
  SplitFieldPath(path.text());
  return MakeExpression([variable = std::move(variable), rest = path.tail()](const Frame& frame) {
    return Follow(variable->Evaluate(frame), rest, frame.arena);
  });
}

ExpressionPtr ParseArray(Value array, Context& context) {
  std::vector<ExpressionPtr> elements;
  for (const Value element : array.elements())
    elements.push_back(ParseExpression(element, context));
  return MakeExpression([elements = std::move(elements)](const Frame& frame) {
    bson::Builder result(frame.arena.NewBuffer());
    for (const ExpressionPtr& element : elements) result.Push(element->Evaluate(frame));
    return result.FinishArray();
  });
}

ExpressionPtr ParseObject(bson::Document object, Context& context) {
  std::vector<std::pair<std::string_view, ExpressionPtr>> fields;
  for (const bson::Field& field : object) {
    if (SplitFieldPath(field.name).size() > 1) {
      Fail(Location(16412), "the name '{}' in an expression must not hold a dot", field.name);
    }
    fields.emplace_back(field.name, ParseExpression(field.value, context));
  }
  return MakeExpression([fields = std::move(fields)](const Frame& frame) {
    bson::Builder result(frame.arena.NewBuffer());
    for (const auto& [name, expression] : fields) result.Add(name, expression->Evaluate(frame));
    return Value(result.Finish());
  });
}

struct Operator {
  std::string_view name;
  ExpressionPtr (*parse)(Value operand, Context& context);
};

constexpr Operator kOperators[] = {
    {"$literal", Literal},
};

}  // namespace

Variables::Slot Variables::Declare(std::string_view name) {
  const auto is_allowed = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_' || isascii(character) == 0;
  };
  const bool starts_well = !name.empty() && static_cast<unsigned char>(name[0]) >= 'a';
  if (!starts_well || !std::ranges::all_of(name, is_allowed)) {
    Fail(Code::kFailedToParse, "'{}' is not a valid name for a variable", name);
  }
  in_scope_.push_back({name, values_.size()});
  values_.emplace_back();
  return in_scope_.back().slot;
}

std::optional<Variables::Slot> Variables::Find(std::string_view name) const {
  for (auto known = in_scope_.rbegin(); known != in_scope_.rend(); ++known) {
    if (known->text == name) return known->slot;
  }
  return std::nullopt;
}

void Variables::EndScope(Slot first) {
  std::erase_if(in_scope_, [first](const Name& name) { return name.slot >= first; });
}

ExpressionPtr ParseExpression(Value written, Context& context) {
  if (written.is_string() && written.string().starts_with('$')) {
    return ParseReference(written.string(), context);
  }
  if (written.is_array()) return ParseArray(written, context);
  if (!written.is_document()) return Literal(written, context);
  const bson::Field first = written.document().First();
  if (!first.name.starts_with('$')) return ParseObject(written.document(), context);
  if (written.document().CountFields() > 1) {
    Fail(Location(15983), "the operator {} must be alone in its document", first.name);
  }
  const Operator* row = FindRow(kOperators, first.name);
  if (row == nullptr) Unsupported(fmt::format("the expression {}", first.name));
  return row->parse(first.value, context);
}

void DefineVariables(bson::Document let, Context& context) {
  for (const bson::Field& field : let) {
    const Value value =
        ParseExpression(field.value, context)->Evaluate({{}, context.constants, context});
    context.variables[context.variables.Declare(field.name)] = value;
  }
}

}  // namespace gemel::document
