#include "cluster_sim/columns/local_node.h"

#include "wide_column_layer/types/strings.h"

namespace gemel::sim {

Finish WhenAll(std::size_t count, Finish then) {
  if (count == 1) return then;
  if (count == 0) then(std::nullopt);
  return [left = std::make_shared<std::size_t>(count),
          then = std::make_shared<Finish>(std::move(then))](const std::optional<CqlError>& error) {
    if (*left == 0) return;
    *left = error ? 0 : *left - 1;
    if (*left == 0) (*then)(error);
  };
}

Replication ReplicationOf(const cql::Keyspace& keyspace) {
  Replication replication;
  for (const auto& [option, text] : keyspace.replication) {
    if (option == "class") continue;
    const bool is_simple = option == "replication_factor";
    (is_simple ? replication.copies : replication.copies_by_datacenter[option]) =
        cql::ParseNumber<int>(text).value_or(0);
  }
  return replication;
}

KeyRange KeysOf(const Table& table, const TokenRange& tokens) {
  KeyRange keys = cql::PartitionsOf(table);
  if (!tokens.after.empty()) keys.begin = cql::KeysOfToken(table, tokens.after).end;
  if (!tokens.through.empty()) keys.end = cql::KeysOfToken(table, tokens.through).end;
  return keys;
}

CqlError TableIsGone() { return cql::Invalid("The table was dropped while the statement ran"); }

LocalNode::LocalNode(Process& machine, Membership& view, const RingSettings& options,
                     cql::Coordinator& coordinator)
    : process(machine),
      membership(view),
      settings(options),
      service(machine.disk(), machine, machine.random(), options.login, &coordinator,
              options.controls) {
  service.ShareTracer(machine.tracer(), machine.name(), AddressOf(machine.id()));
}

bool LocalNode::IsInOwnDatacenter(NodeId other) const {
  return membership.Find(other)->datacenter == membership.own().datacenter;
}

std::map<StorageId, ReplicaSet>& LocalNode::tables() {
  const cql::Catalog& catalog = node().catalog();
  if (std::exchange(version_of_tables_, catalog.version()) == catalog.version()) return tables_;
  tables_.clear();
  for (const auto& [keyspace_name, keyspace] : catalog.keyspaces()) {
    if (keyspace.kind != cql::Keyspace::Kind::kUser) continue;
    const auto replication = std::make_shared<const Replication>(ReplicationOf(keyspace));
    for (const auto& [name, table] : keyspace.tables) tables_[table->id] = {table, replication};
  }
  return tables_;
}

TablePtr LocalNode::FindTable(StorageId id) {
  const auto found = tables().find(id);
  return found == tables_.end() ? nullptr : found->second.table;
}

std::optional<ReplicaSet> LocalNode::PlacementOf(StorageId table) {
  const auto found = tables().find(table);
  if (found == tables_.end()) return std::nullopt;
  ReplicaSet set = found->second;
  set.placement = membership.PlacementOf(*set.replication);
  return set;
}

std::optional<ReplicaSet> LocalNode::ReplicasOf(std::string_view key) {
  std::optional<ReplicaSet> set = PlacementOf(cql::TableIdOfKey(key));
  if (set) set->range = &set->placement->Find(cql::TokenOfKey(*set->table, key));
  return set;
}

std::vector<StoredRow> LocalNode::Load(const KeyRange& keys, std::size_t most) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 20;
  std::vector<StoredRow> entries;
  std::size_t bytes = 0;
  const auto cursor = process.disk().Scan(kDefaultSpace, keys);
  for (cursor->SeekToFirst(); cursor->valid() && entries.size() < most && bytes < kMostBytes;
       cursor->Next()) {
    entries.push_back({std::string(cursor->key()), std::string(cursor->value())});
    bytes += cursor->value().size();
  }
  return entries;
}

}  // namespace gemel::sim
