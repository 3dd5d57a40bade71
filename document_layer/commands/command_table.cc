#include "document_layer/commands/commands.h"
#include "document_layer/commands/operations.h"
#include "document_layer/error.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using enum Role;

/// For a command that never needs to yield.
template <void (*Run)(Request&)>
Task AtOnce(Request& request) {
  Run(request);
  co_return;
}

/// The commonest come first.
constexpr Command kCommands[] = {
    {"find", Find, kReads, PlanFind},
    {"insert", Insert, kWrites},
    {"update", UpdateDocuments, kWrites, PlanUpdate},
    {"getMore", GetMore, kJoinsTransaction},
    {"aggregate", Aggregate, kReads, PlanAggregate},
    {"delete", Delete, kWrites, PlanDelete},
    {"commitTransaction", AtOnce<CommitTransaction>, kEndsTransaction},
    {"abortTransaction", AtOnce<AbortTransaction>, kEndsTransaction},
    {"findAndModify", FindAndModify, kWrites, PlanFindAndModify},
    {"findandmodify", FindAndModify, kWrites, PlanFindAndModify},
    {"bulkWrite", BulkWrite, kWrites},
    {"count", Count, kOther, PlanCount},
    {"distinct", Distinct, kReads, PlanDistinct},
    {"mapReduce", MapReduce},
    {"mapreduce", MapReduce},
    {"killCursors", AtOnce<KillCursors>, kJoinsTransaction},
    {"explain", Explain},
    {"applyOps", ApplyOperations},

    {"create", AtOnce<Create>, kJoinsTransaction},
    {"drop", AtOnce<Drop>},
    {"dropDatabase", AtOnce<DropDatabase>},
    {"renameCollection", AtOnce<RenameCollection>},
    {"collMod", AtOnce<ModifyCollection>},
    {"listCollections", ListCollections},
    {"listDatabases", AtOnce<ListDatabases>},
    {"createIndexes", CreateIndexes, kJoinsTransaction},
    {"dropIndexes", AtOnce<DropIndexes>},
    {"listIndexes", ListIndexes},
    {"collStats", AtOnce<CollectionStatistics>},
    {"collstats", AtOnce<CollectionStatistics>},
    {"dbStats", AtOnce<DatabaseStatistics>},
    {"dbstats", AtOnce<DatabaseStatistics>},
    {"dataSize", AtOnce<DataSize>},
    {"planCacheClear", AtOnce<ClearPlanCache>},

    {"hello", Hello, kGreets},
    {"isMaster", Hello, kGreets},
    {"ismaster", Hello, kGreets},
    {"buildInfo", AtOnce<BuildInfo>},
    {"buildinfo", AtOnce<BuildInfo>},
    {"ping", AtOnce<Acknowledge>},
    {"connectionStatus", AtOnce<ConnectionStatus>},
    {"saslStart", AtOnce<SaslStart>},
    {"saslContinue", AtOnce<SaslContinue>},
    {"logout", AtOnce<Logout>},
    {"hostInfo", AtOnce<HostInfo>},
    {"getLog", AtOnce<GetLog>},
    {"getParameter", AtOnce<GetParameter>},
    {"setParameter", AtOnce<SetParameter>},
    {"serverStatus", AtOnce<ServerStatus>},
    {"listCommands", AtOnce<ListCommands>},
    {"currentOp", AtOnce<CurrentOp>},
    {"killOp", AtOnce<KillOp>},
    {"configureFailPoint", AtOnce<ConfigureFailPoint>},

    {"startSession", AtOnce<StartSession>},
    {"refreshSessions", AtOnce<RefreshSessions>},
    {"endSessions", AtOnce<EndSessions>},
    {"killSessions", AtOnce<KillSessions>},
    {"killAllSessions", AtOnce<KillAllSessions>},

    {"authenticate"},
    {"compact"},
    {"convertToCapped"},
    {"createRole"},
    {"createSearchIndexes"},
    {"createUser"},
    {"dbHash"},
    {"dropRole"},
    {"dropUser"},
    {"filemd5"},
    {"fsync"},
    {"getCmdLineOpts"},
    {"grantRolesToUser"},
    {"profile"},
    {"replSetGetStatus"},
    {"replSetInitiate"},
    {"revokeRolesFromUser"},
    {"shardCollection"},
    {"shutdown"},
    {"updateRole"},
    {"updateUser"},
    {"usersInfo"},
    {"validate"},
};

}  // namespace

std::span<const Command> Commands() { return kCommands; }

const Command& FindCommand(std::string_view name) {
  const Command* command = FindRow(kCommands, name);
  if (command == nullptr) Fail(Code::kCommandNotFound, "no such command: '{}'", name);
  if (command->run == nullptr) Unsupported(fmt::format("the command {}", name));
  return *command;
}

}  // namespace gemel::document
