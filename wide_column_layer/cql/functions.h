// CQL's built-in functions, operators and casts.
//
// A name stands for several overloads. Some are fixed, and others are made to fit the call, as
// min() is for whatever type it is given. The binder picks among them.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "wide_column_layer/cql/term.h"

namespace gemel::wide_column {

struct Function {
  std::vector<TypePtr> parameters;
  TypePtr result;
  /// One of these two is set.
  FunctionBody body;
  MakeAccumulator make_accumulator;
};
using Overloads = std::vector<Function>;

struct CallSite {
  /// The name with its underscores, such as to_json.
  std::string_view name;
  /// Gives an argument's type, or the likeliest for a literal. Throws if nothing tells.
  std::function<TypePtr(std::size_t)> argument_type;
  /// What the result must be, or null.
  TypePtr expected;
  const Table& table;
};

/// Throws if there is no such function. Takes today's names, and the older ones such as toJson.
Overloads FindOverloads(const CallSite& call);

/// The functions that make a value of type `to`.
Overloads CastsTo(TypeKind to);

/// The symbol of an operator's function, such as '+' for _add, or 0.
char OperatorSymbol(std::string_view function);

// aggregates.cc
std::unique_ptr<Accumulator> MakeFirst();
Overloads CountRows(const CallSite& call);
Overloads Count(const CallSite& call);
Overloads MinOrMax(const CallSite& call);
Overloads SumOrAverage(const CallSite& call);
/// collection_min, collection_sum and the like.
Overloads AggregateOfCollection(const CallSite& call);

// masking.cc
Overloads Masking(const CallSite& call);

/// How alike two vectors of floats are, from 0 to 1, by "cosine", "euclidean" or "dot_product".
float Similarity(std::string_view measure, std::string_view a, std::string_view b);

}  // namespace gemel::wide_column
