// The map of the cluster: which shards there are, and which of them has what.
//
// A sharded collection is cut by its key into chunks, each on one shard. Any other collection lies
// whole on the primary shard of its database. The config server keeps the map, as documents that
// anyone can read:
//
//   config.shards       {_id: "shard1", host, state, tags: ["eu"], draining}
//   config.databases    {_id: "shop", primary: "shard1", movedAt}
//   config.collections  {_id: "shop.orders", uuid, key: {day: 1}, unique}
//   config.chunks       {_id, ns, uuid, min: {day: MinKey}, max: {day: 10}, shard, lastmod}
//   config.tags         {_id, ns, min, max, tag: "eu"}
//   config.version      {_id: 1, version, change}
//
// The router has a copy, which may be out of date. One number, which rises with every change, lets
// a shard tell (see shard/shard.h). MongoDB has a version for each collection and database, so that
// its routers fetch only what has changed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cluster_sim/sharding/keys/shard_key.h"

namespace gemel::sim::sharding {

using Version = std::int64_t;

/// The config server's set has the databases admin, config and local.
inline constexpr std::string_view kConfigSet = "config";
bool IsInternalDatabase(std::string_view database);
/// Whether a database could have it.
bool IsDatabaseName(std::string_view name);

struct Chunk {
  Bound min;
  Bound max;
  std::string shard;
  /// That of the change which put it on its shard.
  Version version = 0;

  KeyRanges keys() const { return {min.key, max.key}; }
};

struct ShardedCollection {
  std::string uuid;
  ShardKey key;
  bool is_unique = false;
  /// The collection's own. The key is always compared without one.
  Bson collation;
  /// In order, and together they cover every key.
  std::vector<Chunk> chunks;

  const Chunk& ChunkWith(std::string_view key_bytes) const;
  std::set<std::string> ShardsWith(const KeyRanges& keys) const;
  KeyRanges KeysOn(std::string_view shard) const;
  /// Cuts a chunk in two, unless one begins or ends there already. No document moves.
  void SplitAt(const Bound& middle);
};

struct ShardEntry {
  std::string host;
  std::set<std::string> zones;
  bool is_draining = false;
};

/// Keys that belong on the shards of a zone. The bounds may have only the first fields of the key.
struct ZoneRange {
  std::string collection;
  Bson min;
  Bson max;
  std::string zone;
};

/// A change of ownership that is under way: see config/change.h.
struct Change {
  Version id = 0;
  /// The collections and databases that are frozen for it, and where.
  std::vector<std::string> names;
  std::vector<std::string> shards;
  /// The version that holds its outcome, or 0 while it may still succeed.
  Version decided_at = 0;
  /// What is to be dropped if it ends as things stand, and where.
  std::vector<std::string> doomed_names;
  std::vector<std::string> doomed_on;
  /// Whether the first name's collection is to take the second name.
  bool renames = false;
  /// The shard whose drop or rename change streams are to show, if any.
  std::string announcer;
};

struct Metadata {
  static constexpr std::string_view kCollections[] = {"shards", "databases", "collections",
                                                      "chunks", "tags",      "version"};

  /// From and to a document with an array for each of kCollections.
  static Metadata FromBson(Document stored);
  Bson ToBson() const;

  /// Null if it is not sharded.
  const ShardedCollection* FindSharded(std::string_view name) const;
  /// The full names of those in a database.
  std::vector<std::string> ShardedIn(std::string_view database) const;
  std::vector<std::string> ShardNames() const;

  Version version = 0;
  std::map<std::string, ShardEntry, std::less<>> shards;
  /// By database.
  std::map<std::string, std::string, std::less<>> primaries;
  /// For each database whose primary shard has changed, the version in which it last did.
  std::map<std::string, Version, std::less<>> moved_at;
  std::map<std::string, ShardedCollection, std::less<>> collections;
  std::vector<ZoneRange> zone_ranges;
  std::optional<Change> change;
};

}  // namespace gemel::sim::sharding
