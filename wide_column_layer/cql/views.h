// Materialized views: tables that hold the rows of another under a different key.
//
// A write to the base table is first tried out on a copy of the rows that it touches. The view's
// rows for the old state are erased and those for the new state written, in one batch with the
// write itself. A view row keeps its cells' expiry times, so it also goes when they do.
//
// A shortcut: view rows are replaced, not merged. That is right as long as a view row lives on the
// same node as its base row.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "wide_column_layer/cql/restrictions.h"

namespace gemel::wide_column {

/// A view's definition, bound to its base table.
class ViewFeed {
 public:
  ViewFeed(TablePtr view, const Catalog& catalog);

  const Table& base() const { return *base_; }

  /// The view's row for a row of the base table, if it has one.
  std::optional<RowUpdate> RowFor(const LiveRow& row, Node& node) const;

 private:
  std::vector<Cell> CellsOfViewRow(const LiveRow& row) const;

  TablePtr view_;
  TablePtr base_;
  std::unique_ptr<Restrictions> where_;
  /// For each of the view's columns, the base table's.
  std::vector<const Column*> sources_;
  /// The column that is in the view's key but not in the base table's, if any.
  const Column* extra_key_column_ = nullptr;
};

/// Adds to `mutation` what its updates of `base` do to the views.
void UpdateViews(Node& node, const Table& base, std::span<const ViewFeed> views,
                 Mutation& mutation);

}  // namespace gemel::wide_column
