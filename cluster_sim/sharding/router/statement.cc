#include "cluster_sim/sharding/router/statement.h"

#include <algorithm>

#include "cluster_sim/sharding/router/shard_rows.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/update/update.h"

namespace gemel::sim::sharding {
namespace {

using document::Statement;

bool IsStale(const Bson& reply) { return CodeOf(reply) == Code::kStaleConfig; }

/// Whether it has found a document, or failed.
bool EndsSearch(const Bson& reply) {
  return !IsOk(reply) || !reply.Get("writeErrors").missing() || reply.Get("n").IsTrue() ||
         DocumentIn(reply.Get("lastErrorObject")).Get("n").IsTrue();
}

/// One try at a statement, by one version of the map.
class Round {
 public:
  Round(Errand& errand, const Statement& statement, std::int32_t position, const StatementIds& ids,
        const CommandMaker& make, std::vector<Bson>& replies)
      : errand_(errand),
        statement_(statement),
        make_(make),
        replies_(replies),
        map_(errand.router().map()),
        itinerary_(errand, statement) {
    for (const std::string& shard : map_->ShardNames())
      targets_[shard] = ids.TargetFor(shard, {position});
  }

  bool is_stale() const { return is_stale_; }

  Task Run(const std::string* earlier_shard, KeyRanges& done) {
    if (earlier_shard != nullptr) {
      co_await RunOn(*earlier_shard, {}, statement_.upsert);
      co_return;
    }
    Task search = statement_.multi ? RunOnAll(done) : RunInTurn();
    co_await search;
    if (itinerary_.home && !is_over())
      co_await RunOn(*itinerary_.home, itinerary_.filter_at_home, true);
  }

 private:
  bool is_over() const { return is_stale_ || std::ranges::any_of(replies_, EndsSearch); }

  void Take(const Bson& reply) {
    is_stale_ |= IsStale(reply);
    if (!IsStale(reply)) replies_.push_back(reply);
  }

  Task RunOn(std::string shard, Bson filter, bool may_insert) {
    const Bson command = make_(filter, may_insert);
    const Bson reply = co_await errand_.Send(targets_.at(shard), command, Purpose::kWrite);
    Take(reply);
  }

  Task RunOnAll(KeyRanges& done) {
    const ShardedCollection* collection = map_->FindSharded(errand_.name());
    std::vector<Call> calls;
    std::vector<KeyRanges> keys;
    for (const std::string& shard : itinerary_.shards) {
      KeyRanges left = (collection ? collection->KeysOn(shard) : KeyRanges::All()).Without(done);
      if (left.empty()) continue;
      keys.push_back(std::move(left));
      const Target target{shard, targets_.at(shard).routing.With({{"done", done.ToBson()}})};
      calls.push_back(errand_.Send(target, make_({}, false), Purpose::kWrite));
    }
    co_await AwaitAll(calls);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      Take(calls[i].reply());
      if (!IsStale(calls[i].reply())) done.Add(keys[i]);
    }
  }

  Task RunInTurn() {
    const bool is_sorted = itinerary_.is_by_distance ||
                           (!statement_.sort.empty() && statement_.sort.Get("$natural").missing());
    if (is_sorted && itinerary_.shards.size() > 1) co_await PutBestFirst();
    for (const std::string& shard : itinerary_.shards) {
      if (is_over()) break;
      if (!itinerary_.filter_at_home.empty() || shard != itinerary_.home || is_sorted) {
        co_await RunOn(shard, {}, false);
      }
    }
  }

  /// The shard with the document that sorts first.
  Task PutBestFirst() {
    document::Context context = errand_.NewContext(statement_.collation);
    DefineVariables(errand_.let(), context);
    const auto query = std::make_shared<document::Query>(statement_.filter, context);
    if (!statement_.sort.empty()) query->sort = document::SortOrder(statement_.sort, context);
    query->limit = 1;
    const Bson options = Doc({{"collation", statement_.collation}, {"let", errand_.let()}});
    const auto rows = FindOnShards(errand_, statement_.collection, query, options, context);
    document::Row row;
    const bool has_match = co_await document::NextRow(*rows, row);
    is_stale_ = errand_.router().map() != map_;
    if (!has_match) co_return;
    std::ranges::stable_partition(itinerary_.shards,
                                  [&](const auto& shard) { return shard == rows->shard(); });
  }

