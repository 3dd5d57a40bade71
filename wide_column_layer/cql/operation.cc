#include "wide_column_layer/cql/operation.h"

#include <algorithm>
#include <limits>

#include "storage/key_encoding.h"
#include "wide_column_layer/cql/comparison.h"
#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/types/ordering.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {

using Form = syntax::Assignment::Form;
using enum TypeKind;

namespace {

std::string_view FieldPath(std::size_t field, Scope& scope) {
  return scope.Keep(Serialize(static_cast<std::uint16_t>(field)));
}

// A map's cell holds its key too, since the path cannot be decoded.
Cell MapCell(const Column& column, const Value& key, const Value& value, const Stamp& stamp,
             Scope& scope) {
  const std::string_view path = scope.Keep(SortKey(*column.type->parts[0], key));
  if (!value) return stamp.Tombstone(column.id, path);
  std::string entry;
  AppendBytes(entry, key);
  return stamp.Live(column.id, scope.Keep(std::move(entry.append(*value))), path);
}

// Copied, because the row that they come from is gone by the time that they are written.
std::vector<Cell> CurrentListCells(const Column& column, Scope& scope) {
  std::vector<Cell> cells = scope.row != nullptr ? scope.row->CellsOf(column) : std::vector<Cell>();
  for (Cell& cell : cells) cell.path = scope.Keep(std::string(cell.path));
  return cells;
}

}  // namespace

Operation::Operation(const syntax::Assignment& assignment, const Column& column, Binder& binder)
    : column_(&column), form_(assignment.form) {
  if (column.in_primary_key()) throw Invalid("PRIMARY KEY part {} cannot be changed", column.name);
  const Type& type = *column.type;
  const Receiver receiver = BindTarget(assignment.target, binder);
  if (form_ == Form::kDelete) return;

  if (type.kind == kCounter && form_ == Form::kSet) {
    throw Invalid("Counter {} cannot be set, only incremented and decremented", column.name);
  }
  const bool can_add = type.kind == kCounter || (type.is_collection() && type.multi_cell);
  if (form_ != Form::kSet && (!can_add || (form_ == Form::kPrepend && type.kind != kList))) {
    throw Invalid("Invalid operation for column {} of type {}", column.name, TypeName(type));
  }
  value_ = binder.Bind(assignment.value, receiver);
}

Receiver Operation::BindTarget(const syntax::Target& target, Binder& binder) {
  const Type& type = *column_->type;
  Receiver whole{column_->name, column_->type};
  if (!target.element && !target.field) {
    const bool removes_keys = form_ == Form::kSubtract && type.kind == kMap;
    return removes_keys ? Receiver{whole.name, Composite(kSet, {type.parts[0]})} : whole;
  }
  if (!type.multi_cell) throw Invalid("Column {} can only be changed as a whole", whole.name);
  if (target.field) {
    field_ = type.FindField(*target.field);
    if (!field_) throw Invalid("Column {} has no field {}", whole.name, *target.field);
    return PartOf(whole, *field_);
  }
  if (type.kind == kSet && form_ == Form::kDelete) {
    element_ = binder.Bind(*target.element, PartOf(whole, 0));
    return whole;
  }
  const auto [key, value] = ElementReceivers(*column_);
  element_ = binder.Bind(*target.element, key);
  return value;
}

bool Operation::needs_row() const {
  return column_->type->kind == kList && (element_ || form_ == Form::kSubtract);
}

