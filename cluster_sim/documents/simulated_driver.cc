#include "cluster_sim/documents/simulated_driver.h"

#include <algorithm>

#include "client/mongo_client.h"
#include "cluster_sim/scenario/simulated_link.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"
#include "document_layer/error.h"
#include "document_layer/wire/message.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::sim {
namespace {

namespace bson = document::bson;
namespace wire = document::wire;
using bson::Document;
using bson::Value;

/// How long a driver looks for a suitable server, and here also how long it waits for a reply.
constexpr std::chrono::seconds kPatience{30};

constexpr std::string_view kReads[] = {"find", "aggregate", "count", "distinct"};
constexpr std::string_view kRetryableWrites[] = {"insert", "update", "delete", "findAndModify"};

void AddWriteConcern(const Route& route, bson::Builder& command) {
  if (route.level.empty() && !route.write_timeout) return;
  bson::Builder concern = command.OpenDocument("writeConcern");
  if (!route.level.empty()) {
    const bool is_number = std::ranges::all_of(route.level, wide_column::IsDigit);
    concern.Add("w", is_number ? Value::Integer(ParseNumber(route.level, 0, INT32_MAX))
                               : Value(route.level));
  }
  if (route.write_timeout) {
    concern.Add("wtimeout", Value::Integer(*route.write_timeout / std::chrono::milliseconds(1)));
  }
}

void AddReadOptions(const Route& route, Document original, bson::Builder& command) {
  if (original.First().name == "find" && original.Get("batchSize").missing()) {
    command.Add("batchSize", INT32_MAX);
  }
  if (!route.level.empty()) command.OpenDocument("readConcern").Add("level", route.level);
  // On a direct connection a driver takes whatever server it finds.
  const ReadPreference preference =
      route.node ? ReadPreference::kPrimaryPreferred : route.preference;
  command.OpenDocument("$readPreference")
      .Add("mode", kReadPreferenceNames[static_cast<int>(preference)]);
}

bool MayRetryAfter(std::optional<Document> reply) {
  if (!reply) return true;
  const Value labels = reply->Get("errorLabels");
  return labels.is_array() && labels.document().First().value.IsIdenticalTo("RetryableWriteError");
}

Answer FailureOf(Document error) {
  const auto code = static_cast<std::int32_t>(error.Get("code").ToInt64());
  const Value name = error.Get("codeName");
  return Answer::Failure(
      std::string(name.is_string() ? name.string() : CodeName(document::Location(code))),
      std::string(error.Get("errmsg").content()));
}

}  // namespace

std::optional<ReadPreference> ReadPreferenceNamed(std::string_view name) {
  for (const std::string_view known : kReadPreferenceNames) {
    if (wide_column::ToLower(known) == wide_column::ToLower(name)) return FindReadPreference(known);
  }
  return std::nullopt;
}

struct SimulatedDriver::Call {
  Route route;
  std::string database;
  /// For a transaction, only the fields that each of its commands has.
  std::string command;
  OnReply on_reply;
  bool may_retry = false;
};

std::string SimulatedDriver::NewSession() {
  std::string id(sizeof sessions_made_, '\0');
  AppendBig(id, ++sessions_made_);
  bson::Arena arena;
  std::string bytes;
  bson::Builder fields(bytes);
  fields.OpenDocument("lsid").Add("id", arena.MakeBinary({bson::Binary::kUuid, id}));
  fields.Add("txnNumber", std::int64_t{1}).Finish();
  return bytes;
}

void SimulatedDriver::Run(const Route& route, const std::string& database, Document command,
                          OnReply on_reply) {
  const auto call = std::make_shared<Call>(Call{route, database, "", std::move(on_reply)});
  const std::string_view name = command.First().name;
  bson::Builder fields(call->command);
  fields.AddFieldsOf(command);
  if (std::ranges::count(kReads, name) > 0) {
    AddReadOptions(route, command, fields);
  } else {
    AddWriteConcern(route, fields);
  }
  if (retries_writes && !route.node && std::ranges::count(kRetryableWrites, name) > 0) {
    const std::string session = NewSession();
    fields.AddFieldsOf(Document(session));
    call->may_retry = true;
  }
  fields.Finish();
  Send(call);
}

