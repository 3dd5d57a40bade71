// insert, update, delete and findAndModify.
//
// A batch is dealt out to the shards, and their replies are added up as if one server had made
// them. An unordered batch goes to all at once. An ordered one must stop at its first failure, so
// it goes a run at a time, and with a hashed key most runs are one write long.
#include <algorithm>

#include "cluster_sim/sharding/router/key_change.h"
#include "cluster_sim/sharding/router/statement.h"
#include "cluster_sim/sharding/shard/shard.h"

namespace gemel::sim::sharding {
namespace {

using Positions = std::vector<std::int32_t>;

/// The reply to a batch, as it builds up.
class Tally {
 public:
  bool has_errors() const { return !errors_.empty(); }
  bool is_blank() const { return is_blank_; }

  /// `positions` are those in the client's batch of the writes that the shard was sent.
  void Add(const Bson& reply, const Positions& positions) {
    is_blank_ = false;
    affected_ += NumberIn(reply.Get("n"));
    modified_ += NumberIn(reply.Get("nModified"));
    for (const Value id : ElementsIn(reply.Get("retriedStmtIds"))) retried_.insert(id.integer());
    Renumber(reply.Get("upserted"), positions, upserts_);
    Renumber(reply.Get("writeErrors"), positions, errors_);
    if (!reply.Get("writeConcernError").missing()) unmet_concern_ = reply;
    if (const Value left = reply.Get(kEmigrant); !left.missing()) emigrant_ = Bson(left.document());
  }

  void AddError(std::int32_t position, const Error& error) {
    is_blank_ = false;
    errors_.try_emplace(position, Doc({{"index", position},
                                       {"code", static_cast<std::int32_t>(error.code())},
                                       {"errmsg", error.what()}}));
  }

  Bson Finish(bool has_updates) const {
    std::vector<std::int32_t> retried(retried_.begin(), retried_.end());
    return Doc({{"n", Value::Integer(affected_)},
                {"retriedStmtIds", OnlyIf(!retried.empty(), ArrayOf(retried))},
                {"upserted", OnlyIf(!upserts_.empty(), ListOf(upserts_))},
                {"writeErrors", OnlyIf(has_errors(), ListOf(errors_))},
                {"nModified", OnlyIf(has_updates, Value::Integer(modified_))},
                {"writeConcernError", unmet_concern_.Get("writeConcernError")},
                {"errorLabels", unmet_concern_.Get("errorLabels")},
                {kEmigrant, OnlyIf(!emigrant_.empty(), emigrant_)},
                {"ok", 1.0}});
  }

 private:
  using Entries = std::map<std::int32_t, Bson>;

  static void Renumber(Value listed, const Positions& positions, Entries& entries) {
    for (const Value entry : ElementsIn(listed)) {
      const std::int32_t position = positions.at(NumberIn(entry.document().Get("index")));
      entries.try_emplace(position, Bson(entry.document()).With({{"index", position}}));
    }
  }

  static Bson ListOf(const Entries& entries) {
    std::vector<Bson> list;
    for (const auto& [position, entry] : entries) list.push_back(entry);
    return ArrayOf(list);
  }

  bool is_blank_ = true;
  std::int64_t affected_ = 0;
  std::int64_t modified_ = 0;
  std::set<std::int64_t> retried_;
  Entries upserts_;
  Entries errors_;
  Bson unmet_concern_;
  Bson emigrant_;
};

class Batch {
 public:
  Batch(Errand& errand, std::string_view list_name, BatchPart part);

  Task Run(Bson& reply);

 private:
  using Shares = std::map<std::string, Positions>;

  /// Nothing for a write that needs more than one shard.
  std::optional<std::string> ShardFor(std::int32_t position);
  Shares Deal();
  Task SendShares(Shares shares, bool& is_stale);
  Task Scatter(std::int32_t position);
  void Take(const Bson& reply, const Positions& positions);
  bool must_stop() const {
    return tally_.has_errors() && (is_ordered_ || errand_.is_in_transaction());
  }

