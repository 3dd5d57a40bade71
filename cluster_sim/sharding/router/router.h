// The router (mongos): the one server that clients see. It keeps no data, only a copy of the map.
//
// It is the ordinary document database on an empty disk, with a role that sends most commands on.
// So the wire protocol, logins, fail points and cursors are those of a single server, and when it
// merges what the shards return it does so with the same stages.
//
//   errand.h          one client's request, on its way to the shards
//   commands.cc       what becomes of each command
//   shard_rows.h      a stage that pulls rows from the shards
//   reads.cc          find, count and distinct
//   split_pipeline.h  which stages run on the shards, and which at the router
//   aggregate.cc      pipelines, and map_reduce.cc; scratch.h writes their results
//   writes.cc         dealing out a batch
//   statement.h       one update or delete, on several shards
//   key_change.h      an update that moves its document to another shard
//   change_stream.h   every shard's changes, in one order
//   transactions.h    two-phase commit
//   definitions.cc    indexes and drops
//   reports.cc        explain and statistics
#pragma once

#include <map>
#include <memory>

#include "cluster_sim/sharding/calls.h"
#include "cluster_sim/sharding/local.h"
#include "cluster_sim/sharding/mechanisms.h"
#include "cluster_sim/sharding/metadata.h"
#include "cluster_sim/sharding/router/transactions.h"
#include "document_layer/commands/cluster_role.h"

namespace gemel::sim::sharding {

class MergedStream;

struct Target {
  std::string shard;
  /// What the shard checks: see shard/shard.h. Empty for a command that needs no check.
  Bson routing;
  /// For a cursor that is not on the primary.
  std::optional<NodeId> secondary;

  /// Where the cursor is that a call to here has opened.
  Target OfCursorFrom(const Call& call) const {
    return call.secondary() ? Target{shard, routing, call.secondary()} : Target{shard};
  }
};

/// A cursor on a shard.
struct RemoteCursor {
  Target place;
  std::string database;
  std::string collection;
  std::int64_t id = 0;
  Time last_used;
  bool times_out = true;
  /// For a change stream, in place of all but the times: it has a cursor on every shard.
  std::shared_ptr<MergedStream> stream;
};

class Router final : public document::ClusterRole {
 public:
  /// `has_predecessor` says that clients may have sent requests to an earlier router.
  Router(Process& process, State& state, const Directory& directory, const Mechanisms& mechanisms,
         bool has_predecessor);
  ~Router() override { state_.cluster_role = nullptr; }

  // In commands.cc.
  const Command* FindOwnCommand(std::string_view name) const override;
  Task Run(Request& request, const Command& command) override;
  bool passes_concerns_on() const override { return true; }

  Process& process() { return process_; }
  State& state() { return state_; }
  Caller& caller() { return caller_; }
  const Mechanisms& mechanisms() const { return mechanisms_; }
  RouterSessions& sessions() { return sessions_; }

  /// A time that is later for each request, even than those of an earlier router.
  Duration NextAttempt();

  /// Version 0 until it has been fetched.
  const std::shared_ptr<const Metadata>& map() const { return map_; }
  Task FetchMap();
  /// Drops the map and all that it knows of clients, after the data has been replaced.
  void Forget();

  /// The cursors whose batches go to the client as they come, by their ids.
  std::map<std::int64_t, RemoteCursor>& passed_cursors() { return passed_cursors_; }
  /// Where a plan that is destroyed early leaves its cursors. It may outlive the router.
  const std::shared_ptr<std::vector<RemoteCursor>>& abandoned_cursors() const { return abandoned_; }
  void KillAbandonedCursors();

  /// Call it about once a second.
  void Tick();

 private:
  Process& process_;
  State& state_;
  const Mechanisms& mechanisms_;
  Caller caller_;
  RouterSessions sessions_;
  Duration last_attempt_{};
  std::vector<Command> own_commands_;
  std::shared_ptr<const Metadata> map_ = std::make_shared<Metadata>();
  std::map<std::int64_t, RemoteCursor> passed_cursors_;
  std::shared_ptr<std::vector<RemoteCursor>> abandoned_ =
      std::make_shared<std::vector<RemoteCursor>>();
};

/// The rows of the commands that only a router has.
std::vector<Command> RouterCommands();

}  // namespace gemel::sim::sharding
