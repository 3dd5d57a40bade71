// An update that changes the shard key may give its document a home on another shard. It then
// becomes a delete on one shard and an insert on the other, which must happen both or not at all.
//
// In a transaction the first shard deletes the document, and sends what the update made of it back
// with its reply, for the router to insert. Outside one that shard refuses, and writes nothing. If
// the write is retryable, the router then runs it again as a transaction with the same txnNumber.
//
// So a retry of such a write finds its number taken. It is never applied twice, but as in MongoDB
// it gets the error IncompleteTransactionHistory in place of the first reply.
#pragma once

#include <functional>

#include "cluster_sim/sharding/router/errand.h"

namespace gemel::sim::sharding {

/// Sends a write command to its shards, and gives their combined reply. It may be run twice.
using WriteSender = std::function<Task(Errand&, Bson& reply)>;

/// Runs the write, moves its document if need be, and replies to the client.
Task WriteAndReply(Errand& errand, WriteSender send);

}  // namespace gemel::sim::sharding
