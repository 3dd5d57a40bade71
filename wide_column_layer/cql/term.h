// An expression after binding: it has a type, and no names are left in it.
#pragma once

#include <cstddef>
#include <forward_list>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "wide_column_layer/cql/statement.h"
#include "wide_column_layer/rows/live_row.h"

namespace gemel::wide_column {

/// What a term may refer to while it is evaluated.
struct Scope {
  Node& node;
  std::span<const BoundValue> values;
  const LiveRow* row = nullptr;
  /// The results of a group's aggregates.
  std::span<const OwnedValue> aggregated;
  /// Holds computed values, so that evaluating can always return a view.
  std::forward_list<std::string> kept;
  std::size_t computed_bytes = 0;

  std::string_view Keep(std::string bytes) { return kept.emplace_front(std::move(bytes)); }
};

using Arguments = std::span<const Value>;
using FunctionBody = std::function<OwnedValue(Arguments, Scope&)>;

/// The running state of one aggregate over one group of rows.
class Accumulator {
 public:
  virtual ~Accumulator() = default;
  virtual void Add(const Value& value) = 0;
  virtual OwnedValue Total() const = 0;
};
using MakeAccumulator = std::function<std::unique_ptr<Accumulator>()>;

struct Term {
  enum class Kind {
    kConstant,
    kMarker,      // The index-th bound value.
    kColumn,      // The row's column at position `index`.
    kCall,        // body(arguments)
    kCellTimes,   // The same, but the body looks at the row's cells.
    kAggregate,   // Feeds its argument to an accumulator; a Selection replaces it by kAggregated.
    kAggregated,  // The index-th result of the group.
  };

  Kind kind = Kind::kConstant;
  TypePtr type;
  OwnedValue constant;
  std::size_t index = 0;
  std::vector<Term> arguments;
  FunctionBody body;
  MakeAccumulator make_accumulator;

  /// The result lasts as long as the term, the scope and what the scope refers to. Throws if a
  /// bound value is unset, or is not of its marker's type.
  Value Evaluate(Scope& scope) const;

  bool IsUnset(const Scope& scope) const {
    return kind == Kind::kMarker && scope.values[index].unset;
  }
};

}  // namespace gemel::wide_column
