#include "cluster_sim/sharding/inventor.h"

#include <fmt/core.h>

#include "cluster_sim/documents/document_inventor.h"

namespace gemel::sim::sharding {
namespace {

// About how long it takes until a shard has synced a write, and until a transaction is decided.
constexpr int kWriteMicroseconds = 900;
constexpr int kCommitMicroseconds = 10'000;

class ShardingInventor final : public DocumentInventor {
 public:
  using DocumentInventor::DocumentInventor;

 private:
  void DrawCluster() override {
    const std::uint64_t shards = 2 + random().Below(2);
    members_ = random().OneIn(3) ? 3 : 1;
    const int config_members = random().OneIn(4) ? 3 : 1;
    Keep(fmt::format("shards {} members={} config-members={}", shards, members_, config_members));
    nodes() = {"router"};
    for (int i = 1; i <= config_members; ++i) nodes().push_back(fmt::format("config{}", i));
    while (shards_ < shards) NameAnotherShard();

    key_ = Pick({"{key: 1}", "{version: \"hashed\"}", "{key: 1, version: 1}", "{_id: \"hashed\"}"});
    Keep(fmt::format("admin {{shardCollection: \"workload.items\", key: {}}}", key_));
    if (key_.starts_with("{key")) {
      for (const std::string_view key : {"b", "c"}) {
        Keep(fmt::format("admin {{split: \"workload.items\", middle: {}}}", KeyOfItem(key, 0)));
      }
      Keep(Move("items", KeyOfItem("c", 0), 2));
    }
    Keep("admin {shardCollection: \"workload.locks\", key: {_id: 1}}");
    Keep("admin {shardCollection: \"workload.counters\", key: {_id: \"hashed\"}}");
    Keep("admin {shardCollection: \"test.travellers\", key: {place: \"hashed\"}}");
    Keep("insert travellers {_id: 1, place: 0}");
    if (!random().OneIn(3)) return;
    Keep("use config");
    Keep("insert settings {_id: \"chunksize\", value: 0.0001}");
    Keep("use test");
  }

  void NameAnotherShard() {
    ++shards_;
    for (int i = 0; i < members_; ++i) {
      nodes().push_back(fmt::format("shard{}{}", shards_, static_cast<char>('a' + i)));
    }
  }

  void BeginRound() override {
    if (!random().OneIn(6)) return;
    Keep("add-shard");
    NameAnotherShard();
  }

  // However its moves between shards have ended, there is one of it.
  void EndRound() override {
    Keep("settle");
    Keep("find travellers {}, {projection: {_id: 1}}");
    Keep("expect {_id: 1}");
  }

  std::string DrawRoute(bool is_read) override {
    if (!is_read || random().OneIn(2)) return "";
    return std::string(Pick({"primaryPreferred", "secondary", "secondaryPreferred", "nearest"}));
  }

  std::string KeyOfItem(std::string_view key, std::uint64_t version) const {
    if (key_.starts_with("{_id")) return fmt::format("{{_id: {}}}", version);
    if (key_ == "{key: 1}") return fmt::format("{{key: \"{}\"}}", key);
    return fmt::format("{{key: \"{}\", version: {}}}", key, version);
  }

  static std::string Move(std::string_view collection, std::string_view find, std::uint64_t shard) {
    return fmt::format("admin {{moveChunk: \"workload.{}\", find: {}, to: \"shard{}\"}}",
                       collection, find, shard);
  }

  std::string DrawOperation() override {
    constexpr std::uint64_t kVersionsInARun = 40;
    const std::uint64_t roll = random().Below(100);
    const std::uint64_t shard = 1 + random().Below(shards_);
    const std::string_view key = Pick({"a", "b", "c"});
    const std::string item = KeyOfItem(key, random().Below(kVersionsInARun));
    if (roll < 14) return "try " + Move("items", item, shard);
    if (roll < 17) return "try " + Move("locks", "{_id: \"door\"}", shard);
    if (roll < 20) return "try " + Move("counters", "{_id: \"visits\"}", shard);
    if (roll < 22) return fmt::format("try admin {{split: \"workload.items\", find: {}}}", item);
    if (roll < 23) return fmt::format("try admin {{removeShard: \"shard{}\"}}", shards_);
    if (roll < 24)
      return fmt::format("try admin {{movePrimary: \"workload\", to: \"shard{}\"}}", shard);
    if (roll < 34) return fmt::format("at majority: collect {} {}", key, key == "c" ? "b" : "c");
    if (roll < 36) return CrashDuring("at majority: collect a c", "router", kCommitMicroseconds);
    const std::string member = fmt::format("shard{}a", shard);
    if (roll < 37) return CrashDuring("at majority: collect a c", member, kCommitMicroseconds);
    if (roll < 41) return CrashDuring("at majority: increment visits", member, kWriteMicroseconds);
    const char* travel = "try update travellers {_id: 1}, {$inc: {place: 1}}";
    if (roll < 45) return travel;
    if (roll < 47)
      return CrashDuring(travel, random().OneIn(2) ? "router" : member, kCommitMicroseconds);
    return DocumentInventor::DrawOperation();
  }

  // A write is over so soon that a crash drawn blindly hardly ever falls inside one. Returns the
  // step that ends the outage.
  std::string CrashDuring(std::string_view write, const std::string& victim, int microseconds) {
    Offer(fmt::format("{} &", write));
    Offer(fmt::format("advance {}us", microseconds / 2 + random().Below(microseconds / 2)));
    Offer(fmt::format("crash {} &", victim));
    return "start " + victim;
  }

  std::uint64_t shards_ = 0;
  int members_ = 1;
  std::string_view key_;
};

}  // namespace

std::unique_ptr<Inventor> MakeInventor(std::uint64_t seed) {
  return std::make_unique<ShardingInventor>(seed);
}

}  // namespace gemel::sim::sharding
