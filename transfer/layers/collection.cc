// Documents into and out of a collection. One batch is always on its way while the next is being
// made or used, so the client and the server work at the same time.
#include <algorithm>

#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"
#include "document_layer/error.h"
#include "transfer/field_paths.h"
#include "transfer/layers/destination.h"

namespace gemel::transfer {
namespace {

constexpr std::size_t kBatchBytes = std::size_t{2} << 20;
constexpr std::size_t kBatchRecords = 10'000;

class CollectionLoader final : public Loader {
 public:
  CollectionLoader(const client::Target& target, Place place, LoadContext context)
      : client_(target.Mongo()), place_(std::move(place)), context_(std::move(context)) {}

  void Add(bson::Document record, const Origin& origin) override {
    const bson::Value id = record.Get("_id");
    const bool replaces = context_.on_duplicate == OnDuplicate::kReplace && !id.missing();
    if (replaces != batch_replaces_ || origins_.size() == kBatchRecords ||
        bytes_.size() + record.bytes().size() > kBatchBytes) {
      Send();
    }
    if (origins_.empty()) Begin(replaces);
    origins_.push_back(origin);
    if (!replaces) {
      writes_->Push(record);
      return;
    }
    // Under $eq an _id is a value, even if it looks like an operator or a pattern.
    bson::Builder update = writes_->PushDocument();
    update.OpenDocument("q").OpenDocument("_id").Add("$eq", id);
    update.Add("u", record).Add("upsert", true);
  }

  void Finish() override {
    Send();
    AwaitReply();
  }

 private:
  void Begin(bool replaces) {
    batch_replaces_ = replaces;
    bytes_.clear();
    writes_.emplace(bytes_);
  }

  void Send() {
    if (origins_.empty()) return;
    command_.clear();
    bson::Builder command(command_);
    command.Add(batch_replaces_ ? "update" : "insert", place_.name).Add("ordered", false);
    command.Add(batch_replaces_ ? "updates" : "documents", writes_->FinishArray());
    AwaitReply();
    client_.Send(place_.database, command.Finish());
    std::swap(origins_, sent_origins_);
  }

  void AwaitReply() {
    if (sent_origins_.empty()) return;
    const bson::Document reply = client_.Receive();
    const bson::Value errors = reply.Get("writeErrors");
    if (!errors.is_array() || !reply.Get("writeConcernError").missing()) {
      client::MongoClient::RequireSuccess(reply);
    }
    context_.tally.loaded += reply.Get("n").ExactInteger().value_or(0);
    if (errors.is_array()) {
      for (const bson::Value error : errors.elements()) Report(error);
    }
    sent_origins_.clear();
  }

  void Report(bson::Value error) const {
    const bson::Document fields = error.is_document() ? error.document() : bson::Document();
    const auto index = static_cast<std::size_t>(fields.Get("index").ExactInteger().value_or(-1));
    if (index >= sent_origins_.size() || !fields.Get("errmsg").is_string()) {
      throw client::ClientError("the server sent a malformed error");
    }
    const bool is_duplicate =
        fields.Get("code").ExactInteger() == static_cast<int>(document::Code::kDuplicateKey);
    const bson::Value key = fields.Get("keyValue");
    if (is_duplicate && context_.on_duplicate != OnDuplicate::kReplace) {
      context_.TurnAway(sent_origins_[index], key.missing() ? "its key" : bson::ToText(key));
    } else {
      context_.reject(sent_origins_[index], fields.Get("errmsg").string());
    }
  }

  client::MongoClient client_;
  Place place_;
  LoadContext context_;

  std::string bytes_;
  std::optional<bson::Builder> writes_;
  bool batch_replaces_ = false;
  std::vector<Origin> origins_;

  std::string command_;
  std::vector<Origin> sent_origins_;
};

// A find would give an empty answer, and a mistyped name an empty file.
void RequireCollection(client::MongoClient& client, const Place& place) {
  std::string bytes;
  bson::Builder command(bytes);
  command.Add("listCollections", 1).Add("nameOnly", true).Add("authorizedCollections", true);
  command.OpenDocument("filter").Add("name", place.name);
  if (client::MongoClient::BatchOf(client.Run(place.database, command.Finish())).empty()) {
    throw std::runtime_error(
        fmt::format("there is no collection {} in the database {}. For a table, use --table.",
                    Shown(place.name), Shown(place.database)));
  }
}

}  // namespace

std::unique_ptr<Loader> MakeCollectionLoader(const client::Target& target, Place place,
                                             LoadContext context) {
  return std::make_unique<CollectionLoader>(target, std::move(place), std::move(context));
}

void ScanCollection(const client::Target& target, const Place& place, bson::Document filter,
                    const std::vector<std::string>& fields, const VisitRecord& visit) {
  client::MongoClient client = target.Mongo();
  RequireCollection(client, place);

  std::string bytes;
  bson::Builder find(bytes);
  find.Add("find", place.name).Add("filter", filter);
  if (!fields.empty()) {
    bson::Builder projection = find.OpenDocument("projection");
    const auto is_in_id = [](const std::string& field) { return IsWithin(field, "_id"); };
    if (std::ranges::none_of(fields, is_in_id)) projection.Add("_id", false);
    for (const std::string& field : fields) projection.Add(field, true);
  }

  client.Send(place.database, find.Finish());
  std::string copy;
  for (bool has_more = true; has_more;) {
    const bson::Document reply(copy.assign(client.Receive().bytes()));
    client::MongoClient::RequireSuccess(reply);
    has_more = client.SendGetMore(reply, kBatchRecords);
    for (const bson::Value found : bson::Elements(client::MongoClient::BatchOf(reply))) {
      if (!found.is_document())
        throw client::ClientError("a cursor holds a value that is no document");
      visit(found.document());
    }
  }
}

}  // namespace gemel::transfer
