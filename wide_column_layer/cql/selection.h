// What a SELECT makes of the rows that it reads: the selectors, their aggregates, and JSON.
//
// If any selector is an aggregate, or there is a GROUP BY, then rows are folded into groups. A
// column that stands outside any aggregate then gives its value in the group's first row.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "wide_column_layer/cql/binder.h"

namespace gemel::wide_column {

class Selection {
 public:
  /// The state of each aggregate.
  using Group = std::vector<std::unique_ptr<Accumulator>>;

  Selection(const syntax::Select& select, const Table& table, Binder& binder);

  const std::shared_ptr<const Metadata>& metadata() const { return metadata_; }
  /// The columns that any selector reads.
  const std::vector<const Column*>& columns() const { return columns_; }
  bool is_grouped() const { return is_grouped_; }

  /// Appends the result for scope.row.
  void AppendRow(Scope& scope, std::string& rows) const;

  Group StartGroup() const;
  void AddToGroup(Group& group, Scope& scope) const;
  void AppendGroup(const Group& group, Scope& scope, std::string& rows) const;

 private:
  void ExtractAggregates(Term& term);

  std::vector<Term> selectors_;
  std::vector<Term> aggregates_;
  std::vector<const Column*> columns_;
  bool is_grouped_ = false;
  std::vector<std::string> json_keys_;  // Empty unless it is SELECT JSON.
  std::shared_ptr<const Metadata> metadata_;
};

/// Adds the columns that a term reads to `columns`.
void CollectColumns(const Term& term, const Table& table, std::vector<const Column*>& columns);

}  // namespace gemel::wide_column
