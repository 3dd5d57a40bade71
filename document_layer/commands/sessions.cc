// The commands that begin and end sessions and transactions. A transaction has no command to begin
// it: its first request says `startTransaction`.
#include <algorithm>

#include "document_layer/commands/commands.h"
#include "document_layer/commands/operations.h"
#include "document_layer/store/transaction.h"

namespace gemel::document {
namespace {

using bson::Type;
using bson::Value;

LogicalSession& TakeEndOfTransaction(Request& request) {
  request.RequireAdminDatabase();
  request.arguments.Take("recoveryToken");  // For finding a transaction among shards.
  request.arguments.Finish();
  if (request.session == nullptr) {
    Fail(Code::kCommandFailed, "{} must be part of a transaction", request.command.name);
  }
  return *request.session;
}

std::vector<std::string_view> TakeSessionIds(Request& request) {
  std::vector<std::string_view> ids;
  for (const bson::Document lsid : request.TakeDocuments(request.command.name)) {
    ids.push_back(ParseSessionId(lsid));
  }
  request.arguments.Finish();
  return ids;
}

void KillWorkOf(Request& request, const std::function<bool(std::string_view)>& is_doomed) {
  KillOperationsIf(request, is_doomed);
  request.state.cursors.KillIf(is_doomed);
  request.state.oplog.grown().Notify();  // A getMore may be waiting on one of them.
}

void KillEverySession(Request& request) {
  request.state.sessions.AbortAll();
  KillWorkOf(request, [](std::string_view session) { return !session.empty(); });
}

}  // namespace

void CommitTransaction(Request& request) {
  LogicalSession& session = TakeEndOfTransaction(request);
  if (session.phase() == LogicalSession::Phase::kCommitted) return;  // A retry.
  try {
    request.state.writer.Commit(*session.transaction(),
                                {request.options.session_id, session.number()});
  } catch (...) {
    session.Abort();
    throw;
  }
  session.NoteCommitted();
}

void AbortTransaction(Request& request) { TakeEndOfTransaction(request).Abort(); }

void StartSession(Request& request) {
  bson::Arena arena;
  const std::string id = NewUuid(request.state.random);
  request.reply.OpenDocument("id").Add("id", arena.MakeBinary({bson::Binary::kUuid, id}));
  request.reply.Add("timeoutMinutes", Value::Integer(Sessions::kIdleLimit.count()));
}

void RefreshSessions(Request& request) {
  for (const auto id : TakeSessionIds(request)) request.state.sessions.Use(id, request.now);
}

void EndSessions(Request& request) {
  for (const auto id : TakeSessionIds(request)) request.state.sessions.End(id);
}

void KillSessions(Request& request) {
  std::vector<std::string_view> ids = TakeSessionIds(request);
  if (ids.empty()) return KillEverySession(request);
  for (const auto id : ids) request.state.sessions.Abort(id);
  std::ranges::sort(ids);
  KillWorkOf(request,
             [&](std::string_view session) { return std::ranges::binary_search(ids, session); });
}

void SetParameter(Request& request) {
  request.RequireAdminDatabase();
  const Value seconds = request.arguments.Take("transactionLifetimeLimitSeconds");
  if (seconds.missing()) Unsupported("setting any parameter but transactionLifetimeLimitSeconds");
  request.arguments.Finish();
  const std::int64_t count = seconds.ExactInteger().value_or(0);
  if (count < 1 || count > INT32_MAX) Fail(Code::kBadValue, "the limit must be a positive int");
  const std::chrono::seconds old =
      std::exchange(request.state.sessions.transaction_limit, std::chrono::seconds(count));
  request.reply.Add("was", Value::Integer(old.count()));
}

void KillAllSessions(Request& request) {
  const Value users = request.arguments.Require("killAllSessions", Type::kArray);
  request.arguments.Finish();
  if (!users.document().empty()) Unsupported("killing the sessions of particular users");
  KillEverySession(request);
}

}  // namespace gemel::document
