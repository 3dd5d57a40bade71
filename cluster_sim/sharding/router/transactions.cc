#include "cluster_sim/sharding/router/transactions.h"

#include <algorithm>

#include "cluster_sim/sharding/router/errand.h"

namespace gemel::sim::sharding {
namespace {

using Phase = RouterSession::Phase;

/// A decision to abort is not kept for ever, so one to commit must not be proposed much later.
constexpr std::chrono::seconds kLongestPreparation{60};

[[noreturn]] void FailAsAborted(const RouterSession& session) {
  Fail(Code::kNoSuchTransaction, "transaction {} was aborted, or never began", session.number);
}

Bson InTransaction(const RouterSession& session, const Bson& command) {
  return command.With(
      {{"lsid", session.id.Get("lsid")}, {"txnNumber", session.number}, {"autocommit", false}});
}

Call AbortOn(Caller& caller, const RouterSession& session, const std::string& shard) {
  return caller.Ask(shard, "admin", InTransaction(session, Doc("abortTransaction", 1)));
}

/// Counts one piece of work at the gate, for as long as it lives.
class AtGate {
 public:
  AtGate(RouterSessions& sessions, int& count) : sessions_(sessions), count_(++count) {}
  AtGate(const AtGate&) = delete;
  ~AtGate() {
    --count_;
    sessions_.gate_moved.Notify();
  }

