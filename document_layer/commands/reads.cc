// find, aggregate, count and distinct.
#include <map>

#include "document_layer/aggregate/pipeline.h"
#include "document_layer/collections/views.h"
#include "document_layer/commands/commands.h"
#include "document_layer/commands/operations.h"
#include "document_layer/error.h"
#include "document_layer/plan/planner.h"
#include "document_layer/plan/stages.h"
#include "document_layer/script/ask_ahead.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Type;
using bson::Value;

/// A limit of zero is no limit.
std::optional<std::int64_t> UnlessZero(std::optional<std::int64_t> limit) {
  return limit == 0 ? std::nullopt : limit;
}

FirstBatch TakeFirstBatch(Arguments& arguments) {
  return {arguments.TakeCount("batchSize").value_or(FirstBatch::kDefaultSize),
          arguments.TakeBool("singleBatch")};
}

/// {$natural: 1} is written as a sort, but is a way to scan.
void TakeSortAndHint(Arguments& arguments, Query& query, Context& context) {
  const Document sort = arguments.TakeDocument("sort");
  query.hint = arguments.Take("hint");
  if (sort.empty()) return;
  if (sort.Get("$natural").missing()) {
    query.sort = SortOrder(sort, context);
    return;
  }
  if (sort.CountFields() > 1 || (!query.hint.missing() && !Equal(query.hint, sort))) {
    Fail(Code::kBadValue, "a $natural sort cannot go with other fields or with a hint");
  }
  query.hint = sort;
}

StagePtr PlanRead(Request& request, const std::shared_ptr<Query>& query,
                  const std::shared_ptr<Collection>& collection, Context& context) {
  if (collection != nullptr || !ResolveView(request.CollectionName(), context).exists()) {
    return PlanQuery(query, collection, context);
  }
  return PlanQueryOnView(request.CollectionName(), *query, request.arguments.TakeDocument("sort"),
                         context);
}

StagePtr Projected(StagePtr rows, Projection projection, Cursor& cursor) {
  const std::string_view name = rows->is_covered()           ? "PROJECTION_COVERED"
                                : projection.needed_fields() ? "PROJECTION_SIMPLE"
                                                             : "PROJECTION_DEFAULT";
  Transform transform = ToTransform(std::move(projection));
  if (cursor.context.scripts != nullptr && !cursor.tail) {
    rows = script::AskAhead(std::move(rows), transform, cursor.context);
  }
  return MakeTransform(std::move(rows), name, std::move(transform));
}

/// {aggregate: 1} is for a pipeline that reads no collection.
std::unique_ptr<Cursor> PlanPipelineOf(Request& request, Pipeline::Place place) {
  Arguments& arguments = request.arguments;
  request.TakeValidation();
  const bool has_collection = !request.command.value.is_number();
  if (!has_collection && !Equal(request.command.value, 1)) {
    Fail(Code::kBadValue, "aggregate takes the name of a collection, or 1");
  }
  if (OpensChangeStream(request)) return PlanWatch(request);
  const std::shared_ptr<Collection> collection =
      has_collection ? request.FindCollection() : nullptr;
  std::unique_ptr<Cursor> cursor = request.NewCursor(collection.get());
  if (!has_collection) cursor->collection_name = "$cmd.aggregate";
  cursor->context.allow_disk_use = arguments.TakeBool("allowDiskUse", true);
  Value stages = arguments.Require("pipeline", Type::kArray);
  if (ListsOperations(request)) {
    stages = WithOperationsListed(request, stages, cursor->context.constants);
  }
  const Value hint = arguments.Take("hint");
  TakeCursorOptions(arguments);
  arguments.Finish();
  cursor->plan = PlanPipeline(stages.document(), place, request.command.value.content(), hint,
                              cursor->context);
  return cursor;
}

}  // namespace

std::unique_ptr<Cursor> PlanFind(Request& request) {
  Arguments& arguments = request.arguments;
  const std::shared_ptr<Collection> collection = request.FindCollection();
  std::unique_ptr<Cursor> cursor = request.NewCursor(collection.get());
  Context& context = cursor->context;
  context.allow_disk_use = arguments.TakeBool("allowDiskUse", true);
  cursor->times_out = !arguments.TakeBool("noCursorTimeout");

  const auto query = std::make_shared<Query>(arguments.TakeDocument("filter"), context);
  TakeSortAndHint(arguments, *query, context);
  query->skip = arguments.TakeCount("skip").value_or(0);
  query->limit = UnlessZero(arguments.TakeCount("limit"));
  cursor->remaining = query->limit;
  const Document fields = arguments.TakeDocument("projection");
  TakeFirstBatch(arguments);
  arguments.TakeBool("allowPartialResults");  // There are no shards to be missing.
  arguments.TakeBool("oplogReplay");          // MongoDB ignores it too.
  query->min = arguments.TakeDocument("min");
  query->max = arguments.TakeDocument("max");
  const bool returns_key = arguments.TakeBool("returnKey");
  const bool shows_record_id = arguments.TakeBool("showRecordId");
  StagePtr tail = TakeTailOptions(request, query, collection, *cursor);
  if (tail != nullptr && query->has_key_limits()) Unsupported("min and max on a tailable cursor");
  arguments.Finish();

  std::optional<Projection> projection;
  if (!fields.empty()) projection.emplace(Projection::ForFind(fields, query->filter, context));
  if (projection && !returns_key) query->needed_fields = projection->needed_fields();
  if (collection == nullptr && (query->has_key_limits() || returns_key || shows_record_id) &&
      ResolveView(request.CollectionName(), context).exists()) {
    Fail(Code::kInvalidPipelineOperator, "a view has no keys or records to limit or to show");
  }
  StagePtr rows = tail ? std::move(tail) : PlanRead(request, query, collection, context);
  if (returns_key) {
    rows = MakeReturnKey(std::move(rows));
  } else {
    if (projection) rows = Projected(std::move(rows), std::move(*projection), *cursor);
    if (shows_record_id) rows = MakeShowRecordId(std::move(rows));
  }
  cursor->plan = std::move(rows);
  return cursor;
}

