// Transactions and change streams. An operation here is several requests that depend on each
// other's replies, so each family has a conversation of its own.
#include <fmt/core.h>

#include <utility>

#include "bench/families/family.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace {

namespace bson = document::bson;
using client::MongoClient;

constexpr std::int64_t kWatchedDocuments = 1000;
constexpr std::int64_t kLargeTransaction = 100;
constexpr std::size_t kUuidSize = 16;

/// Runs the commands of a request as one transaction, and again if it meets a conflict.
class Transactions final : public Conversation {
 public:
  Transactions(const client::Target& server, const Terms& terms)
      : client_(server.Mongo()), database_(server.database), write_concern_(terms.WriteConcern()) {}

  client::Connection& connection() override { return client_.connection(); }

  void Send(std::string_view compiled) override {
    all_commands_ = later_commands_ = compiled;
    ++number_;
    written_ = 0;
    SendNext();
  }

  bool Receive(std::int64_t& results) override {
    const bson::Document reply = client_.Receive();
    if (bson::ToText(reply.Get("errorLabels")) == R"(["TransientTransactionError"])") {
      Send(all_commands_);
      return false;
    }
    MongoClient::RequireSuccess(reply);
    if (is_committing_) {
      results += written_;
      return true;
    }
    written_ += reply.Get("n").ExactInteger().value_or(0);
    SendNext();
    return false;
  }

 private:
  void SendNext() {
    const bool starts = later_commands_.size() == all_commands_.size();
    is_committing_ = later_commands_.empty();
    bytes_.clear();
    bson::Builder command(bytes_);
    if (is_committing_) {
      command.Add("commitTransaction", 1).AddFieldsOf(bson::Document(write_concern_));
    } else {
      const bson::Document next(later_commands_);
      command.AddFieldsOf(next);
      later_commands_.remove_prefix(next.bytes().size());
    }
    command.OpenDocument("lsid").Add("id", session_);
    command.Add("txnNumber", number_).Add("autocommit", false);
    if (starts) command.Add("startTransaction", true);
    client_.Send(is_committing_ ? "admin" : database_, command.Finish());
  }

  MongoClient client_;
  std::string database_;
  std::string write_concern_;
  bson::Arena arena_;
  bson::Value session_ = arena_.MakeBinary({bson::Binary::kUuid, SystemRandom().Bytes(kUuidSize)});
  std::int64_t number_ = 0;
  std::string_view all_commands_;
  std::string_view later_commands_;
  bool is_committing_ = false;
  std::int64_t written_ = 0;
  std::string bytes_;
};

/// Watches a collection of its own on one connection, and updates it on another. An operation lasts
/// from the update until its last event has arrived.
class Deliveries final : public Conversation {
 public:
  Deliveries(const client::Target& server, const Terms& terms)
      : watcher_(server.Mongo()), writer_(server.Mongo()), database_(server.database) {
    const std::string concern = terms.WriteConcern();
    writer_.SetSession(bson::Document(concern));
    std::string documents;
    for (std::int64_t id = 0; id < kWatchedDocuments; ++id) {
      documents += fmt::format("{{_id: {}, hits: 0}}, ", id);
    }
    Run(writer_, fmt::format(R"({{insert: "{}", documents: [{}]}})", collection_, documents));
    const bson::Document opened =
        Run(watcher_,
            fmt::format(R"({{aggregate: "{}", cursor: {{}}, pipeline: [{{$changeStream: {{}}}}]}})",
                        collection_));
    opening_reply_ = opened.bytes();
  }

  client::Connection& connection() override { return watcher_.connection(); }

  void Send(std::string_view compiled) override {
    watcher_.SendGetMore(bson::Document(opening_reply_));
    bytes_.clear();
    bson::Builder command(bytes_);
    command.Add("update", collection_).AddFieldsOf(bson::Document(compiled));
    writer_.Send(database_, command.Finish());
    events_ = 0;
    modified_.reset();
  }

  bool Receive(std::int64_t& results) override {
    const bson::Document reply = watcher_.Receive();
    MongoClient::RequireSuccess(reply);
    events_ += static_cast<std::int64_t>(MongoClient::BatchOf(reply).CountFields());
    if (!modified_) {
      const bson::Document written = writer_.Receive();
      MongoClient::RequireSuccess(written);
      modified_ = written.Get("nModified").ExactInteger().value_or(0);
    }
    if (events_ < *modified_) {
      watcher_.SendGetMore(reply);
      return false;
    }
    results += events_;
    return true;
  }

 private:
  bson::Document Run(MongoClient& client, const std::string& command) {
    const std::string bytes = bson::FromText(command);
    return client.Run(database_, bson::Document(bytes));
  }

  MongoClient watcher_;
  MongoClient writer_;
  std::string database_;
  std::string collection_ = fmt::format("watched_{:x}", SystemRandom().Next());
  std::string opening_reply_;
  std::int64_t events_ = 0;
  std::optional<std::int64_t> modified_;
  std::string bytes_;
};

template <class Kind>
std::unique_ptr<Conversation> Begin(const client::Target& server, const Terms& terms) {
  return std::make_unique<Kind>(server, terms);
}

}  // namespace

std::vector<Family> SessionFamilies(std::int64_t records) {
  const auto transfer = [=](Random& random) {
    constexpr std::string_view kStep =
        R"({{update: "items", updates: [{{q: {{_id: {}}}, u: {{$inc: {{hits: 1}}}}}}]}})";
    const std::uint64_t from = random.Below(records);
    return fmt::format(kStep, from) + ';' + fmt::format(kStep, random.Below(records));
  };
  const auto change_block = [=](Random& random) {
    const std::uint64_t first = random.Below(records) / kLargeTransaction * kLargeTransaction;
    return fmt::format(R"({{update: "items", updates: [{{q: {{_id: {{$gte: {}, $lt: {}}}}},
                           u: {{$inc: {{hits: 1}}}}, multi: true}}]}})",
                       first, first + kLargeTransaction);
  };
  const std::string increment = "u: {$inc: {hits: 1}}";
  return {
      {.name = "transaction_two", .make_request = transfer, .converse = Begin<Transactions>},
      {.name = "transaction_hundred",
       .make_request = change_block,
       .connections = 2,
       .converse = Begin<Transactions>},
      {.name = "watch_one",
       .make_request = WithAny(kWatchedDocuments, "{updates: [{q: {_id: #}, " + increment + "}]}"),
       .converse = Begin<Deliveries>},
      {.name = "watch_thousand",
       .make_request = WithAny(1, "{updates: [{q: {}, multi: true, " + increment + "}]}"),
       .connections = 2,
       .converse = Begin<Deliveries>},
  };
}

}  // namespace gemel::bench
