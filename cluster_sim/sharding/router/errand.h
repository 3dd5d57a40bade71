// One client's request, on its way to the shards.
//
// Whatever is sent for it carries its session and concerns, and the version of the map that chose
// the shard. A shard may answer that the map is stale. Nothing has then been done there, so the
// router fetches the map and chooses again.
#pragma once

#include <functional>
#include <memory>

#include "cluster_sim/sharding/router/router.h"
#include "document_layer/plan/planner.h"

namespace gemel::sim::sharding {

/// Which of the request's generic arguments go with a command.
enum class Purpose {
  kAsAsked,
  /// The same, and a freeze must wait for it.
  kWrite,
  /// No write concern, and no number unless it is in a transaction.
  kRead,
  /// For a getMore: no read concern either.
  kMore,
};

/// The part of an errand that a cursor keeps, for when the request is over.
class Courier {
 public:
  Courier(Router& router, Request& request, std::shared_ptr<RouterSession> session);

  Router& router() const { return *router_; }
  const std::string& database() const { return database_; }
  /// Null without a txnNumber.
  RouterSession* session() const { return session_.get(); }
  bool is_in_transaction() const { return is_in_transaction_; }
  const Bson& write_concern() const { return write_concern_; }
  /// Tells the times that a retryable write is sent apart.
  Duration attempt() const { return attempt_; }
  /// What every shard is to take as $$NOW.
  Value now() const { return std::int64_t{arrived_at_.time_since_epoch().count()}; }

  /// The same, for commands to another database.
  Courier To(std::string_view database) const;
  /// Goes on with a retryable write as the first statement of a transaction of the same number.
  void BeginTransaction();

  /// For a command about `name`, which is that of a collection or a database.
  Target TargetOn(std::string shard, const std::string& name) const;
  /// Where a collection is if it is not sharded. For a database that does not exist, any shard.
  Target PrimaryOf(const std::string& name) const;
  /// The shards that may have documents which match. There is always at least one.
  std::vector<Target> TargetsOf(const std::string& name, const document::Condition& filter) const;
  /// The primary shard, and then each other that has a chunk.
  std::vector<Target> EveryCopyOf(const std::string& name) const;
  /// The shard of a new document, which is given an _id if the key needs one.
  std::string PlaceNew(const ShardedCollection& collection, Bson& created) const;

  Call Send(const Target& target, const Bson& command, Purpose purpose) const;
  /// Sends to all at once, and fails if any does. It must then be safe to send again.
  Task SendToAll(std::vector<Target> targets, Bson command, Purpose purpose,
                 std::vector<Bson>& replies) const;

  /// Fails unless the request has room for another try with a newer map.
  Task RecoverFromStaleMap(int& tries) const;

 protected:
  void set_database(std::string_view database) { database_ = database; }

 private:
  Bson RoutingFor(const Target& target, Purpose purpose, bool starts_transaction) const;
  void HurrySecondariesOf(const std::string& shard) const;

  Router* router_;
  std::shared_ptr<RouterSession> session_;
  std::string database_;
  bool is_in_transaction_;
  bool is_first_of_transaction_;
  Bson lsid_;
  Bson cluster_time_;
  Bson read_concern_;
  Bson write_concern_;
  /// For the primary, unless the request is a read.
  Preference preference_;
  Duration attempt_;
  Time arrived_at_;
};

class Errand : public Courier {
 public:
  Errand(Router& router, Request& request, const Command& command,
         std::shared_ptr<RouterSession> session);
  /// For one part of `whole`, with its session and concerns.
  Errand(const Errand& whole, Request& part);

  Request& request() const { return request_; }
  const Command& command() const { return command_; }
  /// The command as one document, without the arguments that Send adds.
  const Bson& body() const { return body_; }
  Document let() const { return DocumentIn(body_.Get("let")); }
  /// Replaces the expressions of `let` by their values, or each shard would draw its own $rand.
  void EvaluateLet();

  /// The full name of the collection that the command's first field names, or else the database.
  const std::string& name() const { return name_; }
  /// Null unless that is sharded. It lasts until the next wait.
  const ShardedCollection* sharded() const { return router().map()->FindSharded(name_); }
  RouterSession& RequireTransaction() const;

  /// Makes sure that the map knows the database, if it exists. With `creates`, it then does.
  Task FindDatabase(std::string database, bool creates, std::string wanted_shard = "") const;
  /// Has the config server run a command, and fetches the map that it leaves.
  Task ChangeMap(Bson command, Bson& reply) const;

  /// A context in which strings compare as they will on the shards.
  document::Context NewContext(Document collation) const;
  std::unique_ptr<document::Cursor> NewCursor() const;

  /// Sends the request as it is, and makes the shard's reply the router's.
  Task PassOn(Target target, Purpose purpose);
  /// Copies the fields of a shard's reply, or throws its error.
  void ReplyWith(const Bson& reply);

 private:
  Request& request_;
  const Command& command_;
  Bson body_;
  std::string name_;
};

/// Half a statement cannot be taken back, so a transaction does not outlive a failure.
class AbortUnlessDone {
 public:
  explicit AbortUnlessDone(const Courier& courier) : courier_(courier) {}
  AbortUnlessDone(const AbortUnlessDone&) = delete;
  ~AbortUnlessDone();

  bool is_done = false;

 private:
  const Courier& courier_;
};

// What the router does with each command, by the files that have them. One that fails with
// StaleConfig is run again, and so must have added nothing to the reply.

// reads.cc
Task RouteFind(Errand& errand);
Task RouteCount(Errand& errand);
Task RouteDistinct(Errand& errand);
Task RouteGetMore(Errand& errand);
Task RouteKillCursors(Errand& errand);
/// Gives the router's own catalogue the views of the request's database.
Task CopyViews(Errand& errand, bool& has_any);
/// A shard refuses a view of a sharded collection, and the router then runs it. But a transaction
/// does not outlive a refusal, so in one this says beforehand whether the request may be of that
/// kind.
Task ForeseeView(Errand& errand, bool& is_view);

// aggregate.cc
Task RouteAggregate(Errand& errand);

// change_stream.cc
Task RouteChangeStream(Errand& errand);

// map_reduce.cc
Task RouteMapReduce(Errand& errand);

// writes.cc
Task RouteWrites(Errand& errand);
Task RouteFindAndModify(Errand& errand);

// bulk_write.cc
Task RouteBulkWrite(Errand& errand);

// definitions.cc
Task RouteCreateIndexes(Errand& errand);
Task RouteDropIndexes(Errand& errand);
Task RouteToEveryCopy(Errand& errand);
Task RouteDrop(Errand& errand);
Task RouteRename(Errand& errand);

// reports.cc
Task RouteListDatabases(Errand& errand);
Task RouteStatistics(Errand& errand);
/// $shardedDataDistribution, which sh.status() asks for.
Task ReportDistribution(Errand& errand, std::span<const Bson> later_stages);
Task RouteExplain(Errand& errand);
Task ExplainOnShards(Errand& errand, Bson command, Value verbosity);

}  // namespace gemel::sim::sharding
