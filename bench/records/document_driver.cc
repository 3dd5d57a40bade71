#include <fmt/core.h>

#include "base/clock.h"
#include "bench/harness/harness.h"
#include "bench/records/driver.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace {

using Kind = Operation::Kind;
using client::MongoClient;

constexpr std::string_view kCollection = "records";
constexpr std::int32_t kPageSize = 5000;

bson::Value NumberIn(bson::Document document, std::string_view name) {
  const bson::Value value = document.Get(name);
  if (!value.is_number()) throw WrongAnswer("a result lacks its " + std::string(name));
  return value;
}

class DocumentDriver final : public Driver {
 public:
  DocumentDriver(const client::Target& server, const Schema& schema)
      : client_(server.Mongo()), database_(server.database), schema_(schema) {}

  void Create() override {
    const std::string command = schema_.terms.CreateCollection(kCollection);
    client_.Run(database_, bson::Document(command));
    if (schema_.has_index) CreateIndex(kTagField, "");
    if (const auto ttl = schema_.ttl_seconds) {
      CreateIndex(kTimeField, fmt::format(", expireAfterSeconds: {}", *ttl));
    }
  }

  void ConfirmIndexUse() override {
    RequireIndexedPlan(client_, database_, Build({Kind::kIndexRead}));
  }

  void Send(std::size_t /*stream*/, const Operation& operation) override {
    client_.Send(database_, Build(operation));
  }

  std::optional<std::size_t> Receive(std::span<Exchange> by_stream) override {
    auto& [operation, answer] = by_stream.front();
    const bson::Document reply = client_.Receive();
    MongoClient::RequireSuccess(reply);
    if (operation.kind == Kind::kDropTable) return 0;
    if (IsWrite(operation.kind)) {
      const auto wanted = operation.kind == Kind::kInsert ? std::ssize(operation.batch) : 1;
      if (reply.Get("n").ExactInteger() != wanted) throw WrongAnswer("a write missed its record");
      return 0;
    }

    for (const bson::Value found : bson::Elements(MongoClient::BatchOf(reply))) {
      if (!found.is_document()) throw WrongAnswer("a result is not a document");
      if (operation.kind == Kind::kAggregate) {
        answer.buckets.push_back(ReadBucket(found.document()));
      } else {
        answer.records.push_back(ReadStoredDocument(found.document(), operation.kind));
      }
    }
    if (client_.SendGetMore(reply)) return std::nullopt;
    return 0;
  }

  std::optional<int> descriptor() override { return client_.connection().descriptor(); }

 private:
  static bool IsWrite(Kind kind) {
    return kind == Kind::kInsert || kind == Kind::kUpdate || kind == Kind::kDelete ||
           kind == Kind::kCreateTable || kind == Kind::kDropTable;
  }

  void CreateIndex(std::string_view field, std::string_view options) {
    const std::string command = bson::FromText(
        fmt::format(R"({{createIndexes: "{0}", indexes: [{{name: "{1}", key: {{"{1}": 1}}{2}}}]}})",
                    kCollection, field, options));
    client_.Run(database_, bson::Document(command));
  }

  bson::Document Build(const Operation& operation) {
    bytes_.clear();
    bson::Builder command(bytes_);
    switch (operation.kind) {
      case Kind::kInsert:
        BuildInsert(command, operation.batch);
        break;
      case Kind::kRead:
        command.Add("find", kCollection).OpenDocument("filter").Add("_id", operation.id);
        break;
      case Kind::kIndexRead:
        command.Add("find", kCollection).OpenDocument("filter").Add(kTagField, TagOf(operation.id));
        break;
      case Kind::kUpdate:
        BuildUpdate(command, operation);
        break;
      case Kind::kDelete:
        BuildDelete(command, operation.id);
        break;
      case Kind::kScan:
      case Kind::kAudit:
        BuildScan(command, operation);
        break;
      case Kind::kAggregate:
        BuildAggregation(command);
        break;
      case Kind::kCreateTable:  // As applications do it: by a first insert.
        command.Add("insert", SpareName(operation))
            .OpenArray("documents")
            .PushDocument()
            .Add("x", 1);
        break;
      case Kind::kDropTable:
        command.Add("drop", SpareName(operation));
        break;
    }
    if (IsWrite(operation.kind)) command.AddFieldsOf(bson::Document(write_concern_));
    return command.Finish();
  }

