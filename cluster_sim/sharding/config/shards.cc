// Adding a shard, draining one, and the zones that shards are in. Each only changes the map, and
// leaves it to the balancer to move the chunks.
#include <algorithm>

#include "cluster_sim/sharding/config/balancer.h"

namespace gemel::sim::sharding {
namespace {

/// A zone that has ranges must keep a shard.
void CheckZonesSurvive(const Metadata& map) {
  for (const ZoneRange& range : map.zone_ranges) {
    if (!ShardsOfZone(map, range.zone).empty()) continue;
    Fail(Code::kZoneStillInUse, "the zone {} has ranges, and would have no shard", range.zone);
  }
}

Task EditZones(ConfigServer& config, Request& request, bool adds) {
  const std::string shard = TakeSubject(request);
  const std::string zone = StringIn(request.arguments.Require("zone", Type::kString));
  request.arguments.Finish();
  config.Edit([&](Metadata& map) {
    RequireShard(map, shard);
    std::set<std::string>& zones = map.shards.at(shard).zones;
    if (adds) {
      zones.insert(zone);
    } else {
      zones.erase(zone);
      CheckZonesSurvive(map);
    }
  });
  config.WakeBalancer();
  return config.AwaitMajority();
}

/// It has missed every change since it left. Were a collection that it knows as sharded made again
/// there, it would hide the documents as orphans.
Task RefuseFormerShard(ConfigServer& config, std::string set) {
  const Bson count = Doc("count", "placements");
  const Bson reply = co_await config.caller().Ask(set, "config", count);
  if (ExpectOk(reply).Get("n").IsTrue()) Unsupported("adding a shard that has been removed");
}

}  // namespace

/// {addShard: "SET/HOST,..."}. The set must be one of the simulation's.
Task AddShard(ConfigServer& config, Request& request) {
  const std::string written = TakeSubject(request);
  const std::string name = written.substr(0, written.find('/'));
  const Value written_name = request.arguments.Take("name", Type::kString);
  request.arguments.Finish();
  if (!written_name.missing() && written_name.string() != name) {
    Unsupported("a shard whose name is not that of its replica set");
  }
  const std::optional<std::string> host = config.HostOf(name);
  if (!host) Unsupported("a shard that 'gemel ctl add-shard' has not started");
  if (!config.map()->shards.contains(name)) {
    co_await RefuseFormerShard(config, name);
    config.Edit([&](Metadata& map) { map.shards.try_emplace(name, ShardEntry{*host}); });
    if (!config.map()->collections.empty()) config.WakeBalancer();
  }
  request.reply.Add("shardAdded", name);
  co_await config.AwaitMajority();
}

/// It is sent again and again: first it starts the draining, and at last it removes the shard.
Task RemoveShard(ConfigServer& config, Request& request) {
  const std::string name = TakeSubject(request);
  request.arguments.Finish();
  const std::shared_ptr<const Metadata> map = config.map();
  std::int64_t chunks = 0;
  for (const auto& [full_name, collection] : map->collections) {
    chunks += std::ranges::count(collection.chunks, name, &Chunk::shard);
  }
  std::vector<std::string> databases;
  for (const auto& [database, primary] : map->primaries) {
    if (primary == name) databases.push_back(database);
  }

  Builder& reply = request.reply;
  if (!RequireShard(*map, name).is_draining) {
    config.Edit([&](Metadata& next) {
      next.shards.at(name).is_draining = true;
      if (ShardsOfZone(next, "").empty())
        Fail(Code::kIllegalOperation, "{} is the last shard", name);
      CheckZonesSurvive(next);
    });
    config.WakeBalancer();
    reply.Add("msg", "draining started successfully").Add("state", "started").Add("shard", name);
  } else if (chunks > 0 || !databases.empty() || map->change) {
    reply.Add("msg", "draining ongoing").Add("state", "ongoing");
    reply.Add("remaining", Doc({{"chunks", chunks}, {"dbs", std::ssize(databases)}}));
  } else {
    config.Edit([&](Metadata& next) { next.shards.erase(name); });
    config.process().Note("shard removed", "{}", name);
    reply.Add("msg", "removeshard completed successfully")
        .Add("state", "completed")
        .Add("shard", name);
    return config.AwaitMajority();
  }
  reply.Add("dbsToMove", ArrayOf(databases));
  return config.AwaitMajority();
}

Task ListShards(ConfigServer& config, Request& request) {
  request.arguments.Finish();
  request.reply.Add("shards", ArrayOf(ReadAll(request.state, "config.shards")));
  return config.AwaitMajority();
}

Task AddShardToZone(ConfigServer& config, Request& request) {
  return EditZones(config, request, /*adds=*/true);
}

Task RemoveShardFromZone(ConfigServer& config, Request& request) {
  return EditZones(config, request, /*adds=*/false);
}

}  // namespace gemel::sim::sharding
