// Records on an engine with no layer: the id is the key, and the whole document the value. So an
// update is a blind write, since the client has the rest of the record.
#include "bench/records/driver.h"
#include "document_layer/bson/builder.h"
#include "storage/engine.h"
#include "storage/key_encoding.h"

namespace gemel::bench {
namespace {

using Kind = Operation::Kind;
using storage::kDefaultSpace;

class EngineDriver final : public Driver {
 public:
  EngineDriver(storage::Engine& engine, const Dataset& dataset)
      : engine_(engine), dataset_(dataset) {}

  void Send(std::size_t /*stream*/, const Operation& operation) override {
    batch_.Clear();
    if (operation.kind == Kind::kInsert) {
      for (const RecordId id : operation.batch) Put(id, 0);
    } else if (operation.kind == Kind::kUpdate) {
      Put(operation.id, operation.revision);
    } else if (operation.kind == Kind::kDelete) {
      batch_.Erase(kDefaultSpace, KeyOf(operation.id));
    }
    if (!batch_.empty()) engine_.Write(batch_);
  }

  std::optional<std::size_t> Receive(std::span<Exchange> by_stream) override {
    if (engine_.HasUncommittedWrites()) engine_.Commit();
    auto& [operation, answer] = by_stream.front();
    if (operation.kind == Kind::kRead) {
      if (const auto value = engine_.Get(kDefaultSpace, KeyOf(operation.id))) {
        answer.records.push_back(ReadStoredDocument(bson::Document(*value), operation.kind));
      }
    } else if (operation.kind == Kind::kScan || operation.kind == Kind::kAudit) {
      Scan(operation, answer.records);
    } else if (operation.kind == Kind::kAggregate) {
      Aggregate(answer.buckets);
    }
    return 0;
  }

  std::optional<int> descriptor() override { return std::nullopt; }

 private:
  static std::string KeyOf(RecordId id) {
    std::string key;
    storage::AppendKeyInteger(key, id);
    return key;
  }

  void Put(RecordId id, std::int64_t revision) {
    value_.clear();
    bson::Builder document(value_);
    dataset_.AddFields(id, revision, document);
    batch_.Put(kDefaultSpace, KeyOf(id), document.Finish().bytes());
  }

  void Scan(const Operation& scan, std::vector<FoundRecord>& found) const {
    const auto cursor = engine_.Scan(kDefaultSpace, {KeyOf(scan.id), KeyOf(BucketEnd(scan.id))});
    for (cursor->SeekToFirst(); cursor->valid() && std::ssize(found) < scan.count; cursor->Next()) {
      found.push_back(ReadStoredDocument(bson::Document(cursor->value()), scan.kind));
    }
  }

  void Aggregate(std::vector<BucketTotal>& totals) const {
    const auto cursor = engine_.Scan(kDefaultSpace, {});
    for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
      const bson::Document document(cursor->value());
      const std::int64_t bucket = document.Get("bucket").integer();
      if (totals.empty() || totals.back().bucket != bucket) totals.push_back({bucket});
      ++totals.back().count;
      totals.back().sum += dataset_.SummandIn(document);
    }
  }

  storage::Engine& engine_;
  const Dataset& dataset_;
  storage::WriteBatch batch_;
  std::string value_;
};

}  // namespace

std::unique_ptr<Driver> MakeEngineDriver(storage::Engine& engine, const Schema& schema) {
  return std::make_unique<EngineDriver>(engine, schema.dataset);
}

}  // namespace gemel::bench
