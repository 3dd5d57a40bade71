#include "app/live/picture.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "cluster_sim/columns/hints.h"
#include "cluster_sim/controls/reports.h"
#include "cluster_sim/replica_set/member.h"
#include "cluster_sim/sharding/config/config_server.h"
#include "cluster_sim/sharding/shard/shard.h"
#include "cluster_sim/sharding/sharded_cluster.h"
#include "document_layer/bson/text.h"
#include "wide_column_layer/types/text_form.h"

namespace gemel::app::live {
namespace {

using sim::BadCommand;
using sim::NodeId;
using sim::replication::LocalMember;
using sim::replication::Member;
using sim::replication::SetConfig;
using sim::sharding::ShardedCluster;
using wide_column::TypeKind;

// The page asks twice a second, so no answer may cost a scan of everything.
constexpr std::size_t kMostHintsCounted = 10'000;
constexpr std::size_t kMostChunksListed = 200;

struct KeyType {
  std::string_view name;
  TypeKind kind;
};
constexpr KeyType kKeyTypes[] = {{"int", TypeKind::kInt},
                                 {"bigint", TypeKind::kBigint},
                                 {"text", TypeKind::kText},
                                 {"uuid", TypeKind::kUuid}};

std::string_view StateOf(const sim::Process& process) {
  if (!process.is_running()) return "stopped";
  return process.is_paused() ? "paused" : "running";
}

Json CutsOf(sim::Cluster& cluster, const std::vector<NodeId>& nodes) {
  Json cuts = Json::array();
  for (const NodeId from : nodes) {
    for (const NodeId to : nodes) {
      if (!cluster.kernel().network().IsCut(from, to)) continue;
      cuts.push_back({{"from", cluster.NameOf(from)}, {"to", cluster.NameOf(to)}});
    }
  }
  return cuts;
}

/// What one node believes, with an entry for each of `nodes`.
void AddViewOf(sim::RingNode& node, const std::vector<NodeId>& nodes, Json& entry) {
  entry["status"] = NameOf(node.membership().own().status);
  entry["keys_held"] = node.key_values().CountHints();
  for (const NodeId other : nodes) {
    const auto [generation, heartbeat] = node.gossiper().VersionOf(other);
    entry["generations"].push_back(generation);
    entry["heartbeats"].push_back(heartbeat);
    entry["sees_up"].push_back(node.membership().IsUp(other));
  }
}

Json TokensOf(const sim::Membership& view, const sim::Partitioner& partitioner) {
  std::map<sim::Token, NodeId> owners;
  for (const NodeId node : view.Members()) {
    for (const sim::Token& token : view.Find(node)->tokens) owners[token] = node;
  }
  Json tokens = Json::array();
  for (const auto& [token, owner] : owners) {
    tokens.push_back(
        {{"position", sim::PositionOf(token, partitioner)}, {"owner", sim::NodeName(owner)}});
  }
  return tokens;
}

sim::RingNode* FindServing(sim::Ring& ring) {
  for (const NodeId node : ring.Nodes()) {
    if (sim::RingNode* serving = ring.FindServing(node)) return serving;
  }
  return nullptr;
}

void AddRing(sim::Ring& ring, Json& picture) {
  const std::vector<NodeId> nodes = ring.Nodes();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Json& entry = picture["nodes"][i];
    entry["hints"] = Json::object();
    const storage::Engine& disk = ring.kernel().process(nodes[i]).disk();
    for (const auto& [replica, count] : sim::CountHintsOn(disk, kMostHintsCounted)) {
      entry["hints"][sim::NodeName(replica)] = count;
    }
    if (sim::RingNode* running = ring.FindRunning(nodes[i])) AddViewOf(*running, nodes, entry);
  }

