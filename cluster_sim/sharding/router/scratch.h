// A collection that lasts for one request.
//
// $out, $merge and mapReduce must write where their target is, and their input has been merged
// here. So the router fills a scratch collection beside the target, and has that shard run the last
// stage on it.
#pragma once

#include "cluster_sim/sharding/router/errand.h"

namespace gemel::sim::sharding {

class Scratch {
 public:
  /// An empty shard stands for the router itself.
  Scratch(Errand& errand, Target place, std::string database);
  Scratch(const Scratch&) = delete;
  ~Scratch();

  const std::string& name() const { return name_; }

  /// Stores {_id: a number, row}, since rows need have no _id, or may share one.
  Task Add(Document row);
  /// Runs a command that reads the rows.
  Task Run(Bson command, Bson& reply);

 private:
  Task Flush();

  Errand& errand_;
  Target place_;
  std::string database_;
  std::string name_;
  std::int64_t count_ = 0;
  std::vector<Bson> waiting_;
  std::size_t waiting_bytes_ = 0;
};

/// One Scratch beside each part of a target. A row goes to the part in which it belongs.
class Scratches {
 public:
  /// `target` is a full name, or empty for one on the router itself. Unless `deals`, every row goes
  /// to the primary shard.
  Scratches(Errand& errand, std::string target, bool deals);

  Task Add(Document row);
  /// Runs `command` on each, with its name as the first value. The reply is that of the last.
  Task Run(Bson command, Bson& reply);

 private:
  Errand& errand_;
  std::string target_;
  std::shared_ptr<const Metadata> map_;
  const ShardedCollection* sharded_;
  std::map<std::string, Scratch> by_shard_;
};

}  // namespace gemel::sim::sharding
