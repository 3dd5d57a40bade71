// The methods that define collections and indexes, and those of `db`, `rs` and `sh`.
#include <map>

#include "base/wording.h"
#include "shell/documents/call.h"
#include "shell/documents/notation.h"
#include "shell/mistake.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using bson::Value;
using wide_column::Join;

Bson RunOnCollection(Call& call, std::string_view verb, const Bson& fields = {}) {
  const CollectionName& collection = call.collection();
  if (collection.verbosity) throw InvalidInput(call.offset, call.name + " has no plan to explain");
  return call.world.link.Run(collection.database,
                             Joined(Doc(verb, collection.name), fields.view()));
}

Thing RunOnAdmin(Call& call, const Bson& command) {
  return ThingOf(call.world.link.Run("admin", command));
}

Bson IndexOf(Call& call, Value keys) {
  if (!keys.is_document()) call.Refuse(0, "an index's keys are a document, such as {age: 1}");
  const Bson options = call.OptionalDocument(1, "options");
  const std::string usual_name = Join(keys.document(), "_", [](const bson::Field& key) {
    return fmt::format("{}_{}", key.name,
                       key.value.is_string() ? StringIn(key.value) : ToMongosh(key.value));
  });
  return Joined(Doc({{"key", keys}, {"name", OnlyIf(options.Get("name").missing(), usual_name)}}),
                options.view());
}

Thing CreateIndex(Call& call) {
  const Bson index = IndexOf(call, call.Required(0, "keys"));
  RunOnCollection(call, "createIndexes", Doc("indexes", ArrayOf({index})));
  return ThingOf(index.Get("name"));
}

Thing CreateIndexes(Call& call) {
  std::vector<Bson> indexes;
  std::vector<Value> names;
  for (const Value keys : call.Required(0, bson::Type::kArray, "keys").elements()) {
    names.push_back(indexes.emplace_back(IndexOf(call, keys)).Get("name"));
  }
  RunOnCollection(call, "createIndexes", Doc("indexes", ArrayOf(indexes)));
  return ThingOf(ArrayOf(names));
}

Thing DropIndexes(Call& call) {
  if (call.name == "dropIndex" && StringIn(call.At(0)) == "*") {
    call.Refuse(0, "dropIndex drops one index", "dropIndexes() drops them all");
  }
  const bool means_all = call.name == "dropIndexes" && call.arguments.empty();
  return ThingOf(RunOnCollection(call, "dropIndexes",
                                 Doc("index", means_all ? "*" : call.Required(0, "an index"))));
}

Thing GetIndexes(Call& call) {
  return ThingOf(call.world.link.Gather(call.collection().database,
                                        Doc("listIndexes", call.collection().name)));
}

template <bool kHidden>
Thing HideIndex(Call& call) {
  const Value index = call.Required(0, "an index");
  const Bson change =
      Doc({{index.is_string() ? "name" : "keyPattern", index}, {"hidden", kHidden}});
  return ThingOf(RunOnCollection(call, "collMod", Doc("index", change)));
}

Thing Drop(Call& call) {
  RunOnCollection(call, "drop", call.OptionalDocument(0, "options"));
  return ThingOf(true);
}

Thing Rename(Call& call) {
  using sim::sharding::JoinName;
  const CollectionName& collection = call.collection();
  return RunOnAdmin(
      call, Doc({{"renameCollection", JoinName(collection.database, collection.name)},
                 {"to", JoinName(collection.database, call.RequiredString(0, "the new name"))},
                 {"dropTarget", call.At(1)}}));
}

Thing ShardDistribution(Call& call) {
  const Bson statistics = RunOnCollection(call, "collStats");
  if (!statistics.Get("sharded").IsTrue()) {
    throw InvalidInput(call.offset, "the collection is not sharded");
  }
  Table& table = call.outcome.table.emplace(Table{{"shard", "documents", "bytes"}});
  for (const auto& [shard, figures, bytes] : DocumentIn(statistics.Get("shards"))) {
    table.rows.push_back({std::string(shard),
                          std::to_string(NumberIn(DocumentIn(figures).Get("count"))),
                          std::to_string(NumberIn(DocumentIn(figures).Get("size")))});
  }
  return Report();
}

constexpr Method kCollectionDefinitions[] = {
    {"createIndex", 2, CreateIndex},
    {"createIndexes", 2, CreateIndexes},
    {"drop", 1, Drop},
    {"dropIndex", 1, DropIndexes},
    {"dropIndexes", 1, DropIndexes},
    {"ensureIndex", 2, CreateIndex},
    {"getIndexes", 0, GetIndexes},
    {"getName", 0, [](Call& call) { return ThingOf(call.collection().name); }},
    {"getShardDistribution", 0, ShardDistribution},
    {"hideIndex", 1, HideIndex<true>},
    {"renameCollection", 2, Rename},
    {"stats", 0, [](Call& call) { return ThingOf(RunOnCollection(call, "collStats")); }},
    {"unhideIndex", 1, HideIndex<false>},
    {"validate", 0, [](Call& call) { return ThingOf(RunOnCollection(call, "validate")); }},
};