void SimulatedDriver::RunTransaction(const Route& route, const std::string& database,
                                     std::vector<std::string> commands, OnReply on_reply) {
  std::string checked;
  bson::Builder concern(checked);
  AddWriteConcern(route, concern);  // A mistake in it must be thrown now.
  GoOnWith({route, database, NewSession(), std::move(on_reply)}, std::move(commands), true);
}

void SimulatedDriver::GoOnWith(const Call& transaction, std::vector<std::string> commands,
                               bool is_first) {
  const auto call = std::make_shared<Call>(transaction);
  call->command.clear();
  bson::Builder fields(call->command);
  if (commands.empty()) {
    call->database = "admin";
    call->may_retry = retries_writes && !transaction.route.node;
    AddWriteConcern(transaction.route, fields.Add("commitTransaction", 1));
  } else {
    fields.AddFieldsOf(Document(commands.front()));
    commands.erase(commands.begin());
    call->on_reply = [this, transaction, commands](std::optional<Document> reply) {
      AnswerOf(reply).is_failure ? transaction.on_reply(reply)
                                 : GoOnWith(transaction, commands, false);
    };
  }
  if (is_first) fields.Add("startTransaction", true);
  fields.AddFieldsOf(Document(transaction.command)).Add("autocommit", false).Finish();
  Send(call);
}

void SimulatedDriver::Send(const std::shared_ptr<Call>& call) {
  if (const std::optional<NodeId> node = call->route.node) {
    return cluster_.IsServing(*node) ? SendTo(*node, call) : call->on_reply(std::nullopt);
  }
  const auto chosen = std::make_shared<std::optional<NodeId>>();
  const auto choose = [this, call, chosen] {
    return (*chosen = cluster_.Select(call->route.preference)).has_value();
  };
  cluster_.Await(choose, kPatience, [this, call, chosen](bool is_found) {
    is_found ? SendTo(**chosen, call) : call->on_reply(std::nullopt);
  });
}

void SimulatedDriver::SendTo(NodeId node, const std::shared_ptr<Call>& call) {
  // The time-out's event owns the link, so cancelling it hangs up.
  EventQueue& events = cluster_.kernel().events();
  const auto link = std::make_shared<SimulatedLink>(cluster_, node, kMongoFraming);
  const EventQueue::Key timeout =
      events.Schedule(kPatience, nullptr, [link, call] { call->on_reply(std::nullopt); });
  link->listener = [this, &events, timeout, call,
                    has_heard = false](std::optional<std::string_view> frame) mutable {
    if (std::exchange(has_heard, true)) return;
    std::optional<Document> reply;
    if (frame) reply = Document(frame->substr(wire::kBodyOffset));
    if (std::exchange(call->may_retry, false) && MayRetryAfter(reply)) {
      cluster_.kernel().trace().Count("write retried");
      Send(call);
    } else {
      call->on_reply(reply);
    }
    events.Cancel(timeout);
  };
  client::MongoClient(link->MakeConnection()).Send(call->database, Document(call->command));
}

Answer AnswerOf(std::optional<Document> reply) {
  if (!reply) return Answer::Failure("no answer", "");
  if (!reply->Get("ok").IsTrue()) return FailureOf(*reply);
  if (const Value error = reply->Get("writeConcernError"); error.is_document()) {
    return FailureOf(error.document());
  }
  if (const Value errors = reply->Get("writeErrors"); errors.is_array()) {
    return FailureOf(errors.document().First().value.document());
  }
  const Value cursor = reply->Get("cursor");
  if (!cursor.is_document()) return {};
  std::string documents;
  for (const Value document : cursor.document().Get("firstBatch").elements()) {
    documents.append(documents.empty() ? "" : ", ").append(ToText(document));
  }
  if (cursor.document().Get("id").IsTrue()) documents += " and more";
  return {documents.empty() ? "no documents" : documents};
}

}  // namespace gemel::sim
