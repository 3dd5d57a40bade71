// The stages that read storage. Those that take a query apply its filter.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "document_layer/plan/index_access.h"
#include "document_layer/plan/planner.h"
#include "document_layer/plan/stage.h"

namespace gemel::document {

/// What a stage that reads storage works on.
struct Source {
  std::shared_ptr<const Query> query;
  std::shared_ptr<Collection> collection;
  Context& context;

  /// Points `row` at the document of its record, if that still exists. `buffer` may get to hold it.
  bool Fetch(Row& row, std::string& buffer) const;
  /// A hint that these records, or as many as a Foresight holds, are about to be fetched.
  void Foresee(std::span<const RecordId> records) const;
};

StagePtr MakeCollectionScan(Source source, Direction direction);

/// The one document with this _id: two look-ups and no cursor.
StagePtr MakeIdLookup(Source source, bson::Value id);

// These five yield each record once, and no documents.
StagePtr MakeIndexScan(Source source, IndexAccess access);
/// Leaves out the keys whose own values fail one of `tests`, so that they need not be fetched.
StagePtr MakeSiftingScan(Source source, IndexAccess access, std::vector<const Condition*> tests);
/// Each access must come in the order of the query's sort, and so does the result.
StagePtr MakeSortMerge(const Source& source, std::vector<IndexAccess> accesses);
StagePtr MakeUnion(std::vector<StagePtr> inputs);
/// Both inputs must come in the order of their records.
StagePtr MakeIntersection(StagePtr left, StagePtr right);

/// `exact` is only for explain, which shows no filter where the bounds say it all.
StagePtr MakeFetch(StagePtr records, Source source, bool exact);

/// An index scan that makes documents of its keys, with only the index's fields.
StagePtr MakeCoveredScan(Source source, IndexAccess access);

// For the stages that have several inputs.
void DescribeInputs(bson::Builder& out, std::span<const StagePtr> inputs, bool with_counts);
std::optional<std::string> FirstIndexKeyOf(const Row& row, std::span<const StagePtr> inputs);

}  // namespace gemel::document
