// The statements that the generator writes, as a grammar.
//
// A pattern is CQL with `$names` in it. Each name is either another rule, or one of the words in
// statement_writer.cc, which fill in the table, its keys and values. A pattern with `$column` in it
// is about one column, and its `$value`, `$element` and so on are of that column's type.
//
// A production is open only if some column has all the traits that it needs. The rules that it
// refers to inherit those needs.
#pragma once

#include <span>
#include <string_view>

#include "validate/cql_generator/model.h"

namespace gemel::validate::cql {

struct Production {
  std::string_view rule;
  /// How often it is chosen, relative to the rule's other open productions.
  unsigned weight;
  Traits needs;
  std::string_view pattern;
  /// The name under which its uses are counted, if they are.
  std::string_view feature;
};

/// A statement starts from the rule `write`, `read` or `last_write`.
std::span<const Production> Grammar();

}  // namespace gemel::validate::cql
