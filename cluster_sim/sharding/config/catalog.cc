// Making a database; sharding, renaming and dropping a collection.
#include <strings.h>

#include <algorithm>

#include "cluster_sim/sharding/config/balancer.h"
#include "document_layer/query/collation.h"

namespace gemel::sim::sharding {
namespace {

/// The shard with the fewest databases. MongoDB takes the one with the least data.
std::string ChoosePrimary(const Metadata& map, const std::string& database) {
  std::map<std::string, int> counts;
  for (const auto& [name, primary] : map.primaries) {
    // There the shard can refuse two names that differ only in case.
    if (strcasecmp(name.c_str(), database.c_str()) == 0) return primary;
    ++counts[primary];
  }
  const std::vector<std::string> shards = ShardsOfZone(map, "");
  if (shards.empty()) Fail(Code::kShardNotFound, "the cluster has no shards");
  return *std::ranges::min_element(shards, {}, [&](const auto& shard) { return counts[shard]; });
}

void EnsureDatabase(ConfigServer& config, const std::string& database, const std::string& wanted) {
  document::CheckDatabaseName(database);
  if (IsInternalDatabase(database)) {
    Fail(Code::kIllegalOperation, "the database {} cannot be sharded", database);
  }
  const auto map = config.map();
  if (const auto known = map->primaries.find(database); known != map->primaries.end()) {
    if (wanted.empty() || wanted == known->second) return;
    Fail(Code::kNamespaceExists, "{} already has the primary shard {}", database, known->second);
  }
  if (!wanted.empty() && RequireShard(*map, wanted).is_draining) {
    Fail(Code::kShardNotFound, "{} is being removed", wanted);
  }
  config.Edit([&](Metadata& next) {
    next.primaries[database] = wanted.empty() ? ChoosePrimary(*map, database) : wanted;
  });
}

/// Equal shares of the hashes, which are all the longs.
void SplitHashes(ShardedCollection& collection, std::size_t shares) {
  const std::uint64_t half_a_share = INT64_MAX / shares;
  for (std::size_t i = 1; i < shares; ++i) {
    const auto edge = static_cast<std::int64_t>((2 * i - shares) * half_a_share);
    collection.SplitAt(collection.key.Extend(Doc(collection.key.paths()[0].text(), edge).view()));
  }
}

/// With no documents to move, chunks can start where they belong. `ready` have the collection.
void SpreadEmptyChunks(Metadata& map, const std::string& name,
                       const std::vector<std::string>& ready) {
  ShardedCollection& collection = map.collections.at(name);
  SplitAtZones(map, name);
  if (collection.chunks.size() == 1 && collection.key.hashed_field() == 0) {
    SplitHashes(collection, std::max<std::size_t>(1, ShardsOfZone(map, "").size()));
  }
  if (collection.chunks.size() == 1) return;
  for (std::size_t i = 0; i < collection.chunks.size(); ++i) {
    std::vector<std::string> homes = ShardsOfZone(map, ZoneOf(map, name, collection.chunks[i]));
    std::erase_if(homes, [&](const auto& shard) { return std::ranges::count(ready, shard) == 0; });
    if (!homes.empty()) collection.chunks[i].shard = homes[i % homes.size()];
  }
}

struct Wish {
  std::string name;
  ShardKey key;
  bool is_unique = false;
  bool says_simple_collation = false;
};

Task ShardByKey(Changer& changer, const Wish& wish) {
  ConfigServer& config = changer.config();
  EnsureDatabase(config, DatabaseOf(wish.name), "");
  const std::shared_ptr<const Metadata> map = config.map();
  if (const ShardedCollection* old = map->FindSharded(wish.name)) {
    if (Equal(Value(old->key.pattern()), wish.key.pattern()) && old->is_unique == wish.is_unique) {
      co_return;
    }
    Fail(Code::kAlreadyInitialized, "{} is already sharded in another way", wish.name);
  }
  bool may_spread = wish.key.hashed_field() == 0;
  for (const ZoneRange& range : map->zone_ranges) {
    if (range.collection != wish.name) continue;
    wish.key.Extend(range.min.view());
    may_spread = true;
  }
  const std::string primary = map->primaries.at(DatabaseOf(wish.name));
  const Change change{.names = {wish.name},
                      .shards = may_spread ? map->ShardNames() : std::vector{primary}};
  co_await changer.Begin(change);
  co_await changer.Freeze();

  const Bson prepare = Doc({{"_shardsvrPrepareForSharding", wish.name},
                            {"key", wish.key.pattern()},
                            {"unique", wish.is_unique},
                            {"simple", wish.says_simple_collation},
                            {"announce", true},
                            {"change", changer.id()}});
  Bson prepared;
  co_await config.Ask(primary, prepare, prepared);
  const Document definition = DocumentIn(prepared.Get("definition"));
  const bool is_empty = NumberIn(definition.Get("documents")) == 0;
  const Bson define = Doc("_shardsvrDefine", definition);
  for (const std::string& shard : change.shards) {
    if (is_empty && shard != primary) co_await changer.Tell(shard, define);
  }

  changer.Decide([&](Metadata& next) {
    next.collections[wish.name] = {
        .uuid = document::NewUuid(config.state().random),
        .key = wish.key,
        .is_unique = wish.is_unique,
        .collation = Bson(DocumentIn(DocumentIn(definition.Get("options")).Get("collation"))),
        .chunks = {
            {wish.key.Extend({}), wish.key.Extend({}, Value::MaxKey()), primary, next.version}}};
    if (is_empty) SpreadEmptyChunks(next, wish.name, change.shards);
  });
}

Task Drop(Changer& changer, std::string name) {
  const std::shared_ptr<const Metadata> map = changer.config().map();
  if (!map->primaries.contains(DatabaseOf(name))) co_return;
  const Change change{.names = {name}, .shards = map->ShardNames()};
  co_await changer.Begin(change);
  co_await changer.Freeze();
  changer.Decide([&](Metadata& next) {
    const auto goes = [&](const std::string& full) {
      return full == name || DatabaseOf(full) == name;
    };
    next.primaries.erase(name);
    next.moved_at.erase(name);
    std::erase_if(next.collections, [&](const auto& entry) { return goes(entry.first); });
    std::erase_if(next.zone_ranges, [&](const ZoneRange& range) { return goes(range.collection); });
    next.change->doomed_names = change.names;
    next.change->doomed_on = change.shards;
    next.change->announcer = map->primaries.at(DatabaseOf(name));
  });
}

Task Rename(Changer& changer, std::string from, std::string to, bool replaces) {
  ConfigServer& config = changer.config();
  const std::shared_ptr<const Metadata> map = config.map();
  RequireSharded(*map, from);
  const Change change{.names = {from, to}, .shards = map->ShardNames()};
  co_await changer.Begin(change);
  co_await changer.Freeze();

  const std::string& primary = map->primaries.at(DatabaseOf(from));
  const Bson list = Doc({{"listCollections", 1}, {"filter", Doc("name", CollectionOf(to))}});
  const Bson listed = co_await config.caller().Ask(primary, DatabaseOf(to), list);
  const Value kind = ValueAt(ExpectOk(listed).view(), document::Path("cursor.firstBatch.0.type"));
  if (!kind.missing() && !(replaces && kind.IsIdenticalTo("collection"))) {
    Fail(Code::kNamespaceExists, "{} exists", to);
  }
  // With the collection on every shard, each can do its part in one write.
  Bson described;
  const Bson describe = Doc("_shardsvrDescribe", from);
  co_await config.Ask(primary, describe, described);
  const Bson define = Doc("_shardsvrDefine", DocumentIn(described.Get("definitions")).Get("0"));
  for (const std::string& shard : change.shards) co_await changer.Tell(shard, define);

  changer.Decide([&](Metadata& next) {
    next.collections[to] = std::move(next.collections.extract(from).mapped());
    std::erase_if(next.zone_ranges, [&](const ZoneRange& range) { return range.collection == to; });
    for (ZoneRange& range : next.zone_ranges) {
      if (range.collection == from) range.collection = to;
    }
    next.change->renames = true;
    next.change->announcer = primary;
  });
}

}  // namespace

Task CreateDatabase(ConfigServer& config, Request& request) {
  const std::string database = TakeSubject(request);
  const std::string wanted = StringIn(request.arguments.Take("primaryShard", Type::kString));
  request.arguments.Finish();
  EnsureDatabase(config, database, wanted);
  return config.AwaitMajority();
}

Task ShardCollection(ConfigServer& config, Request& request) {
  document::Arguments& arguments = request.arguments;
  const Document collation = arguments.TakeDocument("collation");
  const Wish wish{TakeSubject(request),
                  ShardKey(arguments.Require("key", Type::kDocument).document()),
                  arguments.TakeFlag("unique"), !collation.empty()};
  arguments.TakeCount("numInitialChunks");  // MongoDB 8.0 ignores it too.
  arguments.Refuse("presplitHashedZones");
  arguments.Refuse("timeseries");
  arguments.Finish();
  if (document::ParseFullName(wish.name).collection.starts_with("system.")) {
    Fail(Code::kIllegalOperation, "a system collection cannot be sharded");
  }
  if (!collation.empty() && document::ParseCollation(collation) != nullptr) {
    Fail(Code::kBadValue, "the collation of a shard key is {{locale: \"simple\"}}");
  }
  if (wish.is_unique && wish.key.hashed_field()) {
    Fail(Code::kInvalidOptions, "a hashed shard key cannot be unique");
  }
  const std::function<Task(Changer&)> steps = [&](Changer& changer) {
    return ShardByKey(changer, wish);
  };
  co_await MakeChange(config, steps);
  request.reply.Add("collectionsharded", wish.name);
}

/// {_configsvrDrop: the name of a database or of a collection}
Task DropEverywhere(ConfigServer& config, Request& request) {
  return MakeChange(
      config, [name = TakeSubject(request)](Changer& changer) { return Drop(changer, name); });
}

/// {_configsvrRename: a sharded collection, to: another name in its database, dropTarget}
Task RenameEverywhere(ConfigServer& config, Request& request) {
  const std::string from = TakeSubject(request);
  const std::string to = StringIn(request.arguments.Take("to"));
  const bool replaces = request.arguments.TakeBool("dropTarget");
  request.arguments.Finish();
  if (from == to) Fail(Code::kIllegalOperation, "a collection cannot be renamed to itself");
  // Once the change is decided, no shard may refuse the name.
  request.state.catalog.CheckNewName(DatabaseOf(to), CollectionOf(to));
  if (CollectionOf(to).starts_with("system."))
    Fail(Code::kIllegalOperation, "{} is the system's", to);
  return MakeChange(config, [=](Changer& changer) { return Rename(changer, from, to, replaces); });
}

Task MovePrimary(ConfigServer& config, Request& request) {
  const std::string database = TakeSubject(request);
  const std::string to = StringIn(request.arguments.Require("to", Type::kString));
  request.arguments.Finish();
  return MakeChange(config, [=](Changer& changer) { return MoveDatabase(changer, database, to); });
}

}  // namespace gemel::sim::sharding
