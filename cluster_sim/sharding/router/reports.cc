// What the cluster says about itself: sizes, added up over the shards, and explain.
#include <algorithm>

#include "cluster_sim/sharding/router/errand.h"
#include "cluster_sim/sharding/router/shard_rows.h"
#include "cluster_sim/sharding/router/split_pipeline.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/aggregate/pipeline.h"
#include "document_layer/plan/stages.h"

namespace gemel::sim::sharding {
namespace {

constexpr std::string_view kTimes[] = {"$clusterTime", "operationTime"};
constexpr std::string_view kSizes[] = {"count",     "size",       "storageSize", "totalIndexSize",
                                       "totalSize", "indexSizes", "numObjects",  "objects",
                                       "dataSize",  "indexSize",  "collections", "indexes"};
/// A router gives these in the narrowest type, where a shard has longs.
constexpr std::string_view kWholeNumbers[] = {"collections", "views", "objects", "indexes",
                                              "scaleFactor"};
constexpr std::string_view kCounts[] = {"nReturned", "totalKeysExamined", "totalDocsExamined"};

/// Of numbers, or of documents of them.
Bson AddUp(const Bson& total, std::string_view name, Value more) {
  const Value so_far = total.Get(name);
  if (more.is_document()) {
    Bson inner(DocumentIn(so_far));
    for (const Field& field : more.document()) inner = AddUp(inner, field.name, field.value);
    return total.With({{name, inner}});
  }
  if (!more.is_number()) return total;
  if (!so_far.is_number()) return total.With({{name, more}});
  if (more.type() == Type::kInt64) return total.With({{name, so_far.ToInt64() + more.integer()}});
  return total.With({{name, more.is_integer() ? Value::Integer(so_far.ToInt64() + more.integer())
                                              : Value(so_far.ToDouble() + more.ToDouble())}});
}

Bson ByShard(const std::vector<Target>& targets, const std::vector<Bson>& replies) {
  Bson all;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    all = all.With({{targets[i].shard, replies[i].Without(kTimes)}});
  }
  return all;
}

/// What decides where a command goes, however the command spells it.
Document FilterOf(const Bson& command) {
  for (const char* path : {"filter", "query", "updates.0.q", "deletes.0.q", "pipeline.0.$match"}) {
    if (const Value filter = ValueAt(command.view(), document::Path(path)); filter.is_document()) {
      return filter.document();
    }
  }
  return {};
}

std::string_view MergeStageOf(const Bson& command, std::size_t shards) {
  const std::string_view verb = command.view().First().name;
  if (verb == "update" || verb == "delete") return "SHARD_WRITE";
  if (shards == 1) return "SINGLE_SHARD";
  return DocumentIn(command.Get("sort")).empty() ? "SHARD_MERGE" : "SHARD_MERGE_SORT";
}

/// Each shard's part of one section of an explanation.
Bson SectionsOf(std::string_view section, const Metadata& map, const std::vector<Target>& targets,
                const std::vector<Bson>& replies) {
  std::vector<Bson> sections;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto shard = map.shards.find(targets[i].shard);
    std::string bytes;
    Builder fields(bytes);
    fields.Add("shardName", targets[i].shard)
        .Add("connectionString", shard == map.shards.end() ? Value() : Value(shard->second.host))
        .AddFieldsOf(DocumentIn(replies[i].Get(section)));
    sections.emplace_back(fields.Finish());
  }
  return ArrayOf(sections);
}

Bson ExplainQuery(const Bson& command, const Metadata& map, const std::vector<Target>& targets,
                  const std::vector<Bson>& replies) {
  const std::string_view stage = MergeStageOf(command, targets.size());
  const Bson plan =
      Doc({{"stage", stage}, {"shards", SectionsOf("queryPlanner", map, targets, replies)}});
  Bson statistics;
  for (const Bson& reply : replies) {
    for (const std::string_view name : kCounts) {
      statistics = AddUp(statistics, name, DocumentIn(reply.Get("executionStats")).Get(name));
    }
  }
  std::vector<Bson> trials;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Value plans = DocumentIn(replies[i].Get("executionStats")).Get("allPlansExecution");
    if (!plans.missing())
      trials.push_back(Doc({{"shardName", targets[i].shard}, {"allPlans", plans}}));
  }
  if (!statistics.empty()) {
    const Bson shards = SectionsOf("executionStats", map, targets, replies);
    statistics = statistics.With({{"executionStages", Doc({{"stage", stage}, {"shards", shards}})},
                                  {"allPlansExecution", OnlyIf(!trials.empty(), ArrayOf(trials))}});
  }
  return Doc({{"queryPlanner", Doc("winningPlan", plan)},
              {"executionStats", OnlyIf(!statistics.empty(), statistics)}});
}

