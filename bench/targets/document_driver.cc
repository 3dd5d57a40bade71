#include <utility>

#include "bench/targets/driver.h"
#include "client/mongo_client.h"
#include "document_layer/bson/builder.h"

namespace gemel::bench {
namespace {

constexpr std::string_view kCollection = "records";
constexpr std::int32_t kPageSize = 5000;

class DocumentDriver final : public Driver {
 public:
  DocumentDriver(std::unique_ptr<client::Connection> connection, const Dataset& dataset,
                 std::string scratch_name)
      : client_(std::move(connection)), dataset_(dataset), database_(std::move(scratch_name)) {}

  void CreateScratch() override { Run("create", kCollection); }
  void Prepare() override {}
  void DropScratch() override { Run("dropDatabase", 1); }

  void Send(const Operation& operation) override {
    bytes_.clear();
    bson::Builder command(bytes_);
    switch (operation.kind) {
      case Operation::Kind::kInsert:
        BuildInsert(command, operation.id);
        break;
      case Operation::Kind::kRead:
        command.Add("find", kCollection).OpenDocument("filter").Add("_id", operation.id);
        break;
      case Operation::Kind::kUpdate:
        BuildUpdate(command, operation.id);
        break;
      case Operation::Kind::kScan:
      case Operation::Kind::kAudit:
        BuildScan(command, operation);
        break;
      case Operation::Kind::kAggregate:
        BuildAggregation(command);
        break;
    }
    client_.Send(database_, command.Finish());
  }

  bool Receive(const Operation& operation, Answer& answer) override {
    const bson::Document reply = client_.Receive();
    client::MongoClient::RequireSuccess(reply);
    if (operation.kind == Operation::Kind::kInsert || operation.kind == Operation::Kind::kUpdate) {
      if (reply.Get("n").ExactInteger() != 1) throw client::ClientError("a write found no record");
      return true;
    }

    for (const bson::Value found : bson::Elements(client::MongoClient::BatchOf(reply))) {
      if (!found.is_document()) throw client::ClientError("a result is not a document");
      if (operation.kind == Operation::Kind::kAggregate) {
        answer.buckets.push_back(ReadBucket(found.document()));
      } else {
        answer.records.push_back(ReadRecord(found.document(), operation.kind));
      }
    }
    return !client_.SendGetMore(reply);
  }

 private:
  void Run(std::string_view name, bson::Value argument) {
    bytes_.clear();
    client_.Run(database_, bson::Builder(bytes_).Add(name, argument).Finish());
  }

  void BuildInsert(bson::Builder& command, RecordId id) const {
    command.Add("insert", kCollection)
        .OpenArray("documents")
        .PushDocument()
        .Add("_id", id)
        .Add("bucket", id / kBucketSize)
        .Add("revision", std::int64_t{0})
        .AddFieldsOf(dataset_.record(id));
  }

  static void BuildUpdate(bson::Builder& command, RecordId id) {
    bson::Builder updates = command.Add("update", kCollection).OpenArray("updates");
    bson::Builder update = updates.PushDocument();
    update.OpenDocument("q").Add("_id", id);
    update.OpenDocument("u").OpenDocument("$set").Add("revision", std::int64_t{1});
  }

  static void BuildScan(bson::Builder& command, const Operation& scan) {
    command.Add("find", kCollection)
        .OpenDocument("filter")
        .OpenDocument("_id")
        .Add("$gte", scan.id);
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
    group.OpenDocument("sum").Add("$sum", "$" + dataset_.SummedPath());
  }

  static bson::Value NumberIn(bson::Document document, std::string_view name) {
    const bson::Value value = document.Get(name);
    if (!value.is_number()) throw client::ClientError("a result lacks its " + std::string(name));
    return value;
  }

  static BucketTotal ReadBucket(bson::Document group) {
    return {NumberIn(group, "_id").ToInt64(), NumberIn(group, "count").ToInt64(),
            NumberIn(group, "sum").ToDouble()};
  }

  static FoundRecord ReadRecord(bson::Document document, Operation::Kind kind) {
    FoundRecord record{NumberIn(document, "_id").ToInt64(),
                       NumberIn(document, "revision").ToInt64()};
    if (kind == Operation::Kind::kAudit) {
      record.digest = DigestRecord(document);
      for (const char* added : {"_id", "bucket", "revision"}) {
        record.digest -= DigestLeaf(added, NumberIn(document, added));
      }
    }
    return record;
  }

  client::MongoClient client_;
  const Dataset& dataset_;
  std::string database_;
  std::string bytes_;
};

}  // namespace

std::unique_ptr<Driver> MakeDocumentDriver(std::unique_ptr<client::Connection> connection,
                                           const Dataset& dataset, std::string scratch_name) {
  return std::make_unique<DocumentDriver>(std::move(connection), dataset, std::move(scratch_name));
}

}  // namespace gemel::bench
