// find, count and distinct, and the cursors that they leave.
//
// A read that one shard can answer is passed on whole, and so are its later batches. Any other is
// sent to each shard that may have a match, and the answers are put together here.
#include <algorithm>

#include "cluster_sim/sharding/router/change_stream.h"
#include "cluster_sim/sharding/router/shard_rows.h"
#include "cluster_sim/sharding/shard/shard.h"
#include "document_layer/commands/operations.h"
#include "document_layer/plan/stages.h"

namespace gemel::sim::sharding {
namespace {

using document::Cursor;
using document::Query;

constexpr std::chrono::milliseconds kUsualWait{1000};

/// A read that has been compiled here to see where it must go.
struct Read {
  std::unique_ptr<Cursor> cursor;
  std::shared_ptr<Query> query;
  std::vector<Target> targets;
};

/// A view's pipeline may read sharded collections, which the view's own shard cannot.
Task ReadUnsharded(Errand& errand) {
  bool is_view = false;
  co_await ForeseeView(errand, is_view);
  try {
    if (!is_view) {
      co_await errand.PassOn(errand.PrimaryOf(errand.name()), Purpose::kAsAsked);
      co_return;
    }
  } catch (const Error& error) {
    if (error.code() != Code::kCommandOnShardedViewNotSupportedOnMongod) throw;
  }
  bool has_views = false;
  co_await CopyViews(errand, has_views);
  errand.request().horizon = ClusterHorizon(errand);
  co_await errand.command().run(errand.request());
}

Task RouteRead(Errand& errand, std::string_view filter_name, Task (*gather)(Errand&, Read&)) {
  if (errand.sharded() == nullptr) {
    co_await ReadUnsharded(errand);
    co_return;
  }
  Read read;
  read.cursor = errand.NewCursor();
  read.query = std::make_shared<Query>(errand.request().arguments.TakeDocument(filter_name),
                                       read.cursor->context);
  read.targets = errand.TargetsOf(errand.name(), read.query->filter);
  errand.router().process().Count(read.targets.size() == 1 ? "read targeted" : "read scattered");
  co_await gather(errand, read);
}

/// What a find shows of the rows that it has merged. Null if it shows them as they are.
document::Transform ShapeOfRows(document::Arguments& arguments,
                                std::optional<document::Projection> projection) {
  if (arguments.TakeBool("returnKey")) {
    return [](Document row) { return row.Get(kIndexKeyField).document(); };
  }
  if (!projection) return nullptr;
  document::Transform project = ToTransform(std::move(*projection));
  if (!arguments.TakeBool("showRecordId")) return project;
  return [project, shown = Bson()](Document row) mutable {
    shown = Bson(project(row)).With({{"$recordId", row.Get("$recordId")}});
    return shown.view();
  };
}

/// The shards filter and sort, and the router skips, limits and projects.
Task GatherFind(Errand& errand, Read& read) {
  if (read.targets.size() == 1) {
    co_await errand.PassOn(read.targets.front(), Purpose::kAsAsked);
    co_return;
  }
  document::Arguments& arguments = errand.request().arguments;
  Cursor& cursor = *read.cursor;
  Query& query = *read.query;
  const Document sort = arguments.TakeDocument("sort");
  const bool is_natural = !sort.Get("$natural").missing();
  if (!sort.empty() && !is_natural) query.sort = document::SortOrder(sort, cursor.context);
  query.skip = arguments.TakeCount("skip").value_or(0);
  if (const auto limit = arguments.TakeCount("limit"); limit != 0) query.limit = limit;
  cursor.remaining = query.limit;
  cursor.times_out = !arguments.TakeBool("noCursorTimeout");
  const document::FirstBatch first{
      arguments.TakeCount("batchSize").value_or(document::FirstBatch::kDefaultSize),
      arguments.TakeBool("singleBatch")};
  std::optional<document::Projection> projection;
  if (const Document fields = arguments.TakeDocument("projection"); !fields.empty()) {
    projection.emplace(document::Projection::ForFind(fields, query.filter, cursor.context));
  }

  static constexpr std::string_view kDoneHere[] = {"find",       "filter",    "skip",       "limit",
                                                   "projection", "batchSize", "singleBatch"};
  const Bson options = errand.body().Without(kDoneHere).With({{"sort", OnlyIf(is_natural, sort)}});
  auto rows = FindOnShards(errand, cursor.collection_name, read.query, options, cursor.context);
  co_await rows->Open();
  cursor.plan = SkipAndLimit(std::move(rows), query);
  if (document::Transform show = ShapeOfRows(arguments, std::move(projection))) {
    cursor.plan = MakeTransform(std::move(cursor.plan), "PROJECTION", std::move(show));
  }
  co_await ReplyWithCursor(errand.request(), std::move(read.cursor), first);
}

Task GatherCount(Errand& errand, Read& read) {
  document::Arguments& arguments = errand.request().arguments;
  const std::int64_t skip = arguments.TakeCount("skip").value_or(0);
  std::int64_t limit = std::abs(std::max(arguments.TakeInteger("limit").value_or(0), -INT64_MAX));
  if (limit == 0) limit = INT64_MAX;
  // With a limit a shard counts its documents one by one, and so leaves out the orphans.
  const Bson count =
      errand.body().With({{"skip", {}}, {"limit", limit + std::min(skip, INT64_MAX - limit)}});
  std::vector<Bson> replies;
  co_await errand.SendToAll(read.targets, count, Purpose::kRead, replies);
  std::int64_t total = 0;
  for (const Bson& reply : replies) total += NumberIn(reply.Get("n"));
  errand.request().reply.Add("n", Value::Integer(std::clamp<std::int64_t>(total - skip, 0, limit)));
}

Task GatherDistinct(Errand& errand, Read& read) {
  std::vector<Bson> replies;
  co_await errand.SendToAll(read.targets, errand.body(), Purpose::kRead, replies);
  std::set<Value, document::bson::Less> values(
      document::bson::Less{read.cursor->context.collator()});
  for (const Bson& reply : replies) {
    for (const Value value : ElementsIn(reply.Get("values"))) values.insert(value);
  }
  const Bson all = ArrayOf(values);
  if (all.view().bytes().size() > document::bson::kMaxDocumentSize) {
    Fail(document::Location(17217), "distinct too big, 16mb cap");
  }
  errand.request().reply.Add("values", all).Add("atClusterTime", replies[0].Get("atClusterTime"));
}

}  // namespace

Task RouteFind(Errand& errand) { return RouteRead(errand, "filter", GatherFind); }
Task RouteCount(Errand& errand) { return RouteRead(errand, "query", GatherCount); }

Task RouteDistinct(Errand& errand) {
  if (errand.is_in_transaction() && errand.sharded() != nullptr) {  // As in MongoDB.
    Fail(Code::kOperationNotSupportedInTransaction,
         "a transaction cannot run distinct on a sharded collection. Use $group");
  }
  return RouteRead(errand, "query", GatherDistinct);
}

Task CopyViews(Errand& errand, bool& has_any) {
  const std::string name = JoinName(errand.database(), document::kViewsCollection);
  const Bson find = Doc({{"find", document::kViewsCollection}, {"batchSize", INT32_MAX}});
  const Bson reply =
      co_await errand.router().caller().Ask(errand.PrimaryOf(name).shard, errand.database(), find);
  const Document cursor = DocumentIn(ExpectOk(reply).Get("cursor"));
  if (NumberIn(cursor.Get("id")) != 0)
    Unsupported("more than 16 MiB of views in a sharded database");
  State& state = errand.router().state();
  for (const Bson& old : ReadAll(state, name)) Erase(state, name, old.Get("_id"));
  for (const Value view : ElementsIn(cursor.Get("firstBatch"))) {
    Put(state, name, view.document());
    has_any = true;
  }
}

Task ForeseeView(Errand& errand, bool& is_view) {
  if (!errand.is_in_transaction() || errand.sharded() != nullptr ||
      errand.router().map()->ShardedIn(errand.database()).empty()) {
    co_return;
  }
  bool has_views = false;
  co_await CopyViews(errand, has_views);
  const std::string views = JoinName(errand.database(), document::kViewsCollection);
  is_view = ReadById(errand.router().state(), views, errand.name()).has_value();
}

Task RouteGetMore(Errand& errand) {
  Request& request = errand.request();
  Router& router = errand.router();
  const std::int64_t id = request.arguments.Require("getMore", Type::kInt64).integer();
  const auto found = router.passed_cursors().find(id);
  if (found == router.passed_cursors().end()) {
    co_await document::GetMore(request);
    co_return;
  }
  found->second.last_used = request.now;
  const RemoteCursor cursor = found->second;
  request.deadline.reset();  // To a cursor that waits, it means something else.
  if (cursor.stream != nullptr) {
    const auto size = request.arguments.TakeCount("batchSize");
    const std::chrono::milliseconds patience(
        request.arguments.TakeCount("maxTimeMS").value_or(kUsualWait.count()));
    co_await cursor.stream->Reply(request, "nextBatch", size == 0 ? std::nullopt : size, patience);
    if (cursor.stream->id() == 0) router.passed_cursors().erase(id);
    co_return;
  }
  const Bson reply = co_await errand.Send(cursor.place, errand.body(), Purpose::kMore);
  const Document batch = DocumentIn(reply.Get("cursor"));
  if (IsOk(reply) && NumberIn(batch.Get("id")) == 0) router.passed_cursors().erase(id);
  if (CodeOf(reply) == Code::kQueryPlanKilled) {
    router.passed_cursors().erase(id);
    router.abandoned_cursors()->push_back(cursor);
  }
  errand.ReplyWith(reply);
  if (NumberIn(batch.Get("id")) != 0 && !DocumentIn(batch.Get("nextBatch")).empty()) {
    request.sequel = document::Sequel::kMayRepeat;
  }
}

Task RouteKillCursors(Errand& errand) {
  Request& request = errand.request();
  Router& router = errand.router();
  request.CollectionName();
  const Value ids = request.arguments.Require("cursors", Type::kArray);
  request.arguments.Finish();
  std::vector<Value> killed;
  std::vector<Value> not_found;
  for (const Value id : ids.elements()) {
    if (id.type() != Type::kInt64) Fail(Code::kTypeMismatch, "a cursor's id is a long");
    const auto passed = router.passed_cursors().extract(id.integer());
    if (passed && passed.mapped().stream == nullptr)
      router.abandoned_cursors()->push_back(passed.mapped());
    (passed || request.state.cursors.Kill(id.integer()) ? killed : not_found).push_back(id);
  }
  WakeOperations(request);
  request.reply.Add("cursorsKilled", ArrayOf(killed))
      .Add("cursorsNotFound", ArrayOf(not_found))
      .Add("cursorsAlive", Value::Array({}))
      .Add("cursorsUnknown", Value::Array({}));
  co_return;
}

}  // namespace gemel::sim::sharding
