#include "cluster_sim/columns/schema_sync.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "base/random.h"
#include "wide_column_layer/schema/catalog_format.h"

namespace gemel::sim {
namespace {

using cql::Keyspace;

// Below are the catalogue and the system tables, and above is the ring's own state.
constexpr StorageId kFirstId = 0x0100'0000;
constexpr StorageId kEndOfIds = 0xFF00'0000;

struct Schema {
  std::vector<StoredRow> rows;
  std::string version;
};

struct PushSchema {
  using Reply = Ack;
  /// Only the rows that changed.
  Schema change;
};

struct PullSchema {
  using Reply = Schema;
  std::string version;
};

// Done twice, it is undone.
void ToggleInHash(std::string& hash, std::string_view key, std::string_view row) {
  const XXH128_hash_t bits =
      XXH3_128bits_withSeed(row.data(), row.size(), XXH3_64bits(key.data(), key.size()));
  const std::string bytes = cql::Serialize(bits.high64) + cql::Serialize(bits.low64);
  hash.resize(bytes.size());
  std::ranges::transform(hash, bytes, hash.begin(), std::bit_xor<char>());
}

template <class Definition>
const Definition* FindIn(const cql::ByName<Definition>& definitions, const std::string& name) {
  const auto found = definitions.find(name);
  return found == definitions.end() ? nullptr : &found->second;
}

bool AreSame(const Keyspace* a, const Keyspace* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return a->tables == b->tables && a->types == b->types && EncodeEntry(*a) == EncodeEntry(*b);
}

}  // namespace

SchemaSync::SchemaSync(LocalNode& local) : local_(local) {
  local.process.Serve<PushSchema>(
      [this](NodeId from, const PushSchema& push, const Responder<Ack>& reply) {
        Learn(push.change.rows);
        const auto acknowledge = [this, reply](bool has_all) {
          if (has_all) when_settled([reply] { reply({}); });
        };
        // This node may have missed earlier changes too.
        IsNews(push.change.version) ? PullFrom({from}, acknowledge) : acknowledge(true);
      });
  local.process.Serve<PullSchema>(
      [this](NodeId, const PullSchema& pull, const Responder<Schema>& reply) {
        Schema schema{.version = version()};
        if (pull.version != version()) {
          Open();
          for (const auto& [key, row] : rows_) schema.rows.push_back({key, row});
        }
        reply(std::move(schema));
      });
  local.membership.Watch([this](NodeId node, PeerEvent event) {
    if (event != PeerEvent::kUp && event != PeerEvent::kSchemaChanged) return;
    if (!local_.membership.IsUp(node) || !IsNews(local_.membership.Find(node)->schema_version))
      return;
    if (!std::exchange(may_be_behind_, true)) CatchUp();
  });
  local.process.Later(Duration::zero(), [this] { CatchUp(); });
}

bool SchemaSync::IsNews(const std::string& other_version) const {
  return !other_version.empty() && other_version != version() &&
         !merged_versions_.contains(other_version);
}

void SchemaSync::Spread(Action then) {
  std::vector<NodeId> nodes = local_.membership.Members();
  std::erase_if(nodes, [this](NodeId node) { return !local_.membership.IsUp(node); });
  PushSchema push{{.rows = RecordOwnChanges()}};
  push.change.version = version();
  // A node that stays silent is not reachable after all, and will catch up by itself.
  Poll<PushSchema>::Run(local_.process, std::move(push),
                        {.nodes = std::move(nodes),
                         .timeout = local_.settings.write_timeout,
                         .insists = true,
                         .then = [then = std::move(then)](const auto&) { then(); }});
}

void SchemaSync::PullFrom(std::vector<NodeId> nodes, std::function<void(bool)> then) {
  const auto merge = [this](NodeId node, const Schema& schema) {
    if (!IsNews(schema.version)) return false;
    local_.process.Note("schema pulled", "from {}", NodeName(node));
    Learn(schema.rows);
    merged_versions_.insert(schema.version);
    return false;
  };
  Poll<PullSchema>::Run(
      local_.process, {version()},
      {.nodes = std::move(nodes),
       .timeout = local_.settings.write_timeout,
       .insists = true,
       .on_reply = merge,
       .then = [then = std::move(then)](const auto& silent) { then(silent.empty()); }});
}

void SchemaSync::CatchUp() {
  if (!may_be_behind_) return;
  std::vector<NodeId> ahead = local_.membership.Members();
  std::erase_if(ahead, [this](NodeId node) {
    return !local_.membership.IsUp(node) || !IsNews(local_.membership.Find(node)->schema_version);
  });
  may_be_behind_ = !ahead.empty();
  if (ahead.empty()) return;
  const NodeId node = ahead[local_.process.random().Below(ahead.size())];
  // What it answers includes what it gossiped, even if it has changed again since.
  PullFrom({node}, [this, gossiped = local_.membership.Find(node)->schema_version](bool answered) {
    if (!answered) return;
    merged_versions_.insert(gossiped);
    CatchUp();
  });
}

void SchemaSync::NoteNewDisk() {
  is_open_ = false;
  rows_.clear();
  hash_.clear();
  table_ids_.clear();
  recorded_.clear();
  merged_versions_.clear();
  may_be_behind_ = true;
  Open();
  local_.membership.AnnounceSchema(hash_);
}

void SchemaSync::WhenKnown(NodeId sender, StorageId table, const Action& action) {
  if (local_.FindTable(table)) return action();
  PullFrom({sender}, [action](bool answered) {
    if (answered) action();
  });
}

// The id of a dropped table is passed over, so that the same definition makes a new table.
StorageId SchemaSync::NewStorageId(std::string_view definition) {
  Open();
  std::set<StorageId> index_ids;
  for (const TablePtr& table : local_.service.database().UserTables()) {
    for (const auto& [name, index] : table->indexes) index_ids.insert(index.id);
  }
  for (std::uint64_t attempt = 0;; ++attempt) {
    const std::uint64_t hash = XXH3_64bits_withSeed(definition.data(), definition.size(), attempt);
    const StorageId id = kFirstId + hash % (kEndOfIds - kFirstId);
    if (!table_ids_.contains(id) && !index_ids.contains(id)) return id;
  }
}

void SchemaSync::Open() {
  if (std::exchange(is_open_, true)) return;
  const cql::Catalog& catalog = local_.node().catalog();
  const auto cursor =
      local_.process.disk().Scan(kDefaultSpace, KeyRange::WithPrefix(kSchemaPrefix));
  std::set<std::string> keys;
  for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
    const std::string& key = *keys.emplace(cursor->key().substr(kSchemaPrefix.size())).first;
    Remember({key, std::string(cursor->value())});
  }
  for (const std::string& key : keys) {
    if (TableOfSchemaKey(key)) continue;
    const std::string name = KeyspaceOfSchemaKey(key);
    AssembledKeyspace stored =
        Assemble(name, rows_, catalog.FindKeyspace(name), keys, catalog.partitioner());
    if (stored.keyspace) recorded_[name] = *std::move(stored.keyspace);
  }
}