void Operation::AddCells(const Stamp& stamp, Scope& scope, std::vector<Cell>& cells) const {
  if (value_.IsUnset(scope)) return;
  if (element_ || field_) return ChangePart(stamp, scope, cells);
  const Type& type = *column_->type;
  const Value value = value_.Evaluate(scope);

  if (type.kind == kCounter && form_ == Form::kDelete) {
    // Cassandra never lets a counter that was deleted by name count again.
    cells.push_back(Stamp{std::numeric_limits<Timestamp>::max(), stamp.now}.Tombstone(column_->id));
  } else if (type.kind == kCounter) {
    if (!value || value->empty()) throw Invalid("Invalid null value for counter increment");
    const std::int64_t step = ToInteger(*value);
    if (form_ == Form::kSubtract && step == INT64_MIN)
      throw Invalid("The negation of {} overflows", step);
    // The path only keeps two increments of one statement apart, until the replica adds them up.
    cells.push_back(stamp.Live(column_->id,
                               scope.Keep(Serialize(form_ == Form::kAdd ? step : -step)),
                               scope.Keep(Serialize(cells.size()))));
  } else if (!type.multi_cell || form_ == Form::kDelete) {
    cells.push_back(stamp.Write(column_->id, value));
  } else if (form_ == Form::kSubtract) {
    if (value) RemoveElements(*value, stamp, scope, cells);
  } else {
    // The old elements are deleted a moment earlier, or the tombstone would hide the new ones too.
    if (form_ == Form::kSet)
      cells.push_back(Stamp{stamp.timestamp - 1, stamp.now}.Tombstone(column_->id));
    if (value) AddElements(*value, stamp, scope, cells);
  }
}

void Operation::ChangePart(const Stamp& stamp, Scope& scope, std::vector<Cell>& cells) const {
  const Value value = value_.Evaluate(scope);
  if (field_) return cells.push_back(stamp.Write(column_->id, value, FieldPath(*field_, scope)));

  const bool is_list = column_->type->kind == kList;
  if (is_list && form_ == Form::kDelete && element_->IsUnset(scope)) return;
  const Value key = element_->Evaluate(scope);
  if (!key) throw Invalid("Invalid null value for an element of {}", column_->name);
  if (!is_list) return cells.push_back(MapCell(*column_, key, value, stamp, scope));

  const std::vector<Cell> list = CurrentListCells(*column_, scope);
  const std::int64_t index = ToInteger(*key);
  if (index < 0 || index >= std::ssize(list)) {
    throw Invalid("List index {} out of bound, list has size {}", index, list.size());
  }
  cells.push_back(stamp.Write(column_->id, value, list[index].path));
}

void Operation::AddElements(std::string_view elements, const Stamp& stamp, Scope& scope,
                            std::vector<Cell>& cells) const {
  const Type& type = *column_->type;
  const std::vector<Value> parts = Unpack(type, elements);
  // A list is ordered by the server's clock, not the write's timestamp. Prepending counts
  // backwards.
  const Timestamp added_at = type.kind == kList ? scope.node.NextTimestamp() : 0;
  for (std::size_t i = 0; i < parts.size(); i += type.kind == kMap ? 2 : 1) {
    if (type.kind == kMap) {
      cells.push_back(MapCell(*column_, parts[i], parts[i + 1], stamp, scope));
    } else if (type.kind == kUser) {
      if (parts[i]) cells.push_back(stamp.Live(column_->id, *parts[i], FieldPath(i, scope)));
    } else {
      std::string path;
      if (type.kind == kSet) {
        AppendSortKey(path, *type.parts[0], parts[i]);
      } else {
        storage::AppendKeyInteger(path, form_ == Form::kPrepend ? -added_at : added_at);
        AppendInt(path, i);
      }
      cells.push_back(stamp.Live(column_->id, *parts[i], scope.Keep(std::move(path))));
    }
  }
}

void Operation::RemoveElements(std::string_view elements, const Stamp& stamp, Scope& scope,
                               std::vector<Cell>& cells) const {
  const Type& type = *column_->type;
  const Type& key_type = *type.parts[0];
  std::vector<Value> unwanted = Unpack(Type{kList, {type.parts[0]}}, elements);
  if (type.kind != kList) {
    for (const Value& key : unwanted) {
      cells.push_back(stamp.Tombstone(column_->id, scope.Keep(SortKey(key_type, key))));
    }
    return;
  }
  std::ranges::sort(unwanted);
  for (const Cell& cell : CurrentListCells(*column_, scope)) {
    if (!std::ranges::binary_search(unwanted, Value(cell.value))) continue;
    cells.push_back(stamp.Tombstone(column_->id, cell.path));
  }
}

}  // namespace gemel::wide_column
