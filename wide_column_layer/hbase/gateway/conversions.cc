#include "wide_column_layer/hbase/gateway/conversions.h"

#include <utility>

namespace gemel::hbase {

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
  for (Cell& cell : cells) {
    versions.emplace_back().value = std::move(cell.value);
    versions.back().timestamp = cell.timestamp;
  }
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

}  // namespace gemel::hbase