Thing RunOnDatabase(Call& call, const Bson& command) {
  return ThingOf(call.world.link.Run(call.database(), command));
}

/// "ping" is short for {ping: 1}.
Bson CommandIn(const Call& call) {
  const bool is_name =
      call.At(0).is_string() && call.At(0).string().find('\0') == std::string_view::npos;
  return is_name ? Doc(call.At(0).string(), 1) : call.RequiredDocument(0, "a command");
}

Thing CreateCollection(Call& call) {
  return RunOnDatabase(call, Joined(Doc("create", call.RequiredString(0, "a name")),
                                    call.OptionalDocument(1, "options").view()));
}

Thing CreateView(Call& call) {
  const Bson command = Doc({{"create", call.RequiredString(0, "a name")},
                            {"viewOn", call.RequiredString(1, "a source")},
                            {"pipeline", call.Required(2, "a pipeline")}});
  return RunOnDatabase(call, Joined(command, call.OptionalDocument(3, "options").view()));
}

Thing DropDatabase(Call& call) {
  return ThingOf(call.world.link.Run(call.database(), Doc("dropDatabase", 1))
                     .With({{"dropped", call.database()}}));
}

Thing CollectionInfos(Call& call) {
  const Bson command =
      Doc({{"listCollections", 1}, {"filter", call.OptionalDocument(0, "a filter")}});
  return ThingOf(call.world.link.Gather(call.database(), command));
}

constexpr Method kDatabaseMethods[] = {
    {"adminCommand", 1, [](Call& call) { return RunOnAdmin(call, CommandIn(call)); }},
    {"createCollection", 2, CreateCollection},
    {"createView", 4, CreateView},
    {"dropDatabase", 0, DropDatabase},
    {"getCollection", 1,
     [](Call& call) -> Thing {
       return CollectionName{call.database(), call.RequiredString(0, "a name")};
     }},
    {"getCollectionInfos", 1, CollectionInfos},
    {"getCollectionNames", 0,
     [](Call& call) {
       return ThingOf(ArrayOf(CollectionNames(call.world.link, call.database())));
     }},
    {"getName", 0, [](Call& call) { return ThingOf(call.database()); }},
    {"getSiblingDB", 1,
     [](Call& call) -> Thing { return DatabaseName{call.RequiredString(0, "a name")}; }},
    {"hello", 0, [](Call& call) { return RunOnDatabase(call, Doc("hello", 1)); }},
    {"isMaster", 0, [](Call& call) { return RunOnDatabase(call, Doc("isMaster", 1)); }},
    {"runCommand", 1, [](Call& call) { return RunOnDatabase(call, CommandIn(call)); }},
    {"serverStatus", 0, [](Call& call) { return RunOnAdmin(call, Doc("serverStatus", 1)); }},
    {"stats", 0, [](Call& call) { return RunOnDatabase(call, Doc("dbStats", 1)); }},
    {"version", 0,
     [](Call& call) {
       return ThingOf(call.world.link.Run("admin", Doc("buildInfo", 1)).Get("version"));
     }},
};

/// For a command that only one kind of cluster knows. `option` is what starts one.
Bson AskCluster(Call& call, std::string_view command, std::string_view option) try {
  return call.world.link.Run("admin", Doc(command, 1));
} catch (const Mistake& refusal) {
  Failure failure = refusal.failure();
  failure.hint = fmt::format("`gemel shell {}` runs a cluster of this kind", option);
  throw Mistake(failure);
}

Thing SetConfiguration(Call& call) {
  return ThingOf(call.world.link.Run("admin", Doc("replSetGetConfig", 1)).Get("config"));
}

Thing StepDown(Call& call) {
  constexpr int kUsualSeconds = 60;
  return RunOnAdmin(call,
                    Doc({{"replSetStepDown", call.At(0).missing() ? kUsualSeconds : call.At(0)},
                         {"secondaryCatchUpPeriodSecs", call.At(1)}}));
}

constexpr Method kReplicaSetMethods[] = {
    {"conf", 0, SetConfiguration},
    {"config", 0, SetConfiguration},
    {"freeze", 1,
     [](Call& call) {
       return RunOnAdmin(call, Doc("replSetFreeze", call.Required(0, "seconds")));
     }},
    {"hello", 0, [](Call& call) { return RunOnAdmin(call, Doc("hello", 1)); }},
    {"isMaster", 0, [](Call& call) { return RunOnAdmin(call, Doc("isMaster", 1)); }},
    {"status", 0,
     [](Call& call) { return ThingOf(AskCluster(call, "replSetGetStatus", "--replica-set 3")); }},
    {"stepDown", 2, StepDown},
};

Bson ReadConfig(Call& call, std::string_view collection, const Bson& filter = {},
                std::string_view order = "_id") {
  return call.world.link.Gather(
      "config", Doc({{"find", collection}, {"filter", filter}, {"sort", Doc(order, 1)}}));
}

bool IsBalancerOn(Call& call) {
  return StringIn(call.world.link.Run("admin", Doc("balancerStatus", 1)).Get("mode")) != "off";
}