  Errand& errand_;
  std::string_view list_name_;
  /// The command without its writes.
  Bson frame_;
  bool is_ordered_;
  std::vector<document::Statement> statements_;  // Empty for an insert.
  std::vector<Bson> writes_;
  std::set<std::int32_t> pending_;
  std::optional<StatementIds> ids_;
  Tally tally_;
};

Batch::Batch(Errand& errand, std::string_view list_name, BatchPart part)
    : errand_(errand),
      list_name_(list_name),
      frame_(errand.body().With({{list_name, {}}})),
      is_ordered_(errand.request().arguments.TakeBool("ordered", true)) {
  Request& request = errand.request();
  const bool inserts = list_name == "documents";
  if (!inserts) statements_ = TakeStatementsOf(request);
  for (const Document write :
       inserts ? TakeBatch(request, list_name) : request.TakeDocuments(list_name)) {
    pending_.insert(pending_.end(), static_cast<std::int32_t>(writes_.size()));
    writes_.emplace_back(write);
  }
  ids_.emplace(errand, part, writes_.size());
}

Task Batch::Run(Bson& reply) {
  for (int tries = 0; !pending_.empty() && !must_stop();) {
    co_await ids_->Learn();
    const Shares shares = Deal();
    bool is_stale = false;
    if (!shares.empty()) {
      co_await SendShares(shares, is_stale);
    } else if (!pending_.empty() && !must_stop()) {
      co_await Scatter(pending_.extract(pending_.begin()).value());
    }
    if (is_stale) {
      co_await RecoverForWrite(errand_, tries);
    } else {
      tries = 0;
    }
  }
  reply = tally_.Finish(list_name_ == "updates");
}

std::optional<std::string> Batch::ShardFor(std::int32_t position) {
  if (const std::string* shard = ids_->ShardOf(position)) return *shard;
  if (errand_.sharded() == nullptr) return errand_.PrimaryOf(errand_.name()).shard;
  if (statements_.empty()) return errand_.PlaceNew(*errand_.sharded(), writes_[position]);
  const Itinerary itinerary(errand_, statements_[position]);
  return itinerary.only_shard() ? std::optional(*itinerary.only_shard()) : std::nullopt;
}

/// Takes the writes that can go now, up to the first that needs several shards.
Batch::Shares Batch::Deal() {
  Shares shares;
  for (auto next = pending_.begin(); next != pending_.end() && !must_stop();
       next = pending_.erase(next)) {
    try {
      const std::optional<std::string> shard = ShardFor(*next);
      if (!shard || (is_ordered_ && !shares.empty() && !shares.contains(*shard))) break;
      shares[*shard].push_back(*next);
    } catch (const Error& error) {
      if (!shares.empty() && is_ordered_) break;  // Those before it come first.
      tally_.AddError(*next, error);
    }
  }
  return shares;
}

Task Batch::SendShares(Shares shares, bool& is_stale) {
  std::vector<Call> calls;
  for (const auto& [shard, positions] : shares) {
    std::vector<Bson> share;
    share.reserve(positions.size());
    for (const std::int32_t position : positions) share.push_back(writes_[position]);
    calls.push_back(errand_.Send(ids_->TargetFor(shard, positions),
                                 frame_.With({{list_name_, ArrayOf(share)}}), Purpose::kWrite));
  }
  co_await AwaitAll(calls);
  auto call = calls.begin();
  for (const auto& [shard, positions] : shares) {
    const Bson& reply = (call++)->reply();
    if (CodeOf(reply) == Code::kStaleConfig) {
      is_stale = true;
      pending_.insert(positions.begin(), positions.end());
    } else {
      Take(reply, positions);
    }
  }
}

Task Batch::Scatter(std::int32_t position) {
  const CommandMaker make = [&](const Bson& filter, bool may_insert) {
    Bson write = writes_[position];
    if (!filter.empty()) write = write.With({{"q", filter}});
    if (!may_insert) write = write.With({{"upsert", {}}});
    return frame_.With({{list_name_, ArrayOf({write})}});
  };
  std::vector<Bson> replies;
  co_await RunOnShards(errand_, statements_[position], position, *ids_, make, replies);
  for (const Bson& reply : replies) Take(reply, Positions(1, position));
}

/// A failure of a whole command is the client's too, if it can try again or nothing has been done.
void Batch::Take(const Bson& reply, const Positions& positions) {
  if (IsOk(reply)) return tally_.Add(reply, positions);
  if (errand_.session() != nullptr || tally_.is_blank()) throw ErrorIn(reply);
  for (const std::int32_t position : positions) {
    tally_.AddError(position, ErrorIn(reply));
    if (is_ordered_) break;
  }
}

/// The map is not for clients to write, but its settings are.
void CheckWritable(const Errand& errand) {
  if (errand.database() == "config" && errand.name() != "config.settings") {
    Unsupported(fmt::format("writing to {}", errand.name()));
  }
}

Task SendBatch(BatchPart part, Errand& errand, Bson& reply) {
  const std::string_view verb = errand.request().command.name;
  Batch batch(errand,
              verb == "insert"   ? "documents"
              : verb == "update" ? "updates"
                                 : "deletes",
              part);
  co_await batch.Run(reply);
}

Task SendFindAndModify(Errand& errand, Bson& reply) {
  const document::Statement statement = TakeStatementsOf(errand.request()).front();
  const CommandMaker make = [&](const Bson& filter, bool may_insert) {
    const Bson command = filter.empty() ? errand.body() : errand.body().With({{"query", filter}});
    return may_insert ? command : command.With({{"upsert", {}}});
  };
  StatementIds ids(errand, {}, 1);
  std::vector<Bson> replies;
  co_await RunOnShards(errand, statement, 0, ids, make, replies);
  reply = replies.back();
}

}  // namespace

Task RunBatch(Errand& errand, BatchPart part) {
  return WriteAndReply(errand, std::bind_front(SendBatch, part));
}

Task RouteWrites(Errand& errand) {
  CheckWritable(errand);
  if (errand.sharded() != nullptr) return RunBatch(errand, {});
  return errand.PassOn(errand.PrimaryOf(errand.name()), Purpose::kWrite);
}

Task RouteFindAndModify(Errand& errand) {
  CheckWritable(errand);
  if (errand.sharded() != nullptr) return WriteAndReply(errand, SendFindAndModify);
  return errand.PassOn(errand.PrimaryOf(errand.name()), Purpose::kWrite);
}

}  // namespace gemel::sim::sharding