/// For a view or a join that reaches a sharded collection, whose plan is the router's own.
Task ExplainHere(Errand& errand, Bson explain) {
  bool has_views = false;
  co_await CopyViews(errand, has_views);
  InnerRequest inner(errand.request(), errand.database(), explain);
  inner.request().horizon = ClusterHorizon(errand);
  co_await document::Explain(inner.request());
  errand.ReplyWith(inner.Finish());
}

}  // namespace

Task RouteExplain(Errand& errand) {
  document::Arguments& arguments = errand.request().arguments;
  const Bson command(arguments.Require("explain", Type::kDocument).document());
  const Value verbosity = arguments.Take("verbosity", Type::kString);
  arguments.Finish();
  return ExplainOnShards(errand, command, verbosity);
}

Task ExplainOnShards(Errand& errand, Bson command, Value verbosity) {
  const Field first = command.view().First();
  const std::string name = JoinName(errand.database(), StringIn(first.value));
  const std::shared_ptr<const Metadata> map = errand.router().map();
  const ShardedCollection* collection = map->FindSharded(name);
  std::vector<Target> targets(1, errand.PrimaryOf(name));
  if (collection != nullptr) {
    const Document collation = DocumentIn(command.Get("collation"));
    document::Context context = errand.request().NewContext(
        nullptr, collation.empty() ? collection->collation.view() : collation);
    DefineVariables(DocumentIn(command.Get("let")), context);
    targets = errand.TargetsOf(name, document::Query(FilterOf(command), context).filter);
  }
  Bson halves;
  Bson sent = command;
  if (first.name == "aggregate" && targets.size() > 1) {
    std::vector<Bson> stages;
    for (const Value stage : ElementsIn(command.Get("pipeline")))
      stages.emplace_back(DocumentIn(stage));
    const SplitPipeline split = SplitStages(stages);
    halves =
        Doc({{"shardsPart", ArrayOf(split.on_shards)}, {"mergerPart", ArrayOf(split.at_router)}});
    sent = command.With({{"pipeline", halves.Get("shardsPart")}});
  }
  const Bson explain = Doc({{"explain", sent}, {"verbosity", verbosity}});
  std::vector<Bson> replies;
  try {
    co_await errand.SendToAll(targets, explain, Purpose::kRead, replies);
  } catch (const Error& error) {
    if (error.code() != Code::kCommandOnShardedViewNotSupportedOnMongod) throw;
  }
  if (replies.size() < targets.size()) {
    const Bson whole = explain.With({{"explain", command}});
    co_await ExplainHere(errand, whole);
    co_return;
  }

  Builder& reply = errand.request().reply;
  if (first.name != "aggregate") {
    reply.AddFieldsOf(ExplainQuery(command, *map, targets, replies).view()).Add("command", command);
  } else if (collection == nullptr) {
    errand.ReplyWith(replies.front());
  } else {
    reply.Add("mergeType", OnlyIf(!halves.empty(), "mongos"))
        .Add("splitPipeline", halves.empty() ? Value::Null() : Value(halves))
        .Add("shards", ByShard(targets, replies))
        .Add("command", command);
  }
}

