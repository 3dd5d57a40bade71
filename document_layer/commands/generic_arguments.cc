// The arguments that any command may have: its session, its concerns and its time limit.
#include <algorithm>

#include "document_layer/bson/text.h"
#include "document_layer/commands/cluster_role.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Type;
using bson::Value;

void Require(bool condition, std::string_view rule) {
  if (!condition) Fail(Code::kInvalidOptions, "{}", rule);
}

void CheckAllowedInTransaction(const Request& request) {
  const std::string_view name = request.command.name;
  const bool cannot_be_first = request.role == Role::kEndsTransaction || name == "killCursors";
  if (request.role == Role::kOther || request.role == Role::kGreets ||
      (cannot_be_first && request.options.starts_transaction)) {
    Fail(Code::kOperationNotSupportedInTransaction, "{} cannot run here in a transaction", name);
  }
  if (request.database == "local" || request.database == "config") {
    Fail(Code::kOperationNotSupportedInTransaction, "a transaction cannot use the database {}",
         request.database);
  }
}

void TakeSession(Request& request) {
  Arguments& arguments = request.arguments;
  RequestOptions& options = request.options;
  if (const Value id = arguments.Take("lsid", Type::kDocument); !id.missing()) {
    options.session_id = ParseSessionId(id.document());
  }
  const Value number = arguments.Take("txnNumber", Type::kInt64);
  const Value autocommit = arguments.Take("autocommit", Type::kBool);
  const Value starts = arguments.Take("startTransaction", Type::kBool);
  Require(starts.missing() || (starts.boolean() && !autocommit.missing()),
          "startTransaction must be true, and needs autocommit");
  Require(autocommit.missing() || (!autocommit.boolean() && !number.missing()),
          "autocommit must be false, and needs a txnNumber");
  if (number.missing()) return;
  Require(!options.session_id.empty() && number.integer() >= 0,
          "txnNumber must not be negative, and needs an lsid");
  options.transaction_number = number.integer();
  options.is_in_transaction = !autocommit.missing();
  options.starts_transaction = !starts.missing();
  if (options.is_in_transaction) return CheckAllowedInTransaction(request);
  if (request.role != Role::kWrites) {
    Fail(Code::kNotARetryableWriteCommand, "{} is not a retryable write", request.command.name);
  }
}

/// Every write is on the only node, and as durable as the server was started to be, before its
/// reply leaves. So the only concern that cannot be met is one for more nodes.
void CheckWriteConcern(const Request& request, Document concern) {
  Require(!request.options.is_in_transaction || request.role == Role::kEndsTransaction,
          "only the end of a transaction can have a writeConcern");
  Arguments options(concern, "writeConcern");
  const Value nodes = options.Take("w");
  for (const std::string_view name : {"j", "fsync", "wtimeout", "provenance"}) options.Take(name);
  options.Finish();
  if (request.state.replication != nullptr) return;
  if (nodes.missing() || Equal(nodes, 0) || Equal(nodes, 1) || Equal(nodes, "majority")) return;
  Fail(Code::kBadValue, "a single server cannot meet the write concern w: {}", ToText(nodes));
}

/// A client may have learnt a time from this server before a restart, or from another server.
Timestamp LatestTimeKnown(Request& request) {
  const Value heard = request.arguments.TakeDocument("$clusterTime").Get("clusterTime");
  return std::max({request.state.oplog.last_given(), FirstTimestampAt(request.now),
                   heard.type() == Type::kTimestamp ? heard.timestamp() : 0});
}

