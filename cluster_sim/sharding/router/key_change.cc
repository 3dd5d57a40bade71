#include "cluster_sim/sharding/router/key_change.h"

#include "cluster_sim/sharding/shard/shard.h"
#include "document_layer/commands/statement.h"

namespace gemel::sim::sharding {
namespace {

bool HasFailed(const Bson& reply) { return !IsOk(reply) || !reply.Get("writeErrors").missing(); }

bool NeedsTransaction(const Bson& reply) {
  const Document first_error = DocumentIn(DocumentIn(reply.Get("writeErrors")).First().value);
  return CodeOf(IsOk(reply) ? Bson(first_error) : reply) == kWouldChangeOwningShard;
}

/// Inserts the document that has left its shard, if the reply has one, and takes it out of that.
Task Resettle(const Errand& errand, Bson& reply, Bson& insertion) {
  const Bson emigrant(DocumentIn(reply.Get(kEmigrant)));
  if (emigrant.empty()) co_return;
  reply = reply.With({{kEmigrant, {}}});
  if (const ShardedCollection* collection = errand.sharded()) {
    const std::string key = *collection->key.KeyOf(emigrant.view());
    const Target home = errand.TargetOn(collection->ChunkWith(key).shard, errand.name());
    const Bson insert =
        Doc({{"insert", CollectionOf(errand.name())},
             {"documents", ArrayOf({emigrant})},
             {"bypassDocumentValidation", errand.body().Get("bypassDocumentValidation")},
             {document::kBlankTimestampsOption, true}});
    errand.session()->recipient = home.shard;
    insertion = co_await errand.Send(home, insert, Purpose::kWrite);
  }
  if (insertion.empty() || CodeOf(insertion) == Code::kStaleConfig) {
    int tries = 0;
    co_await errand.RecoverFromStaleMap(tries);  // In a transaction, this fails.
  }
  ExpectOk(insertion);
  if (!HasFailed(insertion)) errand.router().process().Count("document moved");
}

Task RunAsTransaction(const Errand& retryable, const WriteSender& send, Bson& reply) {
  Errand errand = retryable;
  if (errand.session()->phase != RouterSession::Phase::kRetryableWrite) {
    Fail(Code::kIncompleteTransactionHistory,
         "another attempt at this write is moving its document");
  }
  errand.BeginTransaction();
  AbortUnlessDone transaction(errand);
  co_await send(errand, reply);
  if (HasFailed(reply)) co_return;

  Bson insertion;
  co_await Resettle(errand, reply, insertion);
  if (!insertion.empty() && HasFailed(insertion)) {
    if (errand.command().name != "update") ExpectDone(insertion);
    reply = insertion.With({{"nModified", 0}});
    co_return;
  }
  const Courier to_admin = errand.To("admin");
  const Bson commit = Doc("commitTransaction", 1);
  Bson committed;
  co_await Commit(to_admin, commit, committed);
  transaction.is_done = true;
  // The time to tell the client is that of the commit, which the router's own has reached.
  reply = reply.With(
      {{"operationTime", {}}, {"writeConcernError", committed.Get("writeConcernError")}});
}

}  // namespace

Task WriteAndReply(Errand& errand, WriteSender send) {
  Bson reply;
  co_await send(errand, reply);
  if (errand.is_in_transaction()) {
    Bson insertion;
    co_await Resettle(errand, reply, insertion);
    if (!insertion.empty()) ExpectDone(insertion);
  } else if (errand.session() != nullptr && NeedsTransaction(reply)) {
    co_await RunAsTransaction(errand, send, reply);
  }
  errand.ReplyWith(reply);
}

}  // namespace gemel::sim::sharding
