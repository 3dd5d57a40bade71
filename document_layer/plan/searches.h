// Plans a query that has $text or $near. Neither can be answered without its own kind of index, so
// there is nothing to choose between and no scan to fall back on.
#pragma once

#include "document_layer/plan/scans.h"

namespace gemel::document {

struct SearchPlan {
  StagePtr rows;
  /// The rows already come in the order of the query's sort.
  bool sorted = false;
};

/// The source's collection may be null.
SearchPlan PlanSearch(const Source& source);

/// The filter's $text or $near, or null. Fails if there are several, or one is where it cannot be.
const Condition* FindSearch(const Condition& filter);

}  // namespace gemel::document
