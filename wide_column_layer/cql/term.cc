#include "wide_column_layer/cql/term.h"

#include "base/vigil.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {

Value Term::Evaluate(Scope& scope) const {
  switch (kind) {
    case Kind::kConstant:
      return constant;
    case Kind::kColumn:
      return (*scope.row)[index];
    case Kind::kAggregated:
      return scope.aggregated[index];
    case Kind::kMarker: {
      const auto& [value, unset] = scope.values[index];
      if (unset) throw Invalid("Invalid unset value for bind marker {}", index);
      if (!value) return value;
      Validate(*type, *value);
      // A client need not sort a set or map.
      return type->is_collection() ? scope.Keep(Pack(*type, Unpack(*type, *value))) : value;
    }
    case Kind::kCall:
    case Kind::kCellTimes: {
      std::vector<Value> values;
      values.reserve(arguments.size());
      for (const Term& argument : arguments) values.push_back(argument.Evaluate(scope));
      OwnedValue result = body(values, scope);
      Vigil::Look();
      if (result)
        CheckComputedSize(scope.computed_bytes += result->size(), "What is computed for a row");
      return result ? Value(scope.Keep(*std::move(result))) : std::nullopt;
    }
    case Kind::kAggregate:
      break;
  }
  Abort("only a selection binds aggregates, and it replaces them");
}

}  // namespace gemel::wide_column
