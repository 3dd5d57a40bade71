// A transaction at the router. Each shard that it touches runs an ordinary transaction of its own,
// and the problem is to make them all commit or none.
//
// If only one has written, that one's commit is the transaction's. Otherwise it takes two phases:
//
//   1. Each shard that wrote prepares: it promises that it can commit (shard/prepared.h).
//   2. If all have, the config server stores the decision to commit (config/decisions.cc). That
//      write is the moment of commit. Then each shard is told.
//
// The router keeps nothing that matters. If it crashes, the shards ask the config server, and so
// does the next router when the client sends its commit again. In MongoDB the first shard of the
// transaction both runs the phases and stores the decision.
//
// With the read concern `snapshot`, all shards must be read as of one moment. MongoDB names that
// moment by a clock that they share. Here the router holds back writes and commits for one round
// trip, while it opens the transaction on every shard. That works because there is one router.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "cluster_sim/sharding/calls.h"
#include "cluster_sim/sharding/local.h"

namespace gemel::sim::sharding {

class Courier;
class Errand;

/// What the router knows of a session's highest txnNumber.
struct RouterSession {
  enum class Phase { kRetryableWrite, kOpen, kCommitting, kCommitted, kAborted };

  /// {lsid, txnNumber}
  Bson id;
  std::int64_t number = -1;
  Phase phase = Phase::kAborted;
  /// Whether a request with this number may have come before.
  bool is_repeated = false;
  /// Whether the transaction began as a retryable write: see key_change.h.
  bool was_retryable = false;
  Time last_used;

  /// The calls of a retryable write that may still be under way.
  std::vector<Call> writes;
  void NoteWrite(const Call& call);

  Bson read_concern;
  /// The shards that have had a statement, and whether any was a write.
  std::map<std::string, bool> participants;
  /// The shard that a document has moved to, if any. It is the last to be told of the commit, so
  /// that a change stream shows the insert after the delete.
  std::string recipient;
};

class RouterSessions {
 public:
  RouterSessions(Caller& caller, bool has_predecessor)
      : caller_(caller), has_predecessor_(has_predecessor) {}

  /// Null if the request has no txnNumber. Fails as a single server would.
  std::shared_ptr<RouterSession> Join(Request& request);

  /// Each does nothing unless a transaction is open.
  std::vector<Call> Abort(RouterSession& session);
  void Abort(std::string_view session_id);
  void AbortAll();
  void Expire(Time now);

  /// Outside a transaction a snapshot is a time on one shard's clock, so this fails if the session
  /// has been reading another shard.
  void KeepSnapshotOn(const Bson& lsid, const std::string& shard, Time now);
  void ForgetSnapshotOf(const Bson& lsid) { snapshots_.erase(std::string(lsid.view().bytes())); }

  // These two kinds of work keep out of each other's way.
  int snapshots_opening = 0;
  int commits_under_way = 0;
  document::Signal gate_moved;

 private:
  Caller& caller_;
  bool has_predecessor_;
  std::map<std::string, std::shared_ptr<RouterSession>, std::less<>> sessions_;
  /// The shard and when it was last read, by the bytes of an lsid.
  std::map<std::string, std::pair<std::string, Time>> snapshots_;
};

/// Comes before a request's own work.
Task PassGate(Errand& errand);

/// `command` is a commitTransaction. The reply stays empty if there is nothing to say but "ok".
Task Commit(const Courier& courier, Bson command, Bson& reply);

Task RouteCommit(Errand& errand);
Task RouteAbort(Errand& errand);

}  // namespace gemel::sim::sharding
