#include "cluster_sim/sharding/router/scratch.h"

#include "base/random.h"

namespace gemel::sim::sharding {
namespace {

constexpr std::size_t kBytesAtOnce = 1 << 20;

/// By change streams.
Bson Unseen(const Bson& command) { return command.With({{"routing", Doc("fromMigrate", true)}}); }

}  // namespace

Scratch::Scratch(Errand& errand, Target place, std::string database)
    : errand_(errand),
      place_(std::move(place)),
      database_(std::move(database)),
      name_(fmt::format("tmp.merging.{:x}", errand.router().state().random.Next())) {}

Scratch::~Scratch() {
  Router& router = errand_.router();
  if (!place_.shard.empty()) {
    router.caller().Ask(place_.shard, database_, Unseen(Doc("drop", name_)));
  } else if (const auto collection = router.state().catalog.Find(database_, name_)) {
    router.state().catalog.Drop(*collection);
  }
}

Task Scratch::Add(Document row) {
  waiting_.push_back(Doc({{"_id", ++count_}, {"row", row}}));
  waiting_bytes_ += waiting_.back().view().bytes().size();
  if (waiting_bytes_ >= kBytesAtOnce) co_await Flush();
}

Task Scratch::Flush() {
  if (waiting_.empty()) co_return;
  const Bson insert = Doc({{"insert", name_}, {"documents", ArrayOf(waiting_)}});
  waiting_.clear();
  waiting_bytes_ = 0;
  Bson reply;
  if (place_.shard.empty()) {
    co_await RunHere(errand_.request(), database_, insert, reply);
  } else {
    const Bson unseen = Unseen(insert);
    reply = co_await errand_.router().caller().Ask(place_.shard, database_, unseen);
  }
  ExpectDone(reply);
}

Task Scratch::Run(Bson command, Bson& reply) {
  co_await Flush();
  if (place_.shard.empty()) {
    co_await RunHere(errand_.request(), database_, command, reply);
    co_return;
  }
  const Bson routed =
      command.With({{"routing", place_.routing.With({{"now", errand_.now()}, {"writes", true}})},
                    {"writeConcern", errand_.request().arguments.Take("writeConcern")}});
  reply = co_await errand_.router().caller().Ask(place_.shard, database_, routed);
  ExpectOk(reply);
}

Scratches::Scratches(Errand& errand, std::string target, bool deals)
    : errand_(errand),
      target_(std::move(target)),
      map_(errand.router().map()),
      sharded_(deals ? map_->FindSharded(target_) : nullptr) {
  if (sharded_ == nullptr) {
    by_shard_.try_emplace("", errand, target_.empty() ? Target() : errand.PrimaryOf(target_),
                          errand.database());
    return;
  }
  for (const std::string& shard : sharded_->ShardsWith(KeyRanges::All())) {
    by_shard_.try_emplace(shard, errand, errand.TargetOn(shard, target_), errand.database());
  }
}

Task Scratches::Add(Document row) {
  Bson placed(row);
  const std::string shard = sharded_ == nullptr ? "" : errand_.PlaceNew(*sharded_, placed);
  co_await by_shard_.at(shard).Add(placed.view());
}

Task Scratches::Run(Bson command, Bson& reply) {
  for (auto part = by_shard_.begin(); part != by_shard_.end(); ++part) {
    const Bson own = command.With({{command.view().First().name, part->second.name()}});
    try {
      co_await part->second.Run(own, reply);
    } catch (const Error& error) {
      // To start again would write some rows twice.
      if (error.code() != Code::kStaleConfig || part == by_shard_.begin()) throw;
      Fail(Code::kQueryPlanKilled, "a chunk of {} moved while results were written to it", target_);
    }
    ExpectDone(reply);
  }
}

}  // namespace gemel::sim::sharding
