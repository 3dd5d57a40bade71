// What the parser of the filter language builds filters from.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "wide_column_layer/hbase/filters/filter.h"

namespace gemel::hbase {

/// One filter as it is written: Name(argument, ...).
struct FilterCall {
  struct Argument {
    std::string text;
    bool is_quoted = false;
  };

  std::string_view name;
  std::vector<Argument> arguments;
  bool is_reversed = false;
};

FilterPtr MakeFilter(const FilterCall& call);

using Comparison = std::function<bool(std::string_view bytes)>;

/// From an operator such as ">=" and a comparator such as "binary:abc".
Comparison MakeComparison(std::string_view relation, std::string_view comparator);

/// AND.
FilterPtr AllOf(std::vector<FilterPtr> filters);
/// OR.
FilterPtr AnyOf(std::vector<FilterPtr> filters);
/// SKIP: drops a whole row if any of its cells fails.
FilterPtr SkipFailingRows(FilterPtr filter);
/// WHILE: ends the scan at the first failure.
FilterPtr WhilePassing(FilterPtr filter);

}  // namespace gemel::hbase
