// Where one update or delete goes, and how it is run when that is more than one shard.
//
//   of many documents   to every shard that may have a match, at once
//   of one document     to each of them in turn, until one has a match
//   an upsert           last to the shard where the new document would belong, and only that one
//                       is allowed to insert it
//
// A chunk may move in between. A write of many then remembers which keys it has dealt with, so
// that no document is changed twice or passed over.
#pragma once

#include "cluster_sim/sharding/router/errand.h"
#include "document_layer/commands/statement.h"

namespace gemel::sim::sharding {

/// Where the writes of a command stand in the client's batch, which bulkWrite takes apart.
struct BatchPart {
  std::int32_t first_id = 0;
  bool is_whole = true;
};

/// The numbers by which shards know the statements of a retryable write, and the shards on which an
/// earlier attempt has run them.
///
/// A shard answers a retry from its oplog, but the chunk may have left it since. MongoDB moves that
/// history with the chunk. Here the router asks, and sends the retry to the shard that has it.
///
/// A statement that has run nowhere may still be on its way, and the retry may choose another shard
/// for it, by drawing another _id. So a shard that has been asked refuses all earlier attempts.
class StatementIds {
 public:
  StatementIds(Errand& errand, BatchPart part, std::size_t count)
      : errand_(errand),
        first_(part.first_id),
        count_(count),
        is_alone_(part.is_whole && count == 1) {}

  Target TargetFor(const std::string& shard, std::vector<std::int32_t> positions) const;

  /// Must come before the statements are sent by a new version of the map.
  Task Learn();
  /// Null if it has run nowhere.
  const std::string* ShardOf(std::int32_t position) const;

 private:
  Errand& errand_;
  std::int32_t first_;
  std::size_t count_;
  bool is_alone_;
  Version learnt_at_ = -1;
  std::map<std::int32_t, std::string> shards_;
};

struct Itinerary {
  Itinerary(Errand& errand, const document::Statement& statement);

  /// Null unless a single shard can be given the statement as it was written.
  const std::string* only_shard() const;

  std::vector<std::string> shards;
  /// The filter has $near, which orders its matches.
  bool is_by_distance = false;
  /// For an upsert.
  std::optional<std::string> home;
  /// If not empty, the home is given this filter, which fixes the new document's _id.
  Bson filter_at_home;
};

/// Makes the command for one shard. An empty filter stands for the statement's own.
using CommandMaker = std::function<Bson(const Bson& filter, bool may_insert)>;

/// Adds the reply of each shard that ran the statement, or that failed to.
Task RunOnShards(Errand& errand, const document::Statement& statement, std::int32_t position,
                 StatementIds& ids, CommandMaker make, std::vector<Bson>& replies);

/// Runs an insert, an update or a delete, whether or not its collection is sharded.
Task RunBatch(Errand& errand, BatchPart part);

/// As RecoverFromStaleMap, and makes the database again if it has been dropped.
Task RecoverForWrite(Errand& errand, int& tries);

}  // namespace gemel::sim::sharding