 private:
  RouterSessions& sessions_;
  int& count_;
};

Task AwaitNone(Router& router, const int& count) {
  while (count > 0) {
    router.state().budget.Sleep({.signal = &router.sessions().gate_moved});
    co_await document::YieldIfSpent(router.state().budget);
  }
}

Task OpenSnapshot(Errand& errand) {
  Router& router = errand.router();
  const AtGate opening(router.sessions(), router.sessions().snapshots_opening);
  co_await AwaitNone(router, router.sessions().commits_under_way);
  co_await router.FetchMap();
  std::vector<Call> calls;
  for (const std::string& shard : router.map()->ShardNames()) {
    calls.push_back(errand.Send(errand.TargetOn(shard, errand.database()),
                                Doc("_shardsvrJoinTransaction", 1), Purpose::kRead));
  }
  // Where this fails, so does any later statement.
  co_await AwaitAll(calls);
}

/// Proposes an outcome, and carries out the one that is decided.
Task DecideAndFinish(Router& router, RouterSession& session, bool proposal,
                     std::vector<std::string> writers, bool& commits) {
  const Bson decide = Doc(
      {{"_configsvrDecide", session.id}, {"commit", proposal}, {"participants", ArrayOf(writers)}});
  const Bson decision = co_await router.caller().Ask(kConfigSet, "admin", decide);
  commits = ExpectOk(decision).Get("commit").IsTrue();
  if (commits) writers = StringsIn(decision.Get("participants"));

  std::ranges::stable_partition(writers, [&](const auto& one) { return one != session.recipient; });
  const Bson finish = Doc({{"_shardsvrFinishTransaction", session.id}, {"commit", commits}});
  std::vector<Call> calls;
  for (const std::string& shard : writers) {
    if (!commits) AbortOn(router.caller(), session, shard);
    if (shard == session.recipient) co_await AwaitAll(calls);
    calls.push_back(router.caller().Ask(shard, "admin", finish));
  }
  co_await AwaitAll(calls);
  // Once it has been told of a commit, the client must find the writes on every shard.
  for (const Call& call : calls) {
    if (commits && !IsOk(call.reply())) {
      Fail(Code::kHostUnreachable, "a shard has yet to learn that the transaction has committed");
    }
  }
}

Task CommitInTwoPhases(Router& router, RouterSession& session, std::vector<std::string> writers) {
  const Duration began = router.process().Elapsed();
  const Bson prepare = InTransaction(session, Doc("prepareTransaction", session.id));
  std::vector<Call> votes;
  votes.reserve(writers.size());
  for (const std::string& shard : writers) {
    votes.push_back(router.caller().Ask(shard, "admin", prepare));
  }
  co_await AwaitAll(votes);
  const bool may_commit = std::ranges::all_of(votes, IsOk, &Call::reply) && !session.is_repeated &&
                          router.process().Elapsed() - began < kLongestPreparation;
  bool commits = false;
  co_await DecideAndFinish(router, session, may_commit, writers, commits);
  router.process().Note(commits ? "two-phase commit" : "two-phase abort", "on {} shards",
                        writers.size());
  if (commits) co_return;
  session.phase = Phase::kAborted;
  for (const Call& vote : votes) {
    const Code code = CodeOf(vote.reply());
    // Running the transaction again would not help with these.
    if (code == Code::kOperationNotSupportedInTransaction || code == Code::kBSONObjectTooLarge ||
        code == Code::kBadValue || code == Code::kCommandNotFound) {
      throw ErrorIn(vote.reply());
    }
  }
  FailAsAborted(session);
}

/// For a transaction that this router never saw. Whatever has not committed yet is aborted.
Task RecoverOutcome(Router& router, RouterSession& session) {
  co_await router.FetchMap();
  const std::vector<std::string> shards = router.map()->ShardNames();
  bool commits = false;
  co_await DecideAndFinish(router, session, /*proposal=*/false, shards, commits);
  router.process().Note("commit recovered", "transaction {}", session.number);
  if (commits) co_return;

  // It may have committed on one shard, in one phase. An abort is refused there.
  std::optional<Error> doubt;
  for (const std::string& shard : shards) {
    const Bson reply = co_await AbortOn(router.caller(), session, shard);
    if (CodeOf(reply) == Code::kTransactionCommitted) {
      session.participants[shard] = true;
      co_return;
    }
    if (!IsOk(reply) && CodeOf(reply) != Code::kNoSuchTransaction) doubt = ErrorIn(reply);
  }
  if (doubt) throw Error(*doubt);
  FailAsAborted(session);
}

/// The phases have waited for majorities, and the client may have asked for more.
Task AwaitWriteConcern(const Courier& courier, std::vector<std::string> writers, Bson& reply) {
  const Value copies = courier.write_concern().Get("w");
  if (copies.missing() || Equal(copies, "majority") || Equal(copies, 1)) co_return;
  const Bson wait = Doc({{"_shardsvrAwaitCopies", 1}, {"writeConcern", courier.write_concern()}});
  for (const std::string& shard : writers) {
    const Bson waited = co_await courier.router().caller().Ask(shard, "admin", wait);
    const Bson failure = Doc({{"code", waited.Get("code")}, {"errmsg", waited.Get("errmsg")}});
    const Value unmet = IsOk(waited) ? waited.Get("writeConcernError") : Value(failure);
    if (unmet.missing()) continue;
    reply = Doc({{"writeConcernError", unmet}, {"ok", 1.0}});
    break;
  }
}

}  // namespace

void RouterSession::NoteWrite(const Call& call) {
  std::erase_if(writes, std::mem_fn(&Call::is_over));
  writes.push_back(call);
}

std::shared_ptr<RouterSession> RouterSessions::Join(Request& request) {
  const document::RequestOptions& options = request.options;
  if (!options.transaction_number) return nullptr;
  const std::int64_t number = *options.transaction_number;
  request.state.sessions.Use(options.session_id, request.now);  // It refuses one too many.
  std::shared_ptr<RouterSession>& session = sessions_[std::string(options.session_id)];
  const bool is_stranger = session == nullptr;
  if (!is_stranger && number < session->number) {
    Fail(Code::kTransactionTooOld, "the session has moved on to txnNumber {}", session->number);
  }
  const bool is_new = is_stranger || number > session->number;
  if (is_new) {
    if (!is_stranger) Abort(*session);
    session = std::make_shared<RouterSession>();
    session->id = Doc({{"lsid", request.arguments.Take("lsid")}, {"txnNumber", number}});
    session->number = number;
    if (!options.is_in_transaction) {
      session->phase = Phase::kRetryableWrite;
    } else if (options.starts_transaction) {
      session->phase = Phase::kOpen;
      session->read_concern = Bson(request.arguments.TakeDocument("readConcern"));
    } else if (is_stranger && has_predecessor_ &&
               request.role == document::Role::kEndsTransaction) {
      session->phase = Phase::kCommitting;
    }
  }
  session->last_used = request.now;

  if (!options.is_in_transaction) {
    if (session->phase != Phase::kRetryableWrite) {
      Fail(Code::kIncompleteTransactionHistory, "txnNumber {} belongs to a transaction", number);
    }
    session->is_repeated = !is_new || (is_stranger && has_predecessor_);
  } else if (options.starts_transaction && !is_new) {
    Fail(Code::kConflictingOperationInProgress, "txnNumber {} has already been used", number);
  } else if (session->phase == Phase::kAborted || session->phase == Phase::kRetryableWrite) {
    FailAsAborted(*session);
  } else if (session->phase != Phase::kOpen && request.command.name != "commitTransaction") {
    Fail(Code::kTransactionCommitted, "transaction {} has been told to commit", number);
  }
  return session;
}

std::vector<Call> RouterSessions::Abort(RouterSession& session) {
  std::vector<Call> calls;
  if (session.phase != Phase::kOpen) return calls;
  session.phase = Phase::kAborted;
  for (const auto& [shard, has_written] : session.participants) {
    calls.push_back(AbortOn(caller_, session, shard));
  }
  return calls;
}

void RouterSessions::Abort(std::string_view session_id) {
  if (const auto found = sessions_.find(session_id); found != sessions_.end())
    Abort(*found->second);
}

void RouterSessions::AbortAll() {
  for (const auto& [id, session] : sessions_) Abort(*session);
}

void RouterSessions::Expire(Time now) {
  std::erase_if(sessions_, [now](const auto& entry) {
    return now - entry.second->last_used > document::Sessions::kIdleLimit;
  });
  std::erase_if(snapshots_, [now](const auto& entry) {
    return now - entry.second.second > document::Sessions::kIdleLimit;
  });
}

void RouterSessions::KeepSnapshotOn(const Bson& lsid, const std::string& shard, Time now) {
  auto& [read, when] =
      snapshots_.try_emplace(std::string(lsid.view().bytes()), shard, now).first->second;
  if (read != shard) Unsupported("a snapshot of several shards outside a transaction");
  when = now;
}

Task PassGate(Errand& errand) {
  const RouterSession* session = errand.session();
  const Request& request = errand.request();
  if (request.options.starts_transaction &&
      session->read_concern.Get("level").IsIdenticalTo("snapshot")) {
    co_await OpenSnapshot(errand);
  } else if (!request.options.is_in_transaction && request.role == document::Role::kWrites) {
    co_await AwaitNone(errand.router(), errand.router().sessions().snapshots_opening);
  }
}

Task Commit(const Courier& courier, Bson command, Bson& reply) {
  Router& router = courier.router();
  RouterSession& session = *courier.session();
  co_await AwaitNone(router, router.sessions().snapshots_opening);
  const AtGate committing(router.sessions(), router.sessions().commits_under_way);
  if (session.phase == Phase::kAborted) FailAsAborted(session);
  session.is_repeated = session.phase != Phase::kOpen;
  if (session.phase == Phase::kOpen) session.phase = Phase::kCommitting;
  if (session.participants.empty() && session.is_repeated && session.phase != Phase::kCommitted) {
    co_await RecoverOutcome(router, session);
  }

  std::vector<std::string> writers;
  for (const auto& [shard, has_written] : session.participants) {
    if (has_written) writers.push_back(shard);
  }
  if (writers.empty() && !session.participants.empty()) {
    writers.push_back(session.participants.begin()->first);
  }
  // The rest have read a snapshot, and have nothing to keep.
  for (const auto& [shard, has_written] : session.participants) {
    if (std::ranges::count(writers, shard) == 0) AbortOn(router.caller(), session, shard);
  }
  if (writers.size() == 1 || !router.mechanisms().commits_in_two_phases) {
    for (const std::string& shard : writers) {
      const Target target{shard};
      reply = co_await courier.Send(target, command, Purpose::kAsAsked);
      ExpectOk(reply);
    }
  } else if (writers.size() > 1) {
    if (session.phase != Phase::kCommitted) co_await CommitInTwoPhases(router, session, writers);
    session.phase = Phase::kCommitted;
    co_await AwaitWriteConcern(courier, writers, reply);
  }
  session.phase = Phase::kCommitted;
}

Task RouteCommit(Errand& errand) {
  errand.RequireTransaction();
  Bson reply;
  co_await Commit(errand, errand.body(), reply);
  if (!reply.empty()) errand.ReplyWith(reply);
}

Task RouteAbort(Errand& errand) {
  std::vector<Call> calls = errand.router().sessions().Abort(errand.RequireTransaction());
  co_await AwaitAll(calls);
  for (const Call& call : calls) ExpectOk(call.reply());
}

}  // namespace gemel::sim::sharding
