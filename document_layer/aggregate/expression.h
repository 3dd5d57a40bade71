// Expressions, such as {$multiply: ["$price", 2]}: compiled once to a tree, then evaluated for each
// document. They serve pipelines, projections, $expr and pipeline updates alike.
#pragma once

#include <memory>

#include "document_layer/bson/builder.h"

namespace gemel::document {

struct Context;

/// What an expression is evaluated against.
struct Frame {
  bson::Document root;
  /// For values that must be built. The caller resets it once it is done with the result.
  bson::Arena& arena;
  Context& context;
};

class Expression {
 public:
  virtual ~Expression() = default;

  /// The result may be missing, and may point into the document, the arena or the request.
  virtual bson::Value Evaluate(const Frame& frame) const = 0;
};

std::unique_ptr<Expression> ParseExpression(bson::Value written, Context& context);

/// Evaluates a command's `let`, and declares its variables.
void DefineVariables(bson::Document let, Context& context);

}  // namespace gemel::document
