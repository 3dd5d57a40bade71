#include "document_layer/bson/arithmetic.h"

#include <functional>

#include "document_layer/bson/decimal.h"

namespace gemel::document::bson {
namespace {

template <class Operation>
std::optional<Value> Combine(Value left, Value right, Arena& arena, Operation operation) {
  const Type type = WiderType(left.type(), right.type());
  if (type == Type::kDecimal) return arena.Keep(operation(left.ToDecimal(), right.ToDecimal()));
  if (type == Type::kDouble) return operation(left.ToDouble(), right.ToDouble());
  const __int128_t exact = operation(__int128_t{left.integer()}, __int128_t{right.integer()});
  const auto result = static_cast<std::int64_t>(exact);
  if (result != exact) return std::nullopt;
  return type == Type::kInt32 ? Value::Integer(result) : Value(result);
}

}  // namespace

Type WiderType(Type left, Type right) {
  for (const Type type : {Type::kDecimal, Type::kDouble, Type::kInt64}) {
    if (left == type || right == type) return type;
  }
  return Type::kInt32;
}

std::optional<Value> Add(Value left, Value right, Arena& arena) {
  return Combine(left, right, arena, std::plus());
}

std::optional<Value> Subtract(Value left, Value right, Arena& arena) {
  return Combine(left, right, arena, std::minus());
}

std::optional<Value> Multiply(Value left, Value right, Arena& arena) {
  return Combine(left, right, arena, std::multiplies());
}

}  // namespace gemel::document::bson
