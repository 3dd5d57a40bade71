#include "wide_column_layer/cql/system_tables.h"

#include <algorithm>

#include "storage/open_engine.h"
#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/cql/system_rows.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {

bool SystemRows::WantsPartition(std::string_view key) const {
  return command_.scan || std::ranges::count(command_.partitions, PartitionPrefix(table_, key)) > 0;
}

std::vector<const Keyspace*> SystemRows::Keyspaces() const {
  const bool lists_virtual = table_.keyspace == "system_virtual_schema";
  std::vector<const Keyspace*> wanted;
  for (const auto& [name, keyspace] : node_.catalog().keyspaces()) {
    if ((keyspace.kind == Keyspace::Kind::kVirtual) != lists_virtual) continue;
    if (table_.partition_key_size > 1 || WantsPartition(name)) wanted.push_back(&keyspace);
  }
  return wanted;
}

std::vector<const Table*> SystemRows::Tables() const {
  std::vector<const Table*> wanted;
  for (const Keyspace* keyspace : Keyspaces()) {
    for (const auto& [name, table] : keyspace->tables) {
      std::string key(kRowsKey);
      AppendClustering(key, table_.clustering().front(), name);
      const auto overlaps = [&](const KeyRange& s) {
        return s.Contains(key) || s.begin.starts_with(key);
      };
      if (std::ranges::any_of(command_.slices, overlaps)) wanted.push_back(table.get());
    }
  }
  return wanted;
}

void SystemRows::Add(const Values& values) {
  std::vector<Value> partition_key;
  for (const Column& column : table_.partition_key())
    partition_key.emplace_back(values.at(column.name));
  std::string key = PartitionPrefix(table_, JoinPartitionKey(partition_key)).append(kRowsKey);
  std::string clustering;
  for (const Column& column : table_.clustering()) {
    AppendClustering(key, column, values.at(column.name));
    AppendBytes(clustering, values.at(column.name));
  }
  std::vector<Cell> cells = {{.column = kRowMarker, .timestamp = 0},
                             {.column = kRowClustering, .timestamp = 0, .value = clustering}};
  for (const auto& [name, value] : values) {
    const Column* column = table_.FindColumn(name);
    if (column == nullptr || column->in_primary_key()) continue;
    // A whole collection in one cell reads the same as one cell for each element.
    cells.push_back({.column = column->id, .timestamp = 0, .value = value});
  }
  batch_.Put(storage::kDefaultSpace, key, EncodeRow(cells));
}

std::string PackTexts(const std::vector<std::string>& texts) {
  return Pack(*Composite(TypeKind::kList, {Native(TypeKind::kText)}),
              std::vector<Value>(texts.begin(), texts.end()));
}

SystemRows::Values NameOf(const Table& table) {
  return {{"keyspace_name", table.keyspace}, {"table_name", table.name}, {"view_name", table.name}};
}

std::unique_ptr<storage::Engine> SnapshotSystemTable(Node& node, const ReadCommand& command,
                                                     const Endpoint& local) {
  SystemRows rows(node, command, local);
  if (const FillSystemTable fill = FillerOf(*command.table)) fill(rows);
  auto engine = storage::OpenEngine({.kind = storage::EngineKind::kMemory});
  engine->Write(rows.batch());
  return engine;
}

}  // namespace gemel::wide_column
