#include "cluster_sim/sharding/metadata.h"

#include <algorithm>

#include "document_layer/store/catalog.h"

namespace gemel::sim::sharding {
namespace {

const std::string& BeginningOf(const Chunk& chunk) { return chunk.min.key; }

Bson CopyOf(Value document) { return Bson(DocumentIn(document)); }

std::vector<Document> DocumentsOf(std::string_view collection, Document stored) {
  std::vector<Document> documents;
  for (const Value entry : ElementsIn(stored.Get(collection))) {
    documents.push_back(entry.document());
  }
  return documents;
}

Change ChangeFromBson(Document stored) {
  return {.id = NumberIn(stored.Get("id")),
          .names = StringsIn(stored.Get("names")),
          .shards = StringsIn(stored.Get("shards")),
          .decided_at = NumberIn(stored.Get("decidedAt")),
          .doomed_names = StringsIn(stored.Get("doomedNames")),
          .doomed_on = StringsIn(stored.Get("doomedOn")),
          .renames = stored.Get("renames").IsTrue(),
          .announcer = StringIn(stored.Get("announcer"))};
}

Bson ChangeToBson(const Change& change) {
  return Doc({{"id", change.id},
              {"names", ArrayOf(change.names)},
              {"shards", ArrayOf(change.shards)},
              {"decidedAt", change.decided_at},
              {"doomedNames", ArrayOf(change.doomed_names)},
              {"doomedOn", ArrayOf(change.doomed_on)},
              {"renames", change.renames},
              {"announcer", change.announcer}});
}

Bson IdOfRange(std::string_view collection, const Bson& min) {
  return Doc({{"ns", collection}, {"min", min}});
}

}  // namespace

bool IsInternalDatabase(std::string_view database) {
  return database == "admin" || database == "config" || database == "local";
}

bool IsDatabaseName(std::string_view name) {
  try {
    document::CheckDatabaseName(name);
    return true;
  } catch (const Error&) {
    return false;
  }
}

const Chunk& ShardedCollection::ChunkWith(std::string_view key_bytes) const {
  return *std::prev(std::ranges::upper_bound(chunks, key_bytes, std::less(), BeginningOf));
}

std::set<std::string> ShardedCollection::ShardsWith(const KeyRanges& keys) const {
  std::set<std::string> shards;
  for (const auto& [begin, end] : keys.ends()) {
    for (const Chunk* chunk = &ChunkWith(begin); chunk <= &chunks.back() && chunk->min.key < end;
         ++chunk) {
      shards.insert(chunk->shard);
    }
  }
  return shards;
}

KeyRanges ShardedCollection::KeysOn(std::string_view shard) const {
  KeyRanges keys;
  for (const Chunk& chunk : chunks) {
    if (chunk.shard == shard) keys.Add(chunk.min.key, chunk.max.key);
  }
  return keys;
}

void ShardedCollection::SplitAt(const Bound& middle) {
  const auto lower = chunks.begin() + (&ChunkWith(middle.key) - chunks.data());
  if (middle.key == lower->min.key || middle.key == lower->max.key) return;
  Chunk upper = *lower;
  upper.min = lower->max = middle;
  chunks.insert(lower + 1, std::move(upper));
}

Metadata Metadata::FromBson(Document stored) {
  Metadata map;
  for (const Document shard : DocumentsOf("shards", stored)) {
    const std::vector<std::string> zones = StringsIn(shard.Get("tags"));
    map.shards[StringIn(shard.Get("_id"))] = {
        StringIn(shard.Get("host")), {zones.begin(), zones.end()}, shard.Get("draining").IsTrue()};
  }
  for (const Document database : DocumentsOf("databases", stored)) {
    const std::string name = StringIn(database.Get("_id"));
    map.primaries[name] = StringIn(database.Get("primary"));
    if (const Version moved = NumberIn(database.Get("movedAt"))) map.moved_at[name] = moved;
  }
  for (const Document collection : DocumentsOf("collections", stored)) {
    map.collections[StringIn(collection.Get("_id"))] = {
        .uuid = std::string(collection.Get("uuid").binary().data),
        .key = ShardKey(collection.Get("key").document()),
        .is_unique = collection.Get("unique").IsTrue(),
        .collation = CopyOf(collection.Get("defaultCollation"))};
  }
  for (const Document chunk : DocumentsOf("chunks", stored)) {
    map.collections.at(StringIn(chunk.Get("ns")))
        .chunks.push_back({Bound(CopyOf(chunk.Get("min"))), Bound(CopyOf(chunk.Get("max"))),
                           StringIn(chunk.Get("shard")),
                           static_cast<Version>(chunk.Get("lastmod").timestamp() >> 32)});
  }
  for (auto& [name, collection] : map.collections) {
    std::ranges::sort(collection.chunks, {}, BeginningOf);
  }
  for (const Document range : DocumentsOf("tags", stored)) {
    map.zone_ranges.push_back({StringIn(range.Get("ns")), CopyOf(range.Get("min")),
                               CopyOf(range.Get("max")), StringIn(range.Get("tag"))});
  }
  for (const Document head : DocumentsOf("version", stored)) {
    map.version = NumberIn(head.Get("version"));
    if (const Value change = head.Get("change"); change.is_document()) {
      map.change = ChangeFromBson(change.document());
    }
  }
  return map;
}

Bson Metadata::ToBson() const {
  std::string bytes;
  Builder stored(bytes);
  std::map<std::string_view, std::vector<Bson>> lists;
  for (const auto& [name, shard] : shards) {
    lists["shards"].push_back(Doc({{"_id", name},
                                   {"host", shard.host},
                                   {"state", 1},
                                   {"tags", OnlyIf(!shard.zones.empty(), ArrayOf(shard.zones))},
                                   {"draining", OnlyIf(shard.is_draining, true)}}));
  }
  for (const auto& [name, primary] : primaries) {
    const Value moved = moved_at.contains(name) ? Value(moved_at.at(name)) : Value();
    lists["databases"].push_back(Doc({{"_id", name}, {"primary", primary}, {"movedAt", moved}}));
  }
  document::bson::Arena arena;
  for (const auto& [name, collection] : collections) {
    const Value uuid = arena.MakeBinary({document::bson::Binary::kUuid, collection.uuid});
    lists["collections"].push_back(
        Doc({{"_id", name},
             {"uuid", uuid},
             {"key", collection.key.pattern()},
             {"defaultCollation", OnlyIf(!collection.collation.empty(), collection.collation)},
             {"unique", collection.is_unique},
             {"noBalance", false}}));
    for (const Chunk& chunk : collection.chunks) {
      lists["chunks"].push_back(Doc({{"_id", IdOfRange(name, chunk.min.values)},
                                     {"ns", name},
                                     {"uuid", uuid},
                                     {"min", chunk.min.values},
                                     {"max", chunk.max.values},
                                     {"shard", chunk.shard},
                                     {"lastmod", Value::Timestamp(chunk.version, 0)}}));
    }
  }
  for (const ZoneRange& range : zone_ranges) {
    lists["tags"].push_back(Doc({{"_id", IdOfRange(range.collection, range.min)},
                                 {"ns", range.collection},
                                 {"min", range.min},
                                 {"max", range.max},
                                 {"tag", range.zone}}));
  }
  lists["version"].push_back(Doc({{"_id", 1},
                                  {"version", version},
                                  {"change", change ? Value(ChangeToBson(*change)) : Value()}}));
  for (const auto& [name, documents] : lists) stored.Add(name, ArrayOf(documents));
  stored.Finish();
  return Bson(std::move(bytes));
}

const ShardedCollection* Metadata::FindSharded(std::string_view name) const {
  const auto found = collections.find(name);
  return found == collections.end() ? nullptr : &found->second;
}

std::vector<std::string> Metadata::ShardedIn(std::string_view database) const {
  const std::string prefix = JoinName(database, "");
  std::vector<std::string> names;
  for (auto entry = collections.lower_bound(prefix);
       entry != collections.end() && entry->first.starts_with(prefix); ++entry) {
    names.push_back(entry->first);
  }
  return names;
}

std::vector<std::string> Metadata::ShardNames() const {
  std::vector<std::string> names;
  names.reserve(shards.size());
  for (const auto& [name, shard] : shards) names.push_back(name);
  return names;
}

}  // namespace gemel::sim::sharding
