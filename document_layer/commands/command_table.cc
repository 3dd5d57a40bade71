#include "document_layer/bson/text.h"
#include "document_layer/commands/commands.h"
#include "document_layer/error.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Type;
using bson::Value;

/// For a command that never needs to yield.
template <void (*Run)(Request&)>
Task AtOnce(Request& request) {
  Run(request);
  co_return;
}

/// The commonest come first.
constexpr Command kCommands[] = {
    {"find", Find, PlanFind},
    {"insert", Insert},
    {"update", UpdateDocuments, PlanUpdate},
    {"getMore", GetMore},
    {"aggregate", Aggregate, PlanAggregate},
    {"delete", Delete, PlanDelete},
    {"findAndModify", FindAndModify, PlanFindAndModify},
    {"findandmodify", FindAndModify, PlanFindAndModify},
    {"bulkWrite", BulkWrite},
    {"count", Count, PlanCount},
    {"distinct", Distinct, PlanDistinct},
    {"killCursors", AtOnce<KillCursors>},
    {"explain", Explain},

    {"create", AtOnce<Create>},
    {"drop", AtOnce<Drop>},
    {"dropDatabase", AtOnce<DropDatabase>},
    {"renameCollection", AtOnce<RenameCollection>},
    {"collMod", AtOnce<ModifyCollection>},
    {"listCollections", ListCollections},
    {"listDatabases", AtOnce<ListDatabases>},
    {"createIndexes", CreateIndexes},
    {"dropIndexes", AtOnce<DropIndexes>},
    {"listIndexes", ListIndexes},

    {"hello", AtOnce<Hello>},
    {"isMaster", AtOnce<Hello>},
    {"ismaster", AtOnce<Hello>},
    {"buildInfo", AtOnce<BuildInfo>},
    {"buildinfo", AtOnce<BuildInfo>},
    {"ping", AtOnce<Acknowledge>},
    {"connectionStatus", AtOnce<ConnectionStatus>},
    {"getParameter", AtOnce<GetParameter>},
    {"serverStatus", AtOnce<ServerStatus>},
    {"listCommands", AtOnce<ListCommands>},
    // Without transactions, a session has no state on the server.
    {"startSession", AtOnce<StartSession>},
    {"refreshSessions", AtOnce<Acknowledge>},
    {"endSessions", AtOnce<Acknowledge>},

    {"abortTransaction"},
    {"authenticate"},
    {"collStats"},
    {"commitTransaction"},
    {"compact"},
    {"configureFailPoint"},
    {"convertToCapped"},
    {"createRole"},
    {"createSearchIndexes"},
    {"createUser"},
    {"currentOp"},
    {"dataSize"},
    {"dbHash"},
    {"dbStats"},
    {"dropUser"},
    {"filemd5"},
    {"fsync"},
    {"getCmdLineOpts"},
    {"getLog"},
    {"hostInfo"},
    {"killAllSessions"},
    {"killOp"},
    {"killSessions"},
    {"mapReduce"},
    {"planCacheClear"},
    {"profile"},
    {"replSetGetStatus"},
    {"replSetInitiate"},
    {"saslStart"},
    {"setParameter"},
    {"shardCollection"},
    {"shutdown"},
    {"usersInfo"},
    {"validate"},
};

/// Every write is on the only node, and as durable as the server was started to be, before its
/// reply leaves. So the only concern that cannot be met is one for more nodes.
void CheckWriteConcern(bson::Document concern) {
  Arguments options(concern, "writeConcern");
  const Value nodes = options.Take("w");
  for (const std::string_view name : {"j", "fsync", "wtimeout", "provenance"}) options.Take(name);
  options.Finish();
  if (nodes.missing() || Equal(nodes, 0) || Equal(nodes, 1) || Equal(nodes, "majority")) return;
  Fail(Code::kBadValue, "a single server cannot meet the write concern w: {}", ToText(nodes));
}

void CheckReadConcern(bson::Document concern) {
  Arguments options(concern, "readConcern");
  options.Refuse("atClusterTime");
  const Value level = options.Take("level", Type::kString);
  if (level.missing()) return;
  for (const std::string_view met : {"local", "available", "majority", "linearizable"}) {
    if (level.string() == met) return;
  }
  if (level.string() == "snapshot") Unsupported("the read concern 'snapshot'");
  Fail(Code::kBadValue, "there is no read concern '{}'", level.string());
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

std::span<const Command> Commands() { return kCommands; }

const Command& FindCommand(std::string_view name) {
  const Command* command = FindRow(kCommands, name);
  if (command == nullptr) Fail(Code::kCommandNotFound, "no such command: '{}'", name);
  if (command->run == nullptr) Unsupported(fmt::format("the command {}", name));
  return *command;
}

void TakeGenericArguments(Request& request) {
  Arguments& arguments = request.arguments;
  arguments.Take(request.command.name);
  if (request.database.empty()) request.database = arguments.Require("$db", Type::kString).string();
  CheckDatabaseName(request.database);

  if (!arguments.Take("autocommit").missing() || !arguments.Take("startTransaction").missing()) {
    Unsupported("transactions");
  }
  if (!arguments.Take("txnNumber").missing()) Unsupported("retryable writes (txnNumber)");
  CheckWriteConcern(arguments.TakeDocument("writeConcern"));
  if (const bson::Document concern = arguments.TakeDocument("readConcern"); !concern.empty()) {
    CheckReadConcern(concern);
  }
  TakeTimeLimit(request);
  const Value api_version = arguments.Take("apiVersion", Type::kString);
  if (!api_version.missing() && api_version.string() != "1") {
    Fail(Code::kAPIVersionError, "the API version must be \"1\"");
  }
  // None of these can change an answer from a single server.
  for (const std::string_view name : {"lsid", "$clusterTime", "$readPreference", "comment",
                                      "apiStrict", "apiDeprecationErrors"}) {
    arguments.Take(name);
  }
}

}  // namespace gemel::document
