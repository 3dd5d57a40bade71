// aggregate. If one shard has everything that a pipeline reads and writes, that shard runs it.
// Otherwise the pipeline is split (see split_pipeline.h), and the router runs the second half,
// asking the shards in turn for whatever a $lookup or a $unionWith wants.
#include <algorithm>

#include "cluster_sim/sharding/router/scratch.h"
#include "cluster_sim/sharding/router/shard_rows.h"
#include "cluster_sim/sharding/router/split_pipeline.h"
#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/pipeline.h"
#include "document_layer/query/collation.h"

namespace gemel::sim::sharding {
namespace {

using document::Cursor;
using document::Pipeline;

/// The other collections that stages read.
struct Foreigners {
  void AddThoseOf(Value stages) {
    for (const Value stage : ElementsIn(stages)) {
      const auto [name, operand, bytes] = DocumentIn(stage).First();
      const Document options = DocumentIn(operand);
      if (name == "$facet") {
        for (const Field& facet : options) AddThoseOf(facet.value);
      } else if (name == "$lookup" || name == "$graphLookup" || name == "$unionWith") {
        const Value from = options.Get(name == "$unionWith" ? "coll" : "from");
        names.insert(StringIn(operand.is_string() ? operand : from));
        const Value inner = options.Get("pipeline");
        const std::string_view first = DocumentIn(DocumentIn(inner).First().value).First().name;
        if (first.ends_with("Stats")) local_stage = first;
        AddThoseOf(inner);
      }
    }
  }

  std::set<std::string> names;
  /// One that can run only where its collection is.
  std::string_view local_stage;
};

/// A last stage that writes.
struct Sink {
  Bson stage;
  std::string name;
};

std::optional<Sink> TakeSink(std::vector<Bson>& stages, const std::string& database) {
  if (stages.empty()) return std::nullopt;
  const Bson stage = stages.back();
  Value target = OperandOf(stage);
  if (NameOfStage(stage) == "$merge" && target.is_document())
    target = target.document().Get("into");
  if (NameOfStage(stage) != "$merge" && NameOfStage(stage) != "$out") return std::nullopt;
  stages.pop_back();
  const Value other_database = DocumentIn(target).Get("db");
  return Sink{stage,
              JoinName(other_database.is_string() ? other_database.string() : database,
                       StringIn(target.is_string() ? target : DocumentIn(target).Get("coll")))};
}

/// A sink as each part of a sharded target runs it. A row must have one shard to be matched on, so
/// `on` must have the shard key. By default it is that and _id.
Bson ForShards(const Bson& sink, const ShardKey& key) {
  if (NameOfStage(sink) == "$out") {
    Fail(document::Location(28769), "$out cannot replace a sharded collection");
  }
  const Value operand = OperandOf(sink);
  const Bson options = operand.is_document() ? Bson(operand.document()) : Doc("into", operand);
  std::set<std::string> needed;
  for (const document::Path path : key.paths()) needed.emplace(path.text());
  const Value on = options.Get("on");
  if (on.missing()) {
    needed.insert("_id");
    return Doc("$merge", options.With({{"on", ArrayOf(needed)}}));
  }
  const std::vector<std::string> fields = on.is_array() ? StringsIn(on) : std::vector{StringIn(on)};
  for (const std::string& field : fields) needed.erase(field);
  if (needed.empty()) return sink;
  Fail(document::Location(51190),
       "the 'on' of a $merge into a sharded collection must have the whole shard key");
}

/// The router's half of a pipeline, on the rows of the shards' half.
class Merger final : public document::Stage {
 public:
  Merger(Bson stages, document::StagePtr rows, std::string_view collection,
         document::Context& context)
      : Stage(""),
        stages_(std::move(stages)),
        pipeline_(stages_.view(), Pipeline::Place::kCommand, collection, context),
        rows_(pipeline_.OpenOn(std::move(rows))) {}

 private:
  document::Pull Produce(document::Row& row) override { return rows_->Next(row); }

  Bson stages_;
  Pipeline pipeline_;
  document::StagePtr rows_;
};

class Aggregation {
 public:
  Aggregation(Errand& errand, std::vector<Bson> stages)
      : errand_(errand), stages_(std::move(stages)), sink_(TakeSink(stages_, errand.database())) {
    foreigners_.AddThoseOf(errand.body().Get("pipeline"));
  }

  Task Run();

