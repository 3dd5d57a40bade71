// One change to one column, such as v = 1 or s = s + {2}, and the cells that it writes.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "wide_column_layer/cql/binder.h"

namespace gemel::wide_column {

/// The times that a statement puts on its cells.
struct Stamp {
  Timestamp timestamp = kNoTimestamp;
  Seconds now = 0;
  std::int32_t ttl_seconds = 0;

  Cell Live(ColumnId column, std::string_view value = {}, std::string_view path = {}) const {
    if (ttl_seconds == 0) return {column, CellKind::kPermanent, 0, timestamp, 0, path, value};
    return {column, CellKind::kExpiring, ttl_seconds, timestamp, now + ttl_seconds, path, value};
  }

  Cell Tombstone(ColumnId column, std::string_view path = {}) const {
    return {column, CellKind::kTombstone, 0, timestamp, now, path};
  }

  /// Writing null is deleting.
  Cell Write(ColumnId column, const Value& value, std::string_view path = {}) const {
    return value ? Live(column, *value, path) : Tombstone(column, path);
  }
};

class Operation {
 public:
  /// Throws unless the column allows such a change.
  Operation(const syntax::Assignment& assignment, const Column& column, Binder& binder);

  const Column& column() const { return *column_; }

  /// A list's cells are named by when they were added, so finding one takes a read.
  bool needs_row() const;

  /// If needs_row(), scope.row is the row as it is now, or null if there is none.
  void AddCells(const Stamp& stamp, Scope& scope, std::vector<Cell>& cells) const;

 private:
  Receiver BindTarget(const syntax::Target& target, Binder& binder);
  void ChangePart(const Stamp& stamp, Scope& scope, std::vector<Cell>& cells) const;
  void AddElements(std::string_view elements, const Stamp& stamp, Scope& scope,
                   std::vector<Cell>& cells) const;
  void RemoveElements(std::string_view elements, const Stamp& stamp, Scope& scope,
                      std::vector<Cell>& cells) const;

  const Column* column_;
  syntax::Assignment::Form form_ = syntax::Assignment::Form::kSet;
  /// The key or index of the element, or the number of the field, that is changed.
  std::optional<Term> element_;
  std::optional<std::size_t> field_;
  Term value_;
};

}  // namespace gemel::wide_column
