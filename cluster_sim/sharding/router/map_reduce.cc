// mapReduce. Each shard maps and reduces its own documents, and their results for each key are then
// reduced once more. That is why a reduce function must be able to take its own output.
//
// With a `sort` or a `limit`, which documents count depends on all the shards. They then only find
// the documents, and the whole job runs on those.
//
// Results are stored under their keys, so a sharded collection can take them only if it is sharded
// by _id. Each of its shards then does the last reduction for its own keys.
#include "cluster_sim/sharding/router/scratch.h"
#include "cluster_sim/sharding/router/shard_rows.h"

namespace gemel::sim::sharding {
namespace {

/// The full name of the collection that takes the results. Empty if they are inline.
std::string OutputOf(const Errand& errand) {
  const Value out = errand.body().Get("out");
  if (out.is_string()) return JoinName(errand.database(), out.string());
  const Document options = DocumentIn(out);
  const Value database = options.Get("db");
  for (const char* action : {"replace", "merge", "reduce"}) {
    if (!options.Get(action).is_string()) continue;
    return JoinName(database.is_string() ? database.string() : errand.database(),
                    options.Get(action).string());
  }
  return "";
}

/// One mapReduce whose input or output is on several shards.
class SplitJob {
 public:
  explicit SplitJob(Errand& errand)
      : errand_(errand),
        arguments_(errand.request().arguments),
        context_(errand.NewContext(arguments_.TakeDocument("collation"))),
        query_(std::make_shared<document::Query>(arguments_.TakeDocument("query"), context_)) {}

  /// `output` and `deals` are as for Scratches.
  Task Run(std::string output, bool deals, Bson& reply) {
    const Bson& whole = errand_.body();
    const bool picks_documents = !whole.Get("sort").missing() || !whole.Get("limit").missing();
    if (picks_documents && !deals) {
      co_await RunOnGathered(whole, output, reply);
      co_return;
    }
    const Bson first = whole.With({{"out", Doc("inline", 1)}, {"finalize", {}}});
    std::vector<Bson> reduced;
    if (picks_documents) {
      const std::string here;
      co_await RunOnGathered(first, here, reduced.emplace_back());
    } else {
      const std::vector<Target> targets = errand_.TargetsOf(errand_.name(), query_->filter);
      co_await errand_.SendToAll(targets, first, Purpose::kRead, reduced);
    }
    Scratches results(errand_, output, deals);
    for (const Bson& part : reduced) {
      for (const Value result : ElementsIn(part.Get("results"))) {
        co_await results.Add(result.document());
      }
    }
    const Bson last = OnScratch(whole, "function() { emit(this.row._id, this.row.value); }");
    co_await results.Run(last, reply);
  }

 private:
  Task RunOnGathered(Bson job, std::string output, Bson& reply) {
    const Value source = arguments_.Require("map");
    if (!source.is_string() && source.type() != Type::kCode) {
      Fail(Code::kBadValue, "'map' must be code");
    }
    if (const Document sort = arguments_.TakeDocument("sort"); !sort.empty()) {
      query_->sort = document::SortOrder(sort, context_);
    }
    query_->limit = arguments_.TakeInteger("limit");
    if (query_->limit.value_or(1) < 1) Fail(document::Location(15958), "'limit' must be positive");
    const Bson options = Doc("collation", arguments_.Take("collation"));
    const document::StagePtr rows = SkipAndLimit(
        FindOnShards(errand_, CollectionOf(errand_.name()), query_, options, context_), *query_);
    Scratches documents(errand_, output, /*deals=*/false);
    for (document::Row row; co_await document::NextRow(*rows, row);) {
      co_await documents.Add(row.document);
    }
    const std::string_view map =
        source.string().substr(0, source.string().find_last_not_of("; \n\t") + 1);
    const Bson last = OnScratch(job, fmt::format("function() {{ ({}\n).call(this.row); }}", map));
    co_await documents.Run(last, reply);
  }

  /// The job, for rows that have been chosen already.
  Bson OnScratch(const Bson& job, std::string_view map) const {
    static constexpr std::string_view kDone[] = {
        "query",   "sort",       "limit",     "maxTimeMS",
        "comment", "apiVersion", "apiStrict", "apiDeprecationErrors"};
    const Value collation = context_.collation ? context_.collation->specification() : Value();
    return job.Without(kDone).With({{"map", map}, {"collation", collation}});
  }

  Errand& errand_;
  document::Arguments& arguments_;
  document::Context context_;
  std::shared_ptr<document::Query> query_;
};

/// Whether the results go to the several parts of a sharded collection. As in MongoDB, to replace
/// one is refused only at the very end, by its primary shard.
bool DealsOutput(const Errand& errand, const std::string& output) {
  const ShardedCollection* sharded = errand.router().map()->FindSharded(output);
  const Value out = errand.body().Get("out");
  if (sharded == nullptr || out.is_string() || !out.document().Get("replace").missing())
    return false;
  if (sharded->key.paths().size() == 1 && sharded->key.Has("_id")) return true;
  Fail(document::Location(31313),
       "mapReduce can write only to a collection that is sharded by _id");
}

}  // namespace

Task RouteMapReduce(Errand& errand) {
  const std::string output = OutputOf(errand);
  if (!output.empty()) {
    co_await errand.FindDatabase(DatabaseOf(output), /*creates=*/true,
                                 errand.PrimaryOf(errand.name()).shard);
  }
  const bool deals = DealsOutput(errand, output);
  Target home = errand.PrimaryOf(errand.name());
  if (errand.sharded() == nullptr && !deals &&
      (output.empty() || errand.PrimaryOf(output).shard == home.shard)) {
    if (!output.empty() && !home.routing.empty()) {
      home.routing = home.routing.With({{"names", ArrayOf({errand.name(), output})}});
    }
    co_await errand.PassOn(home, output.empty() ? Purpose::kAsAsked : Purpose::kWrite);
    co_return;
  }
  SplitJob job(errand);
  Bson reply;
  co_await job.Run(output, deals, reply);
  errand.ReplyWith(reply);
}

}  // namespace gemel::sim::sharding