std::vector<StoredRow> SchemaSync::RecordOwnChanges() {
  Open();
  const cql::Catalog& catalog = local_.node().catalog();
  std::set<std::string> names;
  for (const auto& [name, keyspace] : recorded_) names.insert(name);
  for (const auto& [name, keyspace] : catalog.keyspaces()) {
    if (keyspace.kind == Keyspace::Kind::kUser) names.insert(name);
  }
  std::vector<StoredRow> rows;
  for (const std::string& name : names) {
    const Keyspace* before = FindIn(recorded_, name);
    const Keyspace* after = catalog.FindKeyspace(name);
    if (AreSame(before, after)) continue;
    // Later than every change that this node has seen, even if its clock is behind.
    const Timestamp timestamp = std::max(local_.node().NextTimestamp(), newest_ + 1);
    const std::vector<StoredRow> change = RowsOfChange(before, after, timestamp);
    rows.insert(rows.end(), change.begin(), change.end());
    NoteState(name, after);
    Install(name, Store(change));
  }
  return rows;
}

void SchemaSync::Learn(const std::vector<StoredRow>& rows) {
  RecordOwnChanges();
  const std::set<std::string> changed = Store(rows);
  std::set<std::string> keyspaces;
  for (const std::string& key : changed) keyspaces.insert(KeyspaceOfSchemaKey(key));
  for (const std::string& name : keyspaces) Install(name, changed);
}

// Merges a row into those in memory, and returns whether that changed anything.
bool SchemaSync::Remember(const StoredRow& row) {
  std::string& known = rows_[row.key];
  std::string merged = cql::MergeRows(std::array<std::string_view, 2>{known, row.row});
  if (merged == known) return false;
  if (!known.empty()) ToggleInHash(hash_, row.key, known);
  known = std::move(merged);
  ToggleInHash(hash_, row.key, known);
  if (const std::optional<StorageId> table = TableOfSchemaKey(row.key)) table_ids_.insert(*table);
  for (cql::CellReader reader(known); const cql::Cell* cell = reader.Next();) {
    newest_ = std::max(newest_, cell->timestamp);
  }
  return true;
}

// Returns the keys of the rows that changed.
std::set<std::string> SchemaSync::Store(const std::vector<StoredRow>& rows) {
  std::set<std::string> changed;
  for (const StoredRow& row : rows) {
    if (!Remember(row)) continue;
    local_.process.Put(std::string(kSchemaPrefix) + row.key, rows_.at(row.key));
    changed.insert(row.key);
  }
  merged_versions_.insert(version());
  local_.membership.AnnounceSchema(hash_);
  return changed;
}

// Makes the catalogue say what the rows say.
void SchemaSync::Install(const std::string& name, const std::set<std::string>& changed) {
  cql::Catalog& catalog = local_.node().catalog();
  const Keyspace* before = FindIn(recorded_, name);
  const auto [keyspace, renamings] = Assemble(name, rows_, before, changed, catalog.partitioner());
  if (!renamings.empty()) {
    local_.process.Note("table renamed", "two in {} had one name", name);
    Store(renamings);
  }
  const Keyspace* after = keyspace ? &*keyspace : nullptr;
  if (AreSame(before, after)) return;
  keyspace ? catalog.Put(*keyspace) : catalog.Drop(name);
  local_.service.AnnounceChanges(before, after);
  NoteState(name, after);
}

void SchemaSync::NoteState(const std::string& name, const Keyspace* keyspace) {
  const std::map<StorageId, TablePtr> kept = TablesById(keyspace);
  for (const auto& [id, table] : TablesById(FindIn(recorded_, name))) {
    if (!kept.contains(id)) on_drop(*table);
  }
  if (keyspace == nullptr) {
    recorded_.erase(name);
  } else {
    recorded_[name] = *keyspace;
  }
}

}  // namespace gemel::sim