  Errand& errand_;
  const Statement& statement_;
  const CommandMaker& make_;
  std::vector<Bson>& replies_;
  std::shared_ptr<const Metadata> map_;
  Itinerary itinerary_;
  std::map<std::string, Target> targets_;
  bool is_stale_ = false;
};

}  // namespace

Target StatementIds::TargetFor(const std::string& shard,
                               std::vector<std::int32_t> positions) const {
  for (std::int32_t& position : positions) position += first_;
  return {shard, errand_.TargetOn(shard, errand_.name())
                     .routing.With({{"stmtIds", ArrayOf(positions)}, {"isAlone", is_alone_}})};
}

Task StatementIds::Learn() {
  const RouterSession* session = errand_.session();
  if (session == nullptr || errand_.is_in_transaction() || !session->is_repeated) co_return;
  // One of these could otherwise be sent on to a new primary, which has not been asked.
  std::vector<Call> earlier_writes = session->writes;
  co_await AwaitAll(earlier_writes);
  while (learnt_at_ != errand_.router().map()->version) {
    learnt_at_ = errand_.router().map()->version;
    std::vector<Target> targets;
    for (const std::string& shard : errand_.router().map()->ShardNames())
      targets.push_back({shard});
    const Bson list = Doc({{"_shardsvrListStatementsRun", Value::Integer(first_ + count_)},
                           {"attempt", std::int64_t{errand_.attempt().count()}}});
    std::vector<Bson> replies;
    co_await errand_.SendToAll(targets, list, Purpose::kAsAsked, replies);
    shards_.clear();
    for (std::size_t i = 0; i < targets.size(); ++i) {
      for (const Value position : ElementsIn(replies[i].Get("run"))) {
        shards_[static_cast<std::int32_t>(position.integer())] = targets[i].shard;
      }
    }
  }
  if (!shards_.empty()) errand_.router().process().Count("retry sent back");
}

const std::string* StatementIds::ShardOf(std::int32_t position) const {
  const auto found = shards_.find(first_ + position);
  return found == shards_.end() ? nullptr : &found->second;
}

// A statement that cannot be compiled goes to one shard, which words the refusal.
Itinerary::Itinerary(Errand& errand, const Statement& statement) {
  const ShardedCollection* collection = errand.sharded();
  try {
    document::Context context = errand.NewContext(statement.collation);
    DefineVariables(errand.let(), context);
    const document::Query query(statement.filter, context);
    for (const Target& target : errand.TargetsOf(errand.name(), query.filter))
      shards.push_back(target.shard);
    is_by_distance = query.search != nullptr && query.search->search == document::SearchKind::kNear;
    if (statement.upsert) home = shards.back();
    if (!statement.upsert || collection == nullptr) return;

    const auto update = ParseUpdate(statement.update, statement.array_filters, context);
    Bson created(update->MakeNew(query.filter));
    const bool had_id = !created.Get("_id").missing();
    home = errand.PlaceNew(*collection, created);
    if (had_id || created.Get("_id").missing()) return;
    filter_at_home = Doc("$and", ArrayOf({statement.filter, Doc("_id", created.Get("_id"))}));
  } catch (const Error&) {
    if (!shards.empty()) return;
    shards = {collection != nullptr ? collection->chunks.front().shard
                                    : errand.PrimaryOf(errand.name()).shard};
  }
}

const std::string* Itinerary::only_shard() const {
  const bool is_simple =
      shards.size() == 1 && filter_at_home.empty() && home.value_or(shards[0]) == shards[0];
  return is_simple ? shards.data() : nullptr;
}

Task RunOnShards(Errand& errand, const Statement& statement, std::int32_t position,
                 StatementIds& ids, CommandMaker make, std::vector<Bson>& replies) {
  KeyRanges done;
  for (int tries = 0;;) {
    co_await ids.Learn();
    Round round(errand, statement, position, ids, make, replies);
    co_await round.Run(ids.ShardOf(position), done);
    if (!round.is_stale()) break;
    if (!done.empty()) errand.router().process().Count("write resumed after a move");
    co_await RecoverForWrite(errand, tries);
  }
}

Task RecoverForWrite(Errand& errand, int& tries) {
  co_await errand.RecoverFromStaleMap(tries);
  co_await errand.FindDatabase(errand.database(), /*creates=*/true);
}

}  // namespace gemel::sim::sharding
