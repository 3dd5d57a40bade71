// An aggregation expression, compiled to a tree.
//
//   {$add: ["$price", {$multiply: [2, 3]}]}   becomes   $add(field price, constant 6)
//
// Evaluating copies nothing that already exists: a field's value points into the document, and only
// what is newly made goes into the frame's arena. What depends on no document is worked out while
// compiling, so as in MongoDB {$divide: [1, 0]} fails even on an empty collection.
//
// The operators are rows of the tables in operators/.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "document_layer/bson/builder.h"
#include "document_layer/bson/value.h"

namespace gemel::document {

struct Context;

/// What one evaluation works on.
struct Frame {
  bson::Document root;
  bson::Arena& arena;
  Context& context;

  /// The same, but making its values in another arena.
  Frame In(bson::Arena& other) const { return {root, other, context}; }
};

class Expression {
 public:
  virtual ~Expression() = default;

  /// The result lasts as long as the frame's document and arena do.
  virtual bson::Value Evaluate(const Frame& frame) const = 0;

  /// The value, if it is the same for every document.
  virtual std::optional<bson::Value> constant() const { return std::nullopt; }
};

using ExpressionPtr = std::unique_ptr<Expression>;

/// The result points into `written`.
ExpressionPtr ParseExpression(bson::Value written, Context& context);

ExpressionPtr MakeConstant(bson::Value value);
/// What "$path" means.
ExpressionPtr MakeFieldPath(std::string_view path, Context& context);
ExpressionPtr MakeArray(std::vector<ExpressionPtr> elements, Context& context);

/// Evaluates an expression that reads no document. The result lasts as long as the context.
bson::Value EvaluateOnce(const Expression& expression, Context& context);

/// Declares the constants of a command's `let`.
void DefineVariables(bson::Document definitions, Context& context);

/// Fails unless `name` could be one part of a field path.
void CheckFieldName(std::string_view name);

/// Whether MongoDB has an operator of this name, even if Gemel refuses it.
bool IsExpressionOperator(std::string_view name);

/// The operators that are supported.
std::vector<std::string_view> ExpressionOperatorNames();

}  // namespace gemel::document
