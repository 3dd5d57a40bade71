// Chooses among candidate plans by running them all a little, in turn.
//
// The first to finish, or to fill a first batch, wins, and is then run afresh: rows from the race
// could be stale by the time they were wanted. The winner is cached for the query's shape. If a
// cached plan proves ten times slower than when it won, the race is held again there and then, and
// the new winner leaves out the few records that were already returned.
#pragma once

#include <functional>
#include <vector>

#include "document_layer/plan/scans.h"

namespace gemel::document {

struct Candidate {
  /// What the cache knows the candidate by.
  std::vector<IndexId> indexes;
  /// Makes its stages, which filter and sort but do not skip or limit.
  std::function<StagePtr()> build;
};

/// On a tie the earlier candidate wins. `wanted` is how many rows the query can use at most.
StagePtr MakeTrial(Source source, std::vector<Candidate> candidates,
                   std::optional<std::int64_t> wanted);

}  // namespace gemel::document