  static std::string SpareName(const Operation& operation) {
    return fmt::format("spare{}", operation.id);
  }

  void BuildInsert(bson::Builder& command, std::span<const RecordId> ids) const {
    bson::Builder documents = command.Add("insert", kCollection).OpenArray("documents");
    for (const RecordId id : ids) {
      bson::Builder document = documents.PushDocument();
      schema_.dataset.AddFields(id, 0, document);
      if (schema_.has_index) document.Add(kTagField, TagOf(id));
      if (schema_.ttl_seconds) {
        const auto now = SystemClock().Now().time_since_epoch();
        document.Add(kTimeField, bson::Value::Date(now / std::chrono::milliseconds(1)));
      }
    }
  }

  void BuildUpdate(bson::Builder& command, const Operation& operation) const {
    bson::Builder updates = command.Add("update", kCollection).OpenArray("updates");
    bson::Builder update = updates.PushDocument();
    update.OpenDocument("q").Add("_id", operation.id);
    bson::Builder change = update.OpenDocument("u");
    bson::Builder fields = change.OpenDocument("$set");
    fields.Add("revision", operation.revision);
    if (const auto text = schema_.dataset.RewrittenText(operation.id, operation.revision)) {
      fields.Add(schema_.dataset.columns().back().path, *text);
    }
  }

  static void BuildDelete(bson::Builder& command, RecordId id) {
    bson::Builder deletes = command.Add("delete", kCollection).OpenArray("deletes");
    deletes.PushDocument().Add("limit", 1).OpenDocument("q").Add("_id", id);
  }

  static void BuildScan(bson::Builder& command, const Operation& scan) {
    command.Add("find", kCollection)
        .OpenDocument("filter")
        .OpenDocument("_id")
        .Add("$gte", scan.id)
        .Add("$lt", BucketEnd(scan.id));
    command.OpenDocument("sort").Add("_id", 1);
    command.Add("limit", scan.count);
  }

  void BuildAggregation(bson::Builder& command) const {
    command.Add("aggregate", kCollection).OpenDocument("cursor").Add("batchSize", kPageSize);
    bson::Builder pipeline = command.OpenArray("pipeline");
    bson::Builder stage = pipeline.PushDocument();
    bson::Builder group = stage.OpenDocument("$group");
    group.Add("_id", "$bucket");
    group.OpenDocument("count").Add("$sum", 1);
    group.OpenDocument("sum").Add("$sum", "$" + schema_.dataset.SummedPath());
  }

  static BucketTotal ReadBucket(bson::Document group) {
    return {NumberIn(group, "_id").ToInt64(), NumberIn(group, "count").ToInt64(),
            NumberIn(group, "sum").ToDouble()};
  }

  MongoClient client_;
  std::string database_;
  const Schema& schema_;
  std::string write_concern_ = schema_.terms.WriteConcern();
  std::string bytes_;
};

}  // namespace

FoundRecord ReadStoredDocument(bson::Document document, Operation::Kind kind) {
  FoundRecord record{NumberIn(document, "_id").ToInt64(), NumberIn(document, "revision").ToInt64()};
  if (kind == Kind::kAudit) {
    record.digest = DigestRecord(document);
    for (const std::string_view added : kAddedFields) {
      if (const bson::Value value = document.Get(added); !value.missing()) {
        record.digest -= DigestLeaf(added, value);
      }
    }
  }
  return record;
}

void RequireIndexedPlan(MongoClient& client, std::string_view database, bson::Document find) {
  std::string bytes;
  bson::Builder explain(bytes);
  explain.Add("explain", find).Add("verbosity", "queryPlanner");
  const bson::Value planner = client.Run(database, explain.Finish()).Get("queryPlanner");
  const std::string plan =
      planner.is_document() ? bson::ToText(planner.document().Get("winningPlan")) : "";
  if (plan.find("stage") == std::string::npos || plan.find("COLLSCAN") != std::string::npos) {
    throw WrongAnswer("the server would not use an index. Its plan is " + plan);
  }
}

std::unique_ptr<Driver> MakeDocumentDriver(const client::Target& server, const Schema& schema) {
  return std::make_unique<DocumentDriver>(server, schema);
}

}  // namespace gemel::bench