/// One node has every write that was ever acknowledged, and shows none before it is durable. So it
/// meets every level, and `afterClusterTime`, by reading what is there.
void TakeReadConcern(Request& request, Document concern) {
  RequestOptions& options = request.options;
  Arguments fields(concern, "readConcern");
  const Value written_level = fields.Take("level", Type::kString);
  const Value after = fields.Take("afterClusterTime", Type::kTimestamp);
  const Value at = fields.Take("atClusterTime", Type::kTimestamp);
  fields.Take("provenance");
  fields.Finish();

  const std::string_view level = written_level.missing() ? "local" : written_level.string();
  options.wants_snapshot = level == "snapshot";
  const bool is_causal = level == "local" || level == "majority" || options.wants_snapshot;
  if (!is_causal && level != "available" && level != "linearizable") {
    Fail(Code::kBadValue, "there is no read concern '{}'", level);
  }
  if (options.is_in_transaction) {
    Require(options.starts_transaction && is_causal,
            "a transaction's readConcern comes first, and is local, majority or snapshot");
  } else if (options.wants_snapshot) {
    Require(request.role == Role::kReads && request.database != "local",
            "only find, aggregate and distinct can read a snapshot, and not of the database local");
  }
  if (!after.missing()) {
    Require(is_causal && at.missing(), "this read concern cannot have afterClusterTime");
    Require(after.timestamp() != 0 && after.timestamp() <= LatestTimeKnown(request),
            "afterClusterTime must be a time that has been reached");
  }
  if (!at.missing()) {
    Require(options.wants_snapshot, "atClusterTime needs the level snapshot");
    // A member of a replica set waits for a time that only others have reached.
    const bool can_wait = request.state.replication != nullptr;
    const Timestamp reached = can_wait ? LatestTimeKnown(request) : request.state.oplog.latest();
    Require(at.timestamp() != 0 && at.timestamp() <= reached,
            "atClusterTime must be a time that has been reached");
    options.snapshot_time = at.timestamp();
  }
}

void TakeApiVersion(Request& request) {
  constexpr std::string_view kStableCommands[] = {"abortTransaction",
                                                  "aggregate",
                                                  "bulkWrite",
                                                  "collMod",
                                                  "commitTransaction",
                                                  "count",
                                                  "create",
                                                  "createIndexes",
                                                  "delete",
                                                  "drop",
                                                  "dropDatabase",
                                                  "dropIndexes",
                                                  "endSessions",
                                                  "explain",
                                                  "find",
                                                  "findAndModify",
                                                  "findandmodify",
                                                  "getMore",
                                                  "hello",
                                                  "insert",
                                                  "killCursors",
                                                  "listCollections",
                                                  "listDatabases",
                                                  "listIndexes",
                                                  "ping",
                                                  "refreshSessions",
                                                  "saslContinue",
                                                  "saslStart",
                                                  "update"};
  const Value version = request.arguments.Take("apiVersion", Type::kString);
  if (!version.missing() && version.string() != "1") {
    Fail(Code::kAPIVersionError, "the API version must be \"1\"");
  }
  const bool is_strict = request.arguments.Take("apiStrict").IsTrue();
  // A shard is sent commands that the client never wrote, and the router has checked the client's.
  const ClusterRole* role = request.state.cluster_role;
  if (!is_strict || (role != nullptr && !role->passes_concerns_on())) return;
  if (std::ranges::count(kStableCommands, request.command.name) == 0) {
    Fail(Location(323), "with apiStrict, {} is refused: it is not in the Stable API",
         request.command.name);
  }
}

void TakeTimeLimit(Request& request) {
  const Value written = request.arguments.Take("maxTimeMS");
  if (written.is_nullish()) return;
  if (!written.is_number()) Fail(Code::kTypeMismatch, "maxTimeMS must be a number");
  const std::int64_t limit = written.ExactInteger().value_or(-1);
  if (limit < 0 || limit > INT32_MAX) Fail(Code::kBadValue, "maxTimeMS is out of range");
  if (limit > 0) request.deadline = request.now + std::chrono::milliseconds(limit);
}

}  // namespace

void TakeGenericArguments(Request& request) {
  Arguments& arguments = request.arguments;
  arguments.Take(request.command.name);
  if (request.database.empty()) request.database = arguments.Require("$db", Type::kString).string();
  CheckDatabaseName(request.database);

  TakeSession(request);
  const ClusterRole* role = request.state.cluster_role;
  const bool meets_concerns = role == nullptr || !role->passes_concerns_on();
  if (const Document concern = arguments.TakeDocument("writeConcern");
      !concern.empty() && meets_concerns) {
    CheckWriteConcern(request, concern);
  }
  if (const Document concern = arguments.TakeDocument("readConcern");
      !concern.empty() && meets_concerns) {
    TakeReadConcern(request, concern);
  }
  TakeTimeLimit(request);
  TakeApiVersion(request);
  // None of these can change an answer from a single server.
  for (const std::string_view name :
       {"$clusterTime", "$readPreference", "comment", "apiDeprecationErrors"}) {
    arguments.Take(name);
  }
}

}  // namespace gemel::document
