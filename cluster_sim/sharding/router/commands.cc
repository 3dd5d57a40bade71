// What the router does with each command.
#include <algorithm>

#include "cluster_sim/sharding/config/config_server.h"
#include "cluster_sim/sharding/router/errand.h"
#include "document_layer/commands/operations.h"
#include "document_layer/table.h"

namespace gemel::sim::sharding {
namespace {

Task RouteToPrimary(Errand& errand) {
  return errand.PassOn(errand.PrimaryOf(errand.name()), Purpose::kAsAsked);
}

Task RouteCreate(Errand& errand) {
  return errand.PassOn(errand.PrimaryOf(errand.name()), Purpose::kWrite);
}

/// For a command that no row below names.
Task RouteUnlessSharded(Errand& errand) {
  if (errand.sharded() == nullptr) return RouteCreate(errand);
  Unsupported(fmt::format("the command {} on a sharded collection", errand.request().command.name));
}

Task RouteToConfigServer(Errand& errand) {
  errand.request().RequireAdminDatabase();
  Bson reply;
  co_await errand.ChangeMap(errand.body(), reply);
  errand.ReplyWith(reply);
}

/// The router has cursors of the sessions, and the shards have their transactions.
Task RouteEndOfSessions(Errand& errand) {
  Request& request = errand.request();
  co_await RunInSession(request, errand.command());
  RouterSessions& sessions = errand.router().sessions();
  const Document listed = DocumentIn(errand.body().view().First().value);
  if (listed.empty() && request.command.name != "endSessions") sessions.AbortAll();
  for (const Field& lsid : listed) sessions.Abort(document::ParseSessionId(lsid.value.document()));
  if (request.command.name == "endSessions") co_return;
  WakeOperations(request);
  std::vector<Call> calls;
  for (const std::string& shard : errand.router().map()->ShardNames()) {
    calls.push_back(errand.router().caller().Ask(shard, "admin", errand.body()));
  }
  co_await AwaitAll(calls);
}

enum class Needs { kNothing, kDatabase, kNewDatabase };

struct Route {
  std::string_view name;
  Task (*run)(Errand&);
  Needs needs = Needs::kNothing;
};

constexpr Route kRoutes[] = {
    {"find", RouteFind, Needs::kDatabase},
    {"insert", RouteWrites, Needs::kNewDatabase},
    {"update", RouteWrites, Needs::kNewDatabase},
    {"delete", RouteWrites, Needs::kDatabase},
    {"getMore", RouteGetMore},
    {"aggregate", RouteAggregate, Needs::kDatabase},
    {"commitTransaction", RouteCommit},
    {"abortTransaction", RouteAbort},
    {"findAndModify", RouteFindAndModify, Needs::kNewDatabase},
    {"findandmodify", RouteFindAndModify, Needs::kNewDatabase},
    {"bulkWrite", RouteBulkWrite},
    {"count", RouteCount, Needs::kDatabase},
    {"distinct", RouteDistinct, Needs::kDatabase},
    {"mapReduce", RouteMapReduce, Needs::kDatabase},
    {"mapreduce", RouteMapReduce, Needs::kDatabase},
    {"killCursors", RouteKillCursors},
    {"explain", RouteExplain, Needs::kDatabase},

    {"create", RouteCreate, Needs::kNewDatabase},
    {"drop", RouteDrop, Needs::kDatabase},
    {"dropDatabase", RouteDrop},
    {"renameCollection", RouteRename},
    {"collMod", RouteToEveryCopy, Needs::kDatabase},
    {"planCacheClear", RouteToEveryCopy, Needs::kDatabase},
    {"createIndexes", RouteCreateIndexes, Needs::kNewDatabase},
    {"dropIndexes", RouteDropIndexes, Needs::kDatabase},
    {"listIndexes", RouteToPrimary, Needs::kDatabase},
    {"listCollections", RouteToPrimary, Needs::kDatabase},
    {"listDatabases", RouteListDatabases},
    {"collStats", RouteStatistics},
    {"collstats", RouteStatistics},
    {"dbStats", RouteStatistics},
    {"dbstats", RouteStatistics},
    {"dataSize", RouteStatistics},

    {"endSessions", RouteEndOfSessions},
    {"killSessions", RouteEndOfSessions},
    {"killAllSessions", RouteEndOfSessions},
};

constexpr Route kRouteToConfigServer{"", RouteToConfigServer};
constexpr Route kAnyOtherRoute{"", RouteUnlessSharded, Needs::kDatabase};

/// They are about the server that the client is talking to.
constexpr std::string_view kAnsweredHere[] = {"hello",
                                              "isMaster",
                                              "ismaster",
                                              "ping",
                                              "buildInfo",
                                              "buildinfo",
                                              "saslStart",
                                              "saslContinue",
                                              "logout",
                                              "hostInfo",
                                              "getLog",
                                              "getParameter",
                                              "serverStatus",
                                              "listCommands",
                                              "startSession",
                                              "isdbgrid",
                                              "currentOp",
                                              "killOp",
                                              "refreshSessions",
                                              "connectionStatus",
                                              "configureFailPoint",
                                              "flushRouterConfig"};

constexpr std::string_view kLacking[] = {
    "reshardCollection",        "refineCollectionShardKey", "unshardCollection",
    "moveCollection",           "analyzeShardKey",          "configureCollectionBalancing",
    "balancerCollectionStatus", "mergeAllChunksOnShard",    "clearJumboFlag",
    "checkMetadataConsistency", "getShardVersion"};

Task Refuse(Request& request) { Unsupported(fmt::format("the command {}", request.command.name)); }

Task SayIsRouter(Request& request) {
  request.reply.Add("isdbgrid", 1).Add("hostname", "router");
  co_return;
}

Task FlushMap(Router& router, Request& /*request*/) { return router.FetchMap(); }

void CheckRoutable(Request& request) {
  if (request.role == document::Role::kEndsTransaction) request.RequireAdminDatabase();
  if (request.database == "local") {
    Fail(Code::kIllegalOperation, "the database local cannot be used through a router");
  }
}

Task Follow(Router& router, const Route& route, Request& request, const Command& command) {
  CheckRoutable(request);
  if (router.map()->version == 0) co_await router.FetchMap();  // It brings the cluster's time too.
  Errand errand(router, request, command, router.sessions().Join(request));
  AbortUnlessDone transaction(errand);
  errand.EvaluateLet();
  co_await PassGate(errand);
  for (int tries = 0; !transaction.is_done;) {
    try {
      if (route.needs != Needs::kNothing) {
        co_await errand.FindDatabase(errand.database(), route.needs == Needs::kNewDatabase);
      }
      co_await route.run(errand);
      transaction.is_done = true;
    } catch (const Error& error) {
      if (error.code() != Code::kStaleConfig) throw;
    }
    if (!transaction.is_done) co_await errand.RecoverFromStaleMap(tries);
  }
  router.KillAbandonedCursors();
  if (!request.operation_time) request.operation_time = router.state().oplog.last_given();
}

}  // namespace

std::vector<Command> RouterCommands() {
  std::vector<Command> commands{{"isdbgrid", SayIsRouter},
                                {"flushRouterConfig", CommandOf<Router, FlushMap>}};
  for (const std::string_view name : kLacking) commands.push_back({name, Refuse});
  for (const std::string_view name : ShardingCommandNames()) commands.push_back({name});
  return commands;
}

const Command* Router::FindOwnCommand(std::string_view name) const {
  return document::FindRow(own_commands_, name);
}

Task Router::Run(Request& request, const Command& command) {
  if (ListsOperations(request)) return RunInSession(request, command);
  if (const Route* route = document::FindRow(kRoutes, command.name)) {
    return Follow(*this, *route, request, command);
  }
  if (command.run == nullptr) return Follow(*this, kRouteToConfigServer, request, command);
  if (command.run == Refuse || std::ranges::count(kAnsweredHere, command.name) > 0) {
    return RunInSession(request, command);
  }
  return Follow(*this, kAnyOtherRoute, request, command);
}

}  // namespace gemel::sim::sharding
