#include "cluster_sim/sharding/shard/prepared.h"

#include <algorithm>

#include "cluster_sim/sharding/shard/shard.h"
#include "document_layer/oplog/delta.h"
#include "document_layer/store/transaction.h"

namespace gemel::sim::sharding {
namespace {

using document::OplogEntry;

constexpr std::string_view kPrepared = "config.prepared";
constexpr std::chrono::seconds kPatience{10};

void Redo(State& state, Document operation) {
  const std::string name = StringIn(operation.Get("ns"));
  const std::string kind = StringIn(operation.Get("op"));
  const Document object = operation.Get("o").document();
  if (kind == OplogEntry::kInsert) return Put(state, name, object);
  if (kind == OplogEntry::kDelete) return Erase(state, name, object.Get("_id"));
  // One that is gone has expired meanwhile.
  if (const auto before = ReadById(state, name, operation.Get("o2").document().Get("_id"))) {
    Put(state, name, Bson(document::ApplyLoggedUpdate(before->view(), object)).view());
  }
}

/// The oplog must not take a session back to a number that it has gone past.
std::optional<document::Origin> OriginOf(const Bson& id, State& state) {
  const document::Origin origin{document::ParseSessionId(DocumentIn(id.Get("lsid"))),
                                NumberIn(id.Get("txnNumber"))};
  const auto session = state.sessions.Use(origin.session, state.clock.Now());
  return session->number() <= origin.transaction_number ? std::optional(origin) : std::nullopt;
}

/// After an election the session knows nothing of its transaction, and would let the number be used
/// for a retryable write. See router/key_change.h for how that could come about.
void RecordCommit(const document::Origin& origin, State& state) {
  const Time now = state.clock.Now();
  if (state.sessions.Use(origin.session, now)->is_busy) return;
  state.sessions.End(origin.session);
  const auto session = state.sessions.Use(origin.session, now);
  session->BeginTransaction(origin.transaction_number, nullptr, now);
  session->NoteCommitted();
}

}  // namespace

void PreparedTransactions::Prepare(const Bson& id, document::LogicalSession& session) {
  const std::shared_ptr<document::Transaction> transaction = session.Release();
  std::vector<Document> operations;
  for (const auto& operation : transaction->operations()) {
    if (operations.emplace_back(operation.entry).Get("op").IsIdenticalTo(OplogEntry::kCommand)) {
      Fail(Code::kOperationNotSupportedInTransaction,
           "a transaction that writes to several shards cannot make a collection or an index");
    }
  }
  for (const auto& use : transaction->uses()) {
    if (use.is_written && use.collection->dropped) document::FailAsWriteConflict();
  }
  Put(state_, kPrepared, Doc({{"_id", id}, {"operations", ArrayOf(operations)}}).view());

  const Time now = state_.clock.Now();
  const Guard& guard = guards_[std::string(id.view().bytes())] = {document::NewUuid(state_.random),
                                                                  transaction, now};
  // It never grows too old, as other transactions do.
  const Time never = now + std::chrono::years(1);
  state_.sessions.Use(guard.session, never)->BeginTransaction(0, transaction, never);
}

void PreparedTransactions::Finish(const Bson& id, bool commits) {
  if (const auto guard = guards_.extract(std::string(id.view().bytes()))) {
    state_.sessions.End(guard.mapped().session);
  }
  const std::optional<Bson> prepared = ReadById(state_, kPrepared, id);
  if (!prepared) return;
  if (!commits) return Erase(state_, kPrepared, id);
  state_.oplog.MarkAsMigration(false);  // These are a client's writes.
  const std::optional<document::Origin> origin = OriginOf(id, state_);
  Atomically(
      state_,
      [&] {
        for (const Value operation : prepared->Get("operations").elements()) {
          Redo(state_, operation.document());
        }
        Erase(state_, kPrepared, id);
      },
      origin);
  if (origin) RecordCommit(*origin, state_);
}

std::vector<Bson> PreparedTransactions::Ids() {
  const OutsideTransaction latest(state_.store);
  std::vector<Bson> ids;
  for (const Bson& prepared : ReadAll(state_, kPrepared)) {
    ids.emplace_back(prepared.Get("_id").document());
  }
  return ids;
}

bool PreparedTransactions::HasAnyOf(const std::vector<Bson>& ids) {
  return std::ranges::any_of(
      ids, [this](const Bson& id) { return ReadById(state_, kPrepared, id).has_value(); });
}

const PreparedTransactions::Guard* PreparedTransactions::GuardOf(const Bson& id) const {
  const auto guard = guards_.find(id.view().bytes());
  return guard == guards_.end() || guard->second.transaction.expired() ? nullptr : &guard->second;
}

bool PreparedTransactions::IsAnyUnguarded() {
  return std::ranges::any_of(Ids(), [this](const Bson& id) { return GuardOf(id) == nullptr; });
}

std::vector<Bson> PreparedTransactions::Overdue() {
  std::vector<Bson> ids = Ids();
  std::erase_if(ids, [this](const Bson& id) {
    const Guard* guard = GuardOf(id);
    return guard != nullptr && state_.clock.Now() - guard->since < kPatience;
  });
  return ids;
}

/// {prepareTransaction: id}, as the last command of the transaction.
Task PrepareTransaction(Shard& shard, Request& request) {
  if (!request.options.is_in_transaction) Fail(Code::kCommandFailed, "there is no transaction");
  shard.prepared().Prepare(Bson(DocumentIn(request.command.value)), *request.session);
  co_await shard.AwaitMajority();
}

/// {_shardsvrFinishTransaction: id, commit}
Task FinishTransaction(Shard& shard, Request& request) {
  shard.prepared().Finish(Bson(DocumentIn(request.command.value)),
                          request.arguments.TakeBool("commit"));
  co_await shard.AwaitMajority();
}

/// Proposes to abort each that is overdue. The answer is the decision, which may have been to
/// commit.
Task ResolveTransactions(Shard& shard, Request& /*request*/) {
  const std::vector<Bson> overdue = shard.prepared().Overdue();
  for (const Bson& id : overdue) {
    const Bson proposal = Doc({{"_configsvrDecide", id}, {"commit", false}});
    const Bson decision = co_await shard.caller().Ask(kConfigSet, "admin", proposal);
    const bool commits = ExpectOk(decision).Get("commit").IsTrue();
    shard.prepared().Finish(id, commits);
    shard.process().Note("doubt resolved", "a prepared transaction {}",
                         commits ? "commits" : "aborts");
  }
}

}  // namespace gemel::sim::sharding