/// collStats, dbStats and dataSize. As in MongoDB, the figures include orphans.
Task RouteStatistics(Errand& errand) {
  const Field first = errand.request().command;
  const bool is_of_database = first.name == "dbStats" || first.name == "dbstats";
  const std::string name = first.name == "dataSize" ? StringIn(first.value) : errand.name();
  if (IsDatabaseName(DatabaseOf(name))) co_await errand.FindDatabase(DatabaseOf(name), false);
  const Metadata& map = *errand.router().map();
  std::vector<Target> targets = errand.EveryCopyOf(name);
  const bool is_sharded = map.FindSharded(name) != nullptr;
  for (const std::string& shard : map.ShardNames()) {
    if (!is_of_database || map.ShardedIn(errand.database()).empty() || shard == targets[0].shard)
      continue;
    targets.push_back({shard});
  }
  std::vector<Bson> replies;
  co_await errand.SendToAll(targets, errand.body(), Purpose::kRead, replies);

  Bson total = replies.front();
  for (const Bson& reply : std::span(replies).subspan(1)) {
    for (const std::string_view size : kSizes) total = AddUp(total, size, reply.Get(size));
  }
  const std::int64_t count = NumberIn(total.Get(is_of_database ? "objects" : "count"));
  if (replies.size() > 1 && count > 0) {
    const std::int64_t bytes = NumberIn(total.Get(is_of_database ? "dataSize" : "size")) *
                               NumberIn(total.Get("scaleFactor"));
    total = total.With({{"avgObjSize", static_cast<double>(bytes) / static_cast<double>(count)}});
  }
  for (const std::string_view field : kWholeNumbers) {
    if (replies.size() == 1 || !total.Get(field).is_integer()) continue;
    total = total.With({{field, Value::Integer(total.Get(field).integer())}});
  }
  if (first.name != "dataSize") {
    total = total.With({{"sharded", OnlyIf(!is_of_database, is_sharded)},
                        {is_of_database ? "raw" : "shards", ByShard(targets, replies)}});
  }
  errand.ReplyWith(total);
}

Task RouteListDatabases(Errand& errand) {
  Request& request = errand.request();
  request.RequireAdminDatabase();
  document::Context context = request.NewContext(nullptr);
  const document::Condition filter = ParseFilter(request.arguments.TakeDocument("filter"), context);
  co_await errand.router().FetchMap();
  std::vector<Target> targets(1, Target{std::string(kConfigSet)});
  for (const std::string& shard : errand.router().map()->ShardNames()) targets.push_back({shard});
  const Bson list = errand.body().With({{"filter", {}}});
  std::vector<Bson> replies;
  co_await errand.SendToAll(targets, list, Purpose::kRead, replies);

  std::map<std::string, Bson> databases;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    for (const Value listed : ElementsIn(replies[i].Get("databases"))) {
      const std::string name = StringIn(listed.document().Get("name"));
      if (name == "local" || IsInternalDatabase(name) != (targets[i].shard == kConfigSet)) continue;
      Bson& entry = databases.try_emplace(name, Doc("name", name)).first->second;
      const Value size = listed.document().Get("sizeOnDisk");
      if (size.missing()) continue;
      entry = entry.With(
          {{"sizeOnDisk", NumberIn(entry.Get("sizeOnDisk")) + size.integer()}, {"empty", false}});
      entry = AddUp(entry, "shards", Doc(targets[i].shard, size));
    }
  }
  std::vector<Bson> shown;
  std::int64_t total = 0;
  for (const auto& [name, entry] : databases) {
    if (!filter.Matches(entry.view())) continue;
    shown.push_back(entry);
    total += NumberIn(entry.Get("sizeOnDisk"));
  }
  request.reply.Add("databases", ArrayOf(shown));
  if (!request.arguments.TakeFlag("nameOnly"))
    request.reply.Add("totalSize", total).Add("totalSizeMb", total >> 20);
}

Task ReportDistribution(Errand& errand, std::span<const Bson> later_stages) {
  Router& router = errand.router();
  co_await router.FetchMap();
  const std::shared_ptr<const Metadata> map = router.map();
  std::vector<Bson> rows;
  for (const auto& entry : map->collections) {
    std::vector<Bson> shards;
    const std::set<std::string> owners = entry.second.ShardsWith(KeyRanges::All());
    const Bson count = Doc("_shardsvrCountOwned", entry.first);
    for (const std::string& shard : owners) {
      const Bson reply = co_await router.caller().Ask(shard, "admin", count);
      shards.emplace_back(DocumentIn(ExpectOk(reply).Get("counts")));
    }
    rows.push_back(Doc({{"ns", entry.first}, {"shards", ArrayOf(shards)}}));
  }
  std::vector<Bson> stages(1, Doc("$documents", Doc("$literal", ArrayOf(rows))));
  stages.insert(stages.end(), later_stages.begin(), later_stages.end());
  std::unique_ptr<document::Cursor> cursor = errand.NewCursor();
  cursor->plan = PlanPipeline(cursor->context.constants.Keep(ArrayOf(stages)).document(),
                              document::Pipeline::Place::kCommand, "", {}, cursor->context);
  const auto first =
      TakeCursorOptions(errand.request().arguments, document::FirstBatch::kDefaultSize);
  co_await ReplyWithCursor(errand.request(), std::move(cursor), first);
}

}  // namespace gemel::sim::sharding