 private:
  const Metadata& map() const { return *errand_.router().map(); }
  Task TryOneShard(bool& is_done);
  Task Plan();
  Task TakeCollationOfUnsharded();
  std::shared_ptr<document::Query> CompileFirstMatch(document::Context& context) const;
  Task Write();

  Errand& errand_;
  std::vector<Bson> stages_;
  std::optional<Sink> sink_;
  Foreigners foreigners_;
  std::unique_ptr<Cursor> cursor_;
};

Task Aggregation::Run() {
  bool is_done = false;
  co_await TryOneShard(is_done);
  if (is_done) co_return;
  if (!foreigners_.local_stage.empty()) {
    Unsupported(fmt::format("{} in a sub-pipeline across shards", foreigners_.local_stage));
  }
  document::Arguments& arguments = errand_.request().arguments;
  if (arguments.Take("cursor").missing()) Fail(Code::kFailedToParse, "aggregate needs 'cursor'");
  const document::FirstBatch first =
      TakeCursorOptions(arguments, document::FirstBatch::kDefaultSize);
  if (sink_ && errand_.is_in_transaction()) {
    Fail(Code::kOperationNotSupportedInTransaction, "a transaction cannot use {}",
         NameOfStage(sink_->stage));
  }
  co_await Plan();
  if (sink_) co_await Write();
  co_await ReplyWithCursor(errand_.request(), std::move(cursor_), first);
}

Task Aggregation::TryOneShard(bool& is_done) {
  Target target = errand_.PrimaryOf(errand_.name());
  if (sink_ && IsDatabaseName(DatabaseOf(sink_->name))) {
    co_await errand_.FindDatabase(DatabaseOf(sink_->name), /*creates=*/true, target.shard);
  }
  bool has_views = false;
  if (!foreigners_.names.empty() && !map().ShardedIn(errand_.database()).empty()) {
    co_await CopyViews(errand_, has_views);
  }
  if (!has_views) co_await ForeseeView(errand_, has_views);
  const auto is_sharded = [&](const std::string& collection) {
    return map().FindSharded(JoinName(errand_.database(), collection)) != nullptr;
  };
  if (has_views || std::ranges::any_of(foreigners_.names, is_sharded)) co_return;

  if (errand_.sharded() != nullptr) {
    const std::unique_ptr<Cursor> trial = errand_.NewCursor();
    const auto targets =
        errand_.TargetsOf(errand_.name(), CompileFirstMatch(trial->context)->filter);
    const bool reports = !stages_.empty() && NameOfStage(stages_.front()).ends_with("Stats");
    if (targets.size() > 1 || sink_ || !foreigners_.names.empty() || reports) co_return;
    target = targets.front();
  } else {
    target = errand_.PrimaryOf(errand_.name());
    const bool is_known = sink_ && map().primaries.contains(DatabaseOf(sink_->name));
    if (is_known &&
        (map().FindSharded(sink_->name) || errand_.PrimaryOf(sink_->name).shard != target.shard)) {
      co_return;
    }
    std::vector<std::string> names{errand_.name()};
    if (sink_) names.push_back(sink_->name);
    for (const auto& other : foreigners_.names)
      names.push_back(JoinName(errand_.database(), other));
    if (!target.routing.empty()) target.routing = target.routing.With({{"names", ArrayOf(names)}});
  }
  try {
    co_await errand_.PassOn(target, sink_ ? Purpose::kWrite : Purpose::kAsAsked);
    is_done = true;
  } catch (const Error& error) {
    if (error.code() != Code::kCommandOnShardedViewNotSupportedOnMongod) throw;
  }
}

std::shared_ptr<document::Query> Aggregation::CompileFirstMatch(document::Context& context) const {
  const bool matches = !stages_.empty() && NameOfStage(stages_.front()) == "$match";
  const Document filter =
      matches ? DocumentIn(context.constants.Keep(OperandOf(stages_.front()))) : Document();
  auto query = std::make_shared<document::Query>(filter, context);
  if (!stages_.empty() && NameOfStage(stages_.front()) == "$geoNear") {
    context.metadata = query->metadata =
        std::make_shared<document::Metadata>(document::SearchKind::kNear);
  }
  return query;
}

Task Aggregation::TakeCollationOfUnsharded() {
  const Bson list =
      Doc({{"listCollections", 1}, {"filter", Doc("name", cursor_->collection_name)}});
  const Bson reply = co_await errand_.router().caller().Ask(errand_.PrimaryOf(errand_.name()).shard,
                                                            errand_.database(), list);
  const Value collation =
      ValueAt(ExpectOk(reply).view(), document::Path("cursor.firstBatch.0.options.collation"));
  if (collation.is_document())
    cursor_->context.collation = document::ParseCollation(collation.document());
}

Task Aggregation::Plan() {
  Request& request = errand_.request();
  request.horizon = ClusterHorizon(errand_);
  cursor_ = errand_.NewCursor();
  document::Context& context = cursor_->context;
  const std::string_view collection =
      request.command.value.is_string() ? cursor_->collection_name : "";
  if (errand_.sharded() == nullptr) {
    bool has_views = false;
    co_await CopyViews(errand_, has_views);
    if (request.arguments.TakeDocument("collation").empty()) co_await TakeCollationOfUnsharded();
    if (collection.empty() || context.catalog.FindView(context.database, collection)) {
      cursor_->plan = PlanPipeline(context.constants.Keep(ArrayOf(stages_)).document(),
                                   Pipeline::Place::kCommand, collection, {}, context);
      co_return;
    }
  } else {
    // A view of this name may have been dropped since the views were copied.
    Erase(request.state, JoinName(errand_.database(), document::kViewsCollection), errand_.name());
  }

  SplitPipeline split = SplitStages(stages_);
  const std::shared_ptr<document::Query> query = CompileFirstMatch(context);
  if (split.is_grouped) query->metadata = nullptr;
  if (const Bson metadata = MetadataFields(*query); !metadata.empty()) {
    split.on_shards.push_back(Doc("$addFields", metadata));
  }
  // Some stages are allowed only at the very beginning, which the router's half is not.
  if (!split.on_shards.empty()) split.at_router.insert(split.at_router.begin(), Doc("$skip", 0));
  ShardQuery part{
      errand_.name(), query,
      errand_.body().With({{"pipeline", ArrayOf(split.on_shards)}, {"cursor", Document()}}),
      OrderOf(*query, split.sort.view())};
  part.names_shard =
      !split.on_shards.empty() && NameOfStage(split.on_shards.front()).ends_with("Stats");
  if (part.names_shard) {
    part.command = part.command.With({{"pipeline", ArrayOf(std::span(stages_).first(1))}});
    part.order = {};
    split.at_router.assign(stages_.begin() + 1, stages_.end());
  }
  auto rows = std::make_unique<ShardRows>(errand_, std::move(part), context);
  co_await rows->Open();
  cursor_->plan =
      std::make_unique<Merger>(ArrayOf(split.at_router), std::move(rows), collection, context);
}

Task Aggregation::Write() {
  const ShardedCollection* sharded = map().FindSharded(sink_->name);
  const Bson sink = sharded == nullptr ? sink_->stage : ForShards(sink_->stage, sharded->key);
  Scratches results(errand_, sink_->name, /*deals=*/true);
  for (document::Row row; co_await document::NextRow(*cursor_->plan, row);) {
    co_await results.Add(row.document);
  }
  const Bson last = errand_.body().With(
      {{"pipeline", ArrayOf({Doc("$replaceWith", "$row"), sink})}, {"hint", {}}});
  Bson reply;
  co_await results.Run(last, reply);
}

}  // namespace

Task RouteAggregate(Errand& errand) {
  if (document::OpensChangeStream(errand.request()) && !errand.body().Get("explain").IsTrue()) {
    co_await RouteChangeStream(errand);
    co_return;
  }
  if (errand.body().Get("explain").IsTrue() &&
      !errand.router().map()->ShardedIn(errand.database()).empty()) {
    const Bson command = errand.body().With({{"explain", {}}, {"cursor", Document()}});
    co_await ExplainOnShards(errand, command, "queryPlanner");
    co_return;
  }
  std::vector<Bson> stages;
  bool is_sound =
      errand.body().Get("pipeline").is_array() && !errand.body().Get("explain").IsTrue();
  for (const Value stage : ElementsIn(errand.body().Get("pipeline"))) {
    is_sound &= stage.is_document() && stage.document().CountFields() == 1;
    stages.emplace_back(DocumentIn(stage));
  }
  if (!is_sound) {
    co_await errand.PassOn(errand.PrimaryOf(errand.name()), Purpose::kAsAsked);  // To be refused.
  } else if (errand.database() == "admin" && !stages.empty() &&
             NameOfStage(stages.front()) == "$shardedDataDistribution") {
    co_await ReportDistribution(errand, std::span(stages).subspan(1));
  } else {
    Aggregation aggregation(errand, std::move(stages));
    co_await aggregation.Run();
  }
}

}  // namespace gemel::sim::sharding
