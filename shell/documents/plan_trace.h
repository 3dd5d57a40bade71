// The trace of a document query is what `explain` says of it, cut down to a few lines. So it works
// on MongoDB too, and a server that nobody asks does nothing for it.
#pragma once

#include <vector>

#include "document_layer/bson/value.h"
#include "shell/outcome.h"

namespace gemel::shell {

/// Takes a reply to explain, from one server or from a router, for a query or a pipeline.
void TracePlan(document::bson::Document explanation, std::vector<TraceLine>& trace);

}  // namespace gemel::shell
