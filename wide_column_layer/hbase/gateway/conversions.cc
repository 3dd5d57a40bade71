#include "wide_column_layer/hbase/gateway/conversions.h"

#include <algorithm>
#include <utility>

namespace gemel::hbase {
namespace {

void MoveInto(thrift::Version& version, Cell& cell) {
  version.value = std::move(cell.value);
  version.timestamp = cell.timestamp;
}

Row RowOf(thrift::RowResult& result) {
  Row row{.key = std::move(result.row)};
  row.cells.reserve(result.columns.size() + result.sorted_columns.size());
  for (auto& [column, version] : result.columns) {
    row.cells.push_back({column, version.timestamp, std::move(version.value)});
  }
  // A map has "f1:a" before "f:a".
  std::ranges::sort(row.cells, {}, [](const Cell& cell) { return ColumnName(cell.column); });
  for (thrift::NamedVersion& named : result.sorted_columns) {
    row.cells.push_back(
        {std::move(named.column), named.version.timestamp, std::move(named.version.value)});
  }
  return row;
}

}  // namespace

thrift::FamilyDescriptor ToThrift(const Family& family) {
  thrift::FamilyDescriptor descriptor;
  descriptor.name = family.name + ":";
  descriptor.versions = family.versions;
  descriptor.ttl_seconds = family.ttl_seconds;
  descriptor.compression = family.compression;
  descriptor.bloom_filter = family.bloom_filter;
  descriptor.in_memory = family.in_memory;
  descriptor.caches_blocks = family.caches_blocks;
  return descriptor;
}

Family FromThrift(const thrift::FamilyDescriptor& family) {
  return {.name = std::string(ColumnName(family.name).family),
          .versions = family.versions,
          .ttl_seconds = family.ttl_seconds,
          .compression = family.compression,
          .bloom_filter = family.bloom_filter,
          .in_memory = family.in_memory,
          .caches_blocks = family.caches_blocks};
}

std::vector<thrift::Change> ToThrift(const std::vector<Mutation>& mutations) {
  std::vector<thrift::Change> changes;
  changes.reserve(mutations.size());
  for (const auto& [column, value] : mutations) {
    thrift::Change& change = changes.emplace_back();
    change.is_delete = !value;
    change.column = column;
    if (value) change.value = *value;
  }
  return changes;
}

Mutation FromThrift(const thrift::Change& change) {
  return {change.column, change.is_delete ? std::nullopt : std::optional(change.value)};
}

thrift::Scan ToThrift(const ScanOptions& options) {
  thrift::Scan scan;
  scan.__set_start(options.start);
  scan.__set_stop(options.stop);
  scan.__set_is_reversed(options.is_reversed);
  scan.__set_columns(options.selection.columns);
  scan.__set_before(options.selection.before);
  if (options.filter) scan.__set_filter(*options.filter);
  if (options.batch > 0) scan.__set_batch(options.batch);
  return scan;
}

ScanOptions FromThrift(const thrift::Scan& scan) {
  return {.start = scan.start,
          .stop = scan.stop,
          .is_reversed = scan.is_reversed,
          .selection = {scan.columns, scan.__isset.before ? scan.before : kLatest},
          .filter = scan.__isset.filter ? std::optional(scan.filter) : std::nullopt,
          .batch = scan.batch,
.shape = scan.sorts_columns ? RowShape::kSortedList : RowShape::kMap};
}

std::vector<thrift::Version> ToThrift(std::vector<Cell> cells) {
  std::vector<thrift::Version> versions;
  versions.reserve(cells.size());
  for (Cell& cell : cells) MoveInto(versions.emplace_back(), cell);
  return versions;
}

std::vector<Cell> FromThrift(std::vector<thrift::Version> versions) {
  std::vector<Cell> cells;
  cells.reserve(versions.size());
  for (thrift::Version& version : versions) {
    cells.push_back({.timestamp = version.timestamp, .value = std::move(version.value)});
  }
  return cells;
}

thrift::RowResult ToThrift(Row row, RowShape shape) {
  thrift::RowResult result;
  result.row = std::move(row.key);
  if (shape == RowShape::kMap) {
    result.__isset.columns = true;
    for (Cell& cell : row.cells) {
      MoveInto(result.columns.try_emplace(result.columns.end(), std::move(cell.column))->second,
               cell);
    }
    return result;
  }
  result.__isset.sorted_columns = true;
  result.sorted_columns.reserve(row.cells.size());
  for (Cell& cell : row.cells) {
    thrift::NamedVersion& named = result.sorted_columns.emplace_back();
    named.column = std::move(cell.column);
    MoveInto(named.version, cell);
  }
  return result;
}

std::vector<Row> FromThrift(std::vector<thrift::RowResult> results) {
  std::vector<Row> rows;
  rows.reserve(results.size());
  for (thrift::RowResult& result : results) rows.push_back(RowOf(result));
  return rows;
}

}  // namespace gemel::hbase
