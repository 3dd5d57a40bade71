// The stages that answer $text.
#pragma once

#include "document_layer/plan/scans.h"
#include "document_layer/text/search.h"

namespace gemel::document::text {

/// Yields each record that has one of the search's terms, once. If the statement reads scores, they
/// come best first, with the score as their metadata. `access` fixes the fields before the text.
StagePtr MakeTextScan(Source source, const IndexAccess& access, const Search& search);

/// Stands above the fetch, where explain shows the search. `needs_scores` says that the rows came
/// from more than a text scan, and so must be scored here.
StagePtr MakeTextMatch(StagePtr rows, const Source& source, const Index& index,
                       const Search& search, bool needs_scores);

}  // namespace gemel::document::text