Task Find(Request& request) {
  const FirstBatch first = TakeFirstBatch(request.arguments);
  return ReplyWithCursor(request, PlanFind(request), first);
}

std::unique_ptr<Cursor> PlanAggregate(Request& request) {
  return PlanPipelineOf(request, Pipeline::Place::kExplain);
}

Task Aggregate(Request& request) {
  Arguments& arguments = request.arguments;
  if (arguments.TakeBool("explain")) {
    return ExplainPlan(request, PlanAggregate(request), Verbosity::kQueryPlanner);
  }
  if (arguments.Take("cursor").missing()) Fail(Code::kFailedToParse, "aggregate needs 'cursor'");
  const FirstBatch first = TakeCursorOptions(arguments, FirstBatch::kDefaultSize);
  return ReplyWithCursor(request, PlanPipelineOf(request, Pipeline::Place::kCommand), first);
}

std::unique_ptr<Cursor> PlanCount(Request& request) {
  Arguments& arguments = request.arguments;
  const std::shared_ptr<Collection> collection = request.FindCollection();
  std::unique_ptr<Cursor> cursor = request.NewCursor(collection.get());
  const auto query = std::make_shared<Query>(arguments.TakeDocument("query"), cursor->context);
  query->skip = arguments.TakeCount("skip").value_or(0);
  query->limit =
      UnlessZero(std::abs(std::max(arguments.TakeInteger("limit").value_or(0), -INT64_MAX)));
  query->hint = arguments.Take("hint");
  query->needed_fields.emplace();
  arguments.Take("fields");  // MongoDB ignores it too.
  arguments.Finish();
  cursor->plan = PlanRead(request, query, collection, cursor->context);
  return cursor;
}

Task Count(Request& request) {
  const std::unique_ptr<Cursor> cursor = PlanCount(request);
  const std::shared_ptr<Collection> collection = request.FindCollection();
  Arguments& arguments = request.arguments;
  const bool counts_all = arguments.TakeDocument("query").empty() &&
                          arguments.Take("hint").missing() && !arguments.Take("skip").IsTrue() &&
                          !arguments.Take("limit").IsTrue();
  std::int64_t count = 0;
  if (counts_all && collection != nullptr) {
    count = request.state.catalog.TotalsOf(*collection).documents;
  } else {
    for (Row row; co_await NextRow(*cursor->plan, row);) ++count;
  }
  request.reply.Add("n", Value::Integer(count));
}

std::unique_ptr<Cursor> PlanDistinct(Request& request) {
  Arguments& arguments = request.arguments;
  const std::shared_ptr<Collection> collection = request.FindCollection();
  std::unique_ptr<Cursor> cursor = request.NewCursor(collection.get());
  const auto query = std::make_shared<Query>(arguments.TakeDocument("query"), cursor->context);
  query->hint = arguments.Take("hint");
  query->needed_fields = {
      {SplitFieldPath(arguments.Require("key", Type::kString).string()).front()}};
  query->is_distinct = true;
  arguments.Finish();
  cursor->plan = PlanRead(request, query, collection, cursor->context);
  return cursor;
}

Task Distinct(Request& request) {
  const std::unique_ptr<Cursor> cursor = PlanDistinct(request);
  const Path path(request.arguments.Take("key").string());
  std::map<std::string, bson::OwnedValue> values;
  std::string key;
  std::size_t size = 0;
  const auto add = [&](Value value) {
    if (value.missing()) return;
    key.clear();
    bson::AppendKey(key, value, cursor->context.collator());
    // An element's type, name and size take about as much as this.
    constexpr std::size_t kBytesAroundValue = 14;
    if (values.try_emplace(key, value).second) size += value.content().size() + kBytesAroundValue;
    if (size > bson::kMaxDocumentSize) Fail(Location(17217), "distinct too big, 16mb cap");
  };
  for (Row row; co_await NextRow(*cursor->plan, row);) ForEachValue(row.document, path, add);
  bson::Builder list = request.reply.OpenArray("values");
  for (const auto& [order, value] : values) list.Push(value.get());
  list.Finish();
  request.reply.Add("atClusterTime", request.SnapshotTime());
}

}  // namespace gemel::document
