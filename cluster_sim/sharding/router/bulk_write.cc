// bulkWrite, whose writes may be to any collections. If one shard has them all it is passed on.
// Otherwise each write is routed as a command of its own, one after another.
#include "document_layer/commands/bulk_write.h"
#include "cluster_sim/sharding/router/statement.h"
#include "document_layer/plan/stages.h"

namespace gemel::sim::sharding {
namespace {

/// The insert, update or delete that does what one entry of `ops` says.
Bson CommandFor(const Bson& op, std::string_view collection, const Bson& bulk) {
  const std::string_view verb = op.view().First().name;
  Bson command;
  if (verb == "insert") {
    command = Doc({{verb, collection}, {"documents", ArrayOf({op.Get("document")})}});
  } else {
    const bool updates = verb == "update";
    const Bson statement = op.With({{verb, {}},
                                    {"filter", {}},
                                    {"updateMods", {}},
                                    {"q", op.Get("filter")},
                                    {"u", op.Get("updateMods")},
                                    {"multi", OnlyIf(updates, op.Get("multi"))},
                                    {"limit", OnlyIf(!updates, op.Get("multi").IsTrue() ? 0 : 1)}});
    command = Doc({{verb, collection},
                   {updates ? "updates" : "deletes", ArrayOf({statement})},
                   {"let", bulk.Get("let")}});
  }
  return command.With({{"bypassDocumentValidation", bulk.Get("bypassDocumentValidation")}});
}

class Results {
 public:
  explicit Results(bool errors_only) : errors_only_(errors_only) {}

  bool has_errors() const { return errors_ > 0; }
  std::vector<std::string> TakeRows() { return std::move(rows_); }

  void Add(std::int32_t position, std::string_view verb, const Bson& reply) {
    const Bson error(DocumentIn(DocumentIn(reply.Get("writeErrors")).Get("0")));
    const Value upserted_id = ValueAt(reply.view(), document::Path("upserted.0._id"));
    const std::int64_t count = NumberIn(reply.Get("n"));
    errors_ += error.empty() ? 0 : 1;
    counts_[upserted_id.missing() ? std::string(verb) : "upsert"] += count;
    modified_ += NumberIn(reply.Get("nModified"));
    if (!reply.Get("retriedStmtIds").missing()) retried_.push_back(position);
    if (!reply.Get("writeConcernError").missing()) unmet_concern_ = reply;
    if (errors_only_ && error.empty()) return;

    Builder row(rows_.emplace_back());
    row.Add("ok", error.empty() ? 1.0 : 0.0).Add("idx", position);
    row.AddFieldsOf(error.With({{"index", {}}}).view());
    row.Add("n", Value::Integer(count)).Add("nModified", reply.Get("nModified"));
    if (!upserted_id.missing()) row.Add("upserted", Doc("_id", upserted_id));
  }

  void AddSummary(Builder& reply) {
    reply.Add("nErrors", Value::Integer(errors_))
        .Add("nInserted", Value::Integer(counts_["insert"]))
        .Add("nMatched", Value::Integer(counts_["update"]))
        .Add("nModified", Value::Integer(modified_))
        .Add("nUpserted", Value::Integer(counts_["upsert"]))
        .Add("nDeleted", Value::Integer(counts_["delete"]))
        .Add("retriedStmtIds", OnlyIf(!retried_.empty(), ArrayOf(retried_)))
        .Add("writeConcernError", unmet_concern_.Get("writeConcernError"))
        .Add("errorLabels", unmet_concern_.Get("errorLabels"));
  }

 private:
  bool errors_only_;
  std::vector<std::string> rows_;
  std::map<std::string, std::int64_t> counts_;
  std::int64_t errors_ = 0;
  std::int64_t modified_ = 0;
  std::vector<std::int32_t> retried_;
  Bson unmet_concern_;
};

Task RunOneByOne(Errand& errand, const std::vector<std::string>& names) {
  Request& request = errand.request();
  CheckBulkWrite(request);
  const bool stops = request.arguments.TakeBool("ordered", true) || errand.is_in_transaction();
  Results results(request.arguments.TakeBool("errorsOnly"));
  const bool is_one_write = DocumentIn(errand.body().Get("ops")).CountFields() == 1;
  std::int32_t position = 0;
  for (const Value written : ElementsIn(errand.body().Get("ops"))) {
    if (stops && results.has_errors()) break;
    const Bson op(written.document());
    const std::string& name = names.at(NumberIn(op.view().First().value));
    InnerRequest inner(request, DatabaseOf(name),
                       CommandFor(op, CollectionOf(name), errand.body()));
    Errand part(errand, inner.request());
    const BatchPart place{.first_id = position, .is_whole = is_one_write};
    co_await RunBatch(part, place);
    results.Add(position++, op.view().First().name, inner.Finish());
  }
  auto cursor = std::make_unique<document::Cursor>(request.NewContext(nullptr));
  cursor->collection_name = "$cmd.bulkWrite";
  cursor->plan = MakeList(results.TakeRows(), cursor->context);
  const document::FirstBatch first = TakeCursorOptions(request.arguments);
  co_await ReplyWithCursor(request, std::move(cursor), first);
  results.AddSummary(request.reply);
}

}  // namespace

Task RouteBulkWrite(Errand& errand) {
  std::vector<std::string> names;
  for (const Value entry : ElementsIn(errand.body().Get("nsInfo"))) {
    names.push_back(StringIn(DocumentIn(entry).Get("ns")));
    const std::string database(document::ParseFullName(names.back()).database);
    if (IsInternalDatabase(database)) Unsupported("bulkWrite to a sharded cluster's own databases");
    co_await errand.FindDatabase(database, /*creates=*/true);
  }
  Target target = errand.PrimaryOf(names.empty() ? "admin" : names.front());
  for (const std::string& name : names) {
    if (errand.router().map()->FindSharded(name) || errand.PrimaryOf(name).shard != target.shard) {
      co_await RunOneByOne(errand, names);
      co_return;
    }
  }
  if (!names.empty()) target.routing = target.routing.With({{"names", ArrayOf(names)}});
  co_await errand.PassOn(target, Purpose::kWrite);
}

}  // namespace gemel::sim::sharding
