// A change stream over a cluster: one on each shard, merged in the order of time.
//
// Every message between servers carries its sender's time, and the receiver's never stays behind
// that (see calls.h). So a change that follows from another has a later time, on whichever shard.
// The router may hand out an event once every other shard has reported up to its time. A quiet
// shard is made to write an empty entry, so that it can.
//
// A resume token is a shard's token and then the shard's name, which breaks ties. What a migration
// writes and deletes is marked in the oplog, and no stream shows it.
//
// The client's own stages run on the shards, unless it asks for `updateLookup`. A document may have
// left the shard that logged its update, so the router looks it up, and runs the stages after that.
//
// Shortcut: while there is nothing to hand out, the router asks the shards again and again.
#pragma once

#include <deque>

#include "cluster_sim/sharding/router/errand.h"
#include "document_layer/aggregate/pipeline.h"

namespace gemel::sim::sharding {

class MergedStream {
 public:
  explicit MergedStream(const Errand& errand);
  MergedStream(const MergedStream&) = delete;
  ~MergedStream();

  Task Open();
  /// Adds the fields of `cursor` to the reply. It waits up to `patience` for a first event.
  Task Reply(Request& request, std::string_view batch_name, std::optional<std::int64_t> size,
             Duration patience);

  std::int64_t id() const { return has_ended_ ? 0 : id_; }

 private:
  struct Source {
    RemoteCursor cursor;
    std::deque<Bson> events;
    /// The token up to which it has reported.
    std::string reported;
  };

  Task OpenOnNewShards();
  Bson OptionsFor(const std::string& shard) const;
  void Take(Source& source, const Bson& reply);
  Task AskThoseThatRanDry();
  /// That with the earliest event, or null.
  Source* Earliest();
  std::string ReportedByAll() const;

  bool looks_up() const;
  void KeepLaterStages();
  Task LookUpAgain(const std::string& origin, Bson& event) const;
  /// Leaves it empty if the stages drop it.
  Task ApplyLaterStages(Bson& event);
  /// Adds those up to the token `safe`, for as long as they fit.
  Task FillBatch(std::string safe, std::optional<std::int64_t> size, std::vector<Bson>& batch);

  Courier courier_;
  Bson command_;
  /// Those of the $changeStream stage.
  Bson options_;
  document::Context context_;
  /// Nothing if the shards run them.
  std::optional<document::Pipeline> later_stages_;
  std::int64_t id_;
  std::shared_ptr<std::vector<RemoteCursor>> abandoned_;
  std::string full_name_;
  std::map<std::string, Source> sources_;
  /// The token up to which the client has everything. Empty until there is one.
  std::string position_;
  bool has_ended_ = false;
  bool is_busy_ = false;
};

}  // namespace gemel::sim::sharding