std::string DescribeChunks(Call& call, bson::Document collection) {
  constexpr std::size_t kMostListed = 20;
  std::string text = fmt::format("\n  {}, by {}", StringIn(collection.Get("_id")),
                                 ToMongosh(collection.Get("key")));
  const Bson chunks = ReadConfig(call, "chunks", Doc("uuid", collection.Get("uuid")), "min");
  const bool lists_each = chunks.view().CountFields() <= kMostListed;
  std::map<std::string, std::size_t> counts;
  for (const Value entry : ElementsIn(chunks)) {
    const bson::Document chunk = DocumentIn(entry);
    const std::string shard = StringIn(chunk.Get("shard"));
    ++counts[shard];
    if (lists_each)
      text += fmt::format("\n    {} to {} on {}", ToMongosh(chunk.Get("min")),
                          ToMongosh(chunk.Get("max")), shard);
  }
  for (const auto& [shard, count] : counts) {
    text += fmt::format("\n    {} has {}", shard, Counted(count, "chunk"));
  }
  return text;
}

Thing ShardingStatus(Call& call) {
  call.world.link.trace = nullptr;  // The queries below are not the user's.
  const Bson shards = AskCluster(call, "listShards", "--shards 2");
  std::string text = "shards";
  for (const Value shard : ElementsIn(shards.Get("shards"))) {
    text += fmt::format("\n  {}  {}", StringIn(DocumentIn(shard).Get("_id")),
                        StringIn(DocumentIn(shard).Get("host")));
  }
  text += fmt::format("\nbalancer\n  {}\ndatabases", IsBalancerOn(call) ? "on" : "off");
  const Bson databases = ReadConfig(call, "databases");
  for (const Value database : ElementsIn(databases)) {
    text += fmt::format("\n  {}, primary {}", StringIn(DocumentIn(database).Get("_id")),
                        StringIn(DocumentIn(database).Get("primary")));
  }
  text += "\nsharded collections";
  const Bson collections = ReadConfig(call, "collections", Doc("unsplittable", Doc("$ne", true)));
  for (const Value collection : ElementsIn(collections)) {
    text += DescribeChunks(call, DocumentIn(collection));
  }
  return Report{text};
}

/// For the commands that begin with a collection's full name.
Thing RunOnNamed(Call& call, std::string_view verb, const Bson& fields) {
  return RunOnAdmin(
      call, Joined(Doc(verb, call.RequiredString(0, "DATABASE.COLLECTION")), fields.view()));
}

Thing ShardCollection(Call& call) {
  const Bson fields =
      Doc({{"key", call.RequiredDocument(1, "a shard key")}, {"unique", call.At(2)}});
  return RunOnNamed(call, "shardCollection",
                    Joined(fields, call.OptionalDocument(3, "options").view()));
}

Thing MoveChunk(Call& call) {
  return RunOnNamed(call, "moveChunk",
                    Doc({{"find", call.RequiredDocument(1, "a key")},
                         {"to", call.RequiredString(2, "a shard")}}));
}

Thing EnableSharding(Call& call) {
  return RunOnAdmin(call, Doc({{"enableSharding", call.RequiredString(0, "a database")},
                               {"primaryShard", call.At(1)}}));
}

Thing AddShardToZone(Call& call) {
  return RunOnAdmin(call, Doc({{"addShardToZone", call.RequiredString(0, "a shard")},
                               {"zone", call.RequiredString(1, "a zone")}}));
}

Thing UpdateZoneKeyRange(Call& call) {
  return RunOnNamed(call, "updateZoneKeyRange",
                    Doc({{"min", call.RequiredDocument(1, "the least key")},
                         {"max", call.RequiredDocument(2, "the key after the last")},
                         {"zone", call.Required(3, "a zone")}}));
}

constexpr Method kShardingMethods[] = {
    {"addShardToZone", 2, AddShardToZone},
    {"enableSharding", 2, EnableSharding},
    {"getBalancerState", 0, [](Call& call) { return ThingOf(IsBalancerOn(call)); }},
    {"moveChunk", 3, MoveChunk},
    {"shardCollection", 4, ShardCollection},
    {"splitAt", 2,
     [](Call& call) {
       return RunOnNamed(call, "split", Doc("middle", call.RequiredDocument(1, "a key")));
     }},
    {"splitFind", 2,
     [](Call& call) {
       return RunOnNamed(call, "split", Doc("find", call.RequiredDocument(1, "a key")));
     }},
    {"startBalancer", 0, [](Call& call) { return RunOnAdmin(call, Doc("balancerStart", 1)); }},
    {"status", 0, ShardingStatus},
    {"stopBalancer", 0, [](Call& call) { return RunOnAdmin(call, Doc("balancerStop", 1)); }},
    {"updateZoneKeyRange", 4, UpdateZoneKeyRange},
};

}  // namespace

std::span<const Method> CollectionDefinitions() { return kCollectionDefinitions; }
std::span<const Method> DatabaseMethods() { return kDatabaseMethods; }
std::span<const Method> ReplicaSetMethods() { return kReplicaSetMethods; }
std::span<const Method> ShardingMethods() { return kShardingMethods; }

}  // namespace gemel::shell