  Json& about = picture["ring"] = {{"partitioner", ring.topology().partitioner->name},
                                   {"most_hints_counted", kMostHintsCounted},
                                   {"keeps_hints", ring.settings().hinted_handoff},
                                   {"tokens", Json::array()},
                                   {"keyspaces", Json::array()}};
  sim::RingNode* viewer = FindServing(ring);
  if (viewer == nullptr) return;
  about["tokens"] = TokensOf(viewer->membership(), *ring.topology().partitioner);
  for (const auto& [name, replication] : viewer->columns().Keyspaces()) {
    about["keyspaces"].push_back({{"name", name}, {"copies", replication.total()}});
  }
}

Json MemberOf(sim::DocumentCluster& cluster, NodeId node, Member* primary) {
  Json entry{{"name", cluster.NameOf(node)}};
  Member* member = cluster.FindMember(node);
  if (member == nullptr) return entry;
  LocalMember& local = member->local();
  const sim::replication::OpTime applied = local.applied();
  entry["role"] = NameOf(local.role());
  entry["term"] = local.term();
  if (local.primary()) entry["follows"] = cluster.NameOf(*local.primary());
  if (local.role() == sim::replication::Role::kArbiter) return entry;
  entry["last_entry"] = {{"term", applied.term},
                         {"seconds", document::SecondsOf(applied.time)},
                         {"increment", static_cast<std::uint32_t>(applied.time)}};
  if (primary != nullptr) {
    const sim::replication::OpTime newest = primary->local().applied();
    entry["is_behind"] = applied < newest;
    entry["lag_seconds"] = std::max<std::int64_t>(
        0, std::int64_t{document::SecondsOf(newest.time)} - document::SecondsOf(applied.time));
  }
  return entry;
}

Json SetsOf(sim::DocumentCluster& cluster) {
  Json sets = Json::array();
  for (const SetConfig& set : cluster.sets()) {
    Json members = Json::array();
    for (const auto& member : set.members) {
      members.push_back(MemberOf(cluster, member.node, cluster.PrimaryOf(set)));
    }
    sets.push_back({{"name", set.name}, {"members", std::move(members)}});
  }
  return sets;
}

/// Null while the shard has no primary.
Json DocumentsOn(ShardedCluster& cluster, const std::string& shard, const std::string& collection) {
  const SetConfig* set = sim::FindNamed(cluster.sets(), shard);
  sim::sharding::Shard* primary = set != nullptr ? cluster.FindShard(*set) : nullptr;
  if (primary == nullptr) return {};
  document::State& state = primary->state();
  const auto stored = sim::sharding::FindCollection(state, collection);
  const std::int64_t documents = stored != nullptr ? state.catalog.TotalsOf(*stored).documents : 0;
  state.store.ReleaseCursors();
  return documents;
}

/// Null while the config server has no primary.
Json ShardingOf(ShardedCluster& cluster) {
  sim::sharding::ConfigServer* config = cluster.FindConfigServer();
  if (config == nullptr) return {};
  const auto map = config->map();
  config->state().store.ReleaseCursors();

  using document::bson::ToText;
  Json collections = Json::array();
  for (const auto& [name, collection] : map->collections) {
    Json shards = Json::array();
    for (const std::string& shard : map->ShardNames()) {
      shards.push_back(
          {{"name", shard},
           {"chunks", std::ranges::count(collection.chunks, shard, &sim::sharding::Chunk::shard)},
           {"documents", DocumentsOn(cluster, shard, name)}});
    }
    Json chunks = Json::array();
    for (const auto& chunk : collection.chunks | std::views::take(kMostChunksListed)) {
      chunks.push_back({{"min", ToText(chunk.min.values)},
                        {"max", ToText(chunk.max.values)},
                        {"shard", chunk.shard}});
    }
    collections.push_back({{"name", name},
                           {"key", ToText(collection.key.pattern())},
                           {"shards", std::move(shards)},
                           {"chunk_count", collection.chunks.size()},
                           {"chunks", std::move(chunks)}});
  }
  return {{"version", map->version}, {"collections", std::move(collections)}};
}

sim::Replication TakeReplication(sim::RingNode& viewer, sim::Words& words) {
  const std::optional<std::string> keyspace = words.TakeOption("keyspace");
  if (!keyspace) {
    const std::string copies = words.TakeOption("copies").value_or("1");
    return {.copies = static_cast<int>(sim::ParseNumber(copies, 1, kMostNodesPictured))};
  }
  const auto keyspaces = viewer.columns().Keyspaces();
  if (!keyspaces.contains(*keyspace)) throw BadCommand("there is no keyspace '{}'", *keyspace);
  return keyspaces.at(*keyspace);
}

std::string TakeKey(sim::Words& words) try {
  const KeyType* type = sim::FindNamed(kKeyTypes, words.TakeOption("type").value_or(""));
  if (type == nullptr) throw BadCommand("type= is one of {}", sim::NamesIn(kKeyTypes));
  const std::string key = words.TakeOption("key").value_or("");
  if (key.empty()) throw BadCommand("a partition key is never empty");
  return wide_column::ParseNative(type->kind, key);
} catch (const wide_column::CqlError& error) {
  throw BadCommand("{}", error.what());
}

}  // namespace

Json PictureOf(sim::Cluster& cluster) {
  const std::vector<NodeId> nodes = cluster.Nodes();
  if (nodes.size() > kMostNodesPictured) {
    throw BadCommand("the page draws at most {} nodes", kMostNodesPictured);
  }
  Json picture{{"microseconds", cluster.kernel().events().now().count()},
               {"nodes", Json::array()},
               {"cuts", CutsOf(cluster, nodes)}};
  for (const NodeId node : nodes) {
    picture["nodes"].push_back(
        {{"name", cluster.NameOf(node)}, {"state", StateOf(cluster.kernel().process(node))}});
  }
  if (auto* ring = dynamic_cast<sim::Ring*>(&cluster)) AddRing(*ring, picture);
  if (auto* sets = dynamic_cast<sim::DocumentCluster*>(&cluster)) picture["sets"] = SetsOf(*sets);
  if (auto* shards = dynamic_cast<ShardedCluster*>(&cluster)) {
    picture["sharding"] = ShardingOf(*shards);
  }
  return picture;
}

Json ListOf(std::span<const sim::Happening> happenings, sim::Kernel& kernel) {
  constexpr std::string_view kKindNames[] = {"note", "message", "routine"};
  Json list = Json::array();
  for (const auto& [number, kind, passage, is_traced] : happenings) {
    list.push_back({{"kind", kKindNames[static_cast<std::size_t>(kind)]},
                    {"from", kernel.process(passage.from).name()},
                    {"to", kernel.process(passage.to).name()},
                    {"label", passage.label},
                    {"microseconds", passage.ended.count()},
                    {"is_lost", passage.is_lost}});
  }
  return list;
}

Json LocateKey(sim::Cluster& ring, sim::Words words) {
  sim::RingNode& viewer = dynamic_cast<sim::Ring&>(ring).AnyRunning();
  const sim::Partitioner& partitioner = *dynamic_cast<sim::Ring&>(ring).topology().partitioner;
  const sim::Token token = partitioner.TokenOf(TakeKey(words));
  const auto placement = viewer.membership().PlacementOf(TakeReplication(viewer, words));
  words.ExpectEnd();
  Json replicas = Json::array();
  for (const NodeId node : placement->Find(token).replicas) replicas.push_back(sim::NodeName(node));
  return {{"token", partitioner.Format(token)},
          {"position", sim::PositionOf(token, partitioner)},
          {"replicas", std::move(replicas)}};
}

}  // namespace gemel::app::live
