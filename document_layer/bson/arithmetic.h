// Arithmetic across the four number types. A result has the wider type of its operands, in the
// order int, long, double, decimal, and an int that overflows becomes a long.
#pragma once

#include <optional>

#include "document_layer/bson/builder.h"
#include "document_layer/bson/value.h"

namespace gemel::document::bson {

Type WiderType(Type left, Type right);

// Both operands must be numbers. These give nothing if a long overflows, because what happens then
// is the caller's rule: an update fails, while an expression goes on in doubles.
std::optional<Value> Add(Value left, Value right, Arena& arena);
std::optional<Value> Subtract(Value left, Value right, Arena& arena);
std::optional<Value> Multiply(Value left, Value right, Arena& arena);

}  // namespace gemel::document::bson
