#include "shell/documents/mongo_link.h"

#include <algorithm>

#include "client/target.h"
#include "shell/documents/notation.h"
#include "shell/documents/plan_trace.h"
#include "shell/mistake.h"
#include "shell/script/vocabulary.h"

namespace gemel::shell {
namespace {

using document::Code;
using sim::sharding::CollectionOf;
using sim::sharding::DatabaseOf;
using sim::sharding::IsOk;

constexpr std::size_t kDocumentsPerPage = 20;

constexpr std::string_view kGossip[] = {"$clusterTime", "operationTime"};
constexpr std::string_view kExplainable[] = {"find",   "aggregate", "count",        "distinct",
                                             "update", "delete",    "findAndModify"};

/// `cause` is a reply, or one of its write errors.
Mistake Refusal(bson::Document cause, const std::string& hint = {}) {
  std::string name = StringIn(cause.Get("codeName"));
  // A write error comes with its code alone.
  if (name.empty()) name = document::CodeName(static_cast<Code>(NumberIn(cause.Get("code"))));
  std::string message = StringIn(cause.Get("errmsg"));
  if (cause.Get("errInfo").is_document()) message += '\n' + ToMongosh(cause.Get("errInfo"));
  return Mistake({.name = name, .message = message, .hint = hint});
}

bool HasStage(const Bson& command, std::string_view name) {
  for (const bson::Value stage : ElementsIn(command.Get("pipeline"))) {
    if (DocumentIn(stage).First().name == name) return true;
  }
  return false;
}

void RefuseEndless(const Bson& command) {
  if (command.Get("tailable").IsTrue() || HasStage(command, "$changeStream")) {
    throw NotSupported(0, "cursors that wait for changes");
  }
}

}  // namespace

client::MongoClient& MongoLink::Client() {
  if (!servers_.documents) {
    throw Mistake({"NoServer", "this is for MongoDB, and the shell has no mongodb:// server"});
  }
  if (client_ && !IsStale(client_->connection())) return *client_;
  client_.reset();
  client::MongoClient client(servers_.documents());
  if (servers_.document_login) client::LogIn(client, *servers_.document_login);
  // As in mongosh, whoever connects to a secondary may read from it.
  if (client.Run("admin", Doc("hello", 1).view()).Get("setName").is_string()) {
    client.SetSession(Doc("$readPreference", Doc("mode", "primaryPreferred")).view());
  }
  return client_.emplace(std::move(client));
}

Bson MongoLink::Exchange(const std::string& database, const Bson& command) {
  client::MongoClient& client = Client();
  client.Send(database, command.view());
  Bson reply = Bson(client.Receive()).Without(kGossip);
  // The next statement looks for the new primary.
  if (sim::sharding::CodeOf(reply) == Code::kNotWritablePrimary) Disconnect();
  return reply;
}

void MongoLink::Explain(const std::string& database, const Bson& command) {
  const Bson explained = command.With({{"writeConcern", {}}, {"readConcern", {}}});
  // To count the work of these stages, a server would have to write.
  const bool writes = HasStage(command, "$out") || HasStage(command, "$merge");
  const char* verbosity = writes ? "queryPlanner" : "executionStats";
  const Bson reply = Exchange(database, Doc({{"explain", explained}, {"verbosity", verbosity}}));
  if (IsOk(reply)) return TracePlan(reply.view(), *trace);
  trace->push_back(
      {.activity = "The server has no plan to show: " + StringIn(reply.Get("errmsg"))});
}

Bson MongoLink::Try(const std::string& database, const Bson& command) {
  if (trace != nullptr && IsOneOf(command.view().First().name, kExplainable)) {
    Explain(database, command);
  }
  return Exchange(database, command);
}

Bson MongoLink::Run(const std::string& database, const Bson& command) {
  Bson reply = Try(database, command);
  if (!IsOk(reply)) throw Refusal(reply.view());
  if (const bson::Value first = DocumentIn(reply.Get("writeErrors")).First().value;
      !first.missing()) {
    const std::int64_t done = NumberIn(reply.Get("n"));
    throw Refusal(DocumentIn(first),
                  done > 0 ? fmt::format("{} of the writes did succeed", done) : "");
  }
  if (const bson::Value unmet = reply.Get("writeConcernError"); !unmet.missing()) {
    throw Refusal(DocumentIn(unmet), "the write was made all the same, and may or may not last");
  }
  return reply;
}

void MongoLink::Cursor::Take(const Bson& reply) {
  const bson::Document cursor = DocumentIn(reply.Get("cursor"));
  source = StringIn(cursor.Get("ns"));
  id = NumberIn(cursor.Get("id"));
  for (const bson::Value found : bson::Elements(client::MongoClient::BatchOf(reply.view()))) {
    fetched.emplace_back(DocumentIn(found));
  }
}

void MongoLink::FetchMore(Cursor& cursor) {
  const std::int64_t id = std::exchange(cursor.id, 0);
  cursor.Take(Run(DatabaseOf(cursor.source),
                  Doc({{"getMore", id}, {"collection", CollectionOf(cursor.source)}})));
}

void MongoLink::Drain(const std::string& database, const Bson& command,
                      const std::function<void(const Bson&)>& visit) {
  RefuseEndless(command);
  Cursor cursor;
  for (cursor.Take(Run(database, command));; FetchMore(cursor)) {
    std::ranges::for_each(std::exchange(cursor.fetched, {}), visit);
    if (cursor.id == 0) return;
  }
}

Bson MongoLink::Gather(const std::string& database, const Bson& command) {
  std::string bytes;
  bson::Builder all(bytes);
  Drain(database, command, [&](const Bson& found) { all.Push(found); });
  all.Finish();
  return Bson(std::move(bytes), bson::Type::kArray);
}

void MongoLink::OpenCursor(const std::string& database, const Bson& command) {
  RefuseEndless(command);
  if (const Cursor old = std::exchange(cursor_, {}); old.id != 0) {
    Try(DatabaseOf(old.source),
        Doc({{"killCursors", CollectionOf(old.source)}, {"cursors", ArrayOf({old.id})}}));
  }
  cursor_.Take(Run(database, command));
}

void MongoLink::ShowPage(Outcome& outcome) {
  // One more than a page tells whether there is another.
  while (cursor_.fetched.size() <= kDocumentsPerPage && cursor_.id != 0) FetchMore(cursor_);
  for (std::size_t left = std::min(kDocumentsPerPage, cursor_.fetched.size()); left > 0; --left) {
    outcome.documents.push_back(ToMongosh(cursor_.fetched.front()));
    cursor_.fetched.pop_front();
  }
  outcome.has_more = !cursor_.fetched.empty();
}

}  // namespace gemel::shell
