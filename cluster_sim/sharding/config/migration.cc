#include "cluster_sim/sharding/config/migration.h"

#include "document_layer/bson/text.h"

namespace gemel::sim::sharding {
namespace {

/// A donor that writes faster than this can catch up with is frozen all the same.
constexpr int kMaxRoundsBeforeFreezing = 8;

/// The copying of one collection, or of a range of it.
class Copy {
 public:
  /// `range` is {key, range}, or empty for all documents.
  Copy(Changer& changer, std::string name, Bson range, std::string from, std::string to)
      : changer_(changer),
        name_(std::move(name)),
        range_(std::move(range)),
        from_(std::move(from)),
        to_(std::move(to)) {}

  Bson Command(std::string_view verb) const {
    return Doc({{verb, name_}, {"key", range_.Get("key")}, {"range", range_.Get("range")}});
  }

  Task Define() {
    Bson described;
    const Bson describe = Doc("_shardsvrDescribe", name_);
    co_await changer_.config().Ask(from_, describe, described);
    const Bson define = Doc("_shardsvrDefine", DocumentIn(described.Get("definitions")).Get("0"));
    if (define.empty()) Fail(Code::kNamespaceNotFound, "{} does not have {}", from_, name_);
    co_await changer_.Tell(to_, define);
  }

  Task Clone() {
    Bson reply;
    Bson next = Command("_shardsvrClone");
    co_await changer_.config().Ask(from_, next, reply);
    place_ = Doc({{"since", reply.Get("since")}, {"term", reply.Get("term")}});
    for (;;) {
      const Document cursor = DocumentIn(reply.Get("cursor"));
      const Value documents = cursor.First().value;
      cloned_ += DocumentIn(documents).CountFields();
      next = Doc({{"getMore", cursor.Get("id")}, {"collection", "$cmd.clone"}});
      co_await Deliver({}, documents);
      if (NumberIn(next.Get("getMore")) == 0) break;
      co_await changer_.config().Ask(from_, next, reply);
    }
  }

  /// One batch of the donor's changes.
  Task CatchUp() {
    const Bson ask = Command("_shardsvrTransferChanges")
                         .With({{"since", place_.Get("since")}, {"term", place_.Get("term")}});
    Bson changes;
    co_await changer_.config().Ask(from_, ask, changes);
    place_ = place_.With({{"since", changes.Get("through")}});
    is_caught_up_ = changes.Get("caughtUp").IsTrue();
    const std::size_t count = DocumentIn(changes.Get("ids")).CountFields();
    if (count == 0) co_return;
    changer_.config().process().Note("writes caught up", "{} of {}", count, name_);
    co_await Deliver(changes.Get("ids"), changes.Get("documents"));
  }

  bool is_caught_up() const { return is_caught_up_; }
  std::size_t cloned() const { return cloned_; }

 private:
  Task Deliver(Value ids, Value documents) {
    return changer_.Tell(
        to_, Command("_shardsvrReceive").With({{"ids", ids}, {"documents", documents}}));
  }

  Changer& changer_;
  std::string name_;
  Bson range_;
  std::string from_;
  std::string to_;
  /// How far the donor's oplog has been read.
  Bson place_;
  bool is_caught_up_ = false;
  std::size_t cloned_ = 0;
};

void Reassign(const Migration& migration, Metadata& map) {
  ShardedCollection& collection = map.collections.at(migration.collection);
  collection.SplitAt(migration.min);
  collection.SplitAt(migration.max);
  for (Chunk& chunk : collection.chunks) {
    if (chunk.min.key < migration.min.key || chunk.max.key > migration.max.key) continue;
    chunk.shard = migration.to;
    chunk.version = map.version;
  }
}

}  // namespace

Task Migrate(Changer& changer, Migration migration) {
  ConfigServer& config = changer.config();
  const std::shared_ptr<const Metadata> map = config.map();
  const ShardedCollection& collection = RequireSharded(*map, migration.collection);
  const Chunk& chunk = collection.ChunkWith(migration.min.key);
  if (migration.max.key > chunk.max.key || migration.max.key <= migration.min.key) {
    Fail(Code::kIllegalOperation, "a range that moves must lie within one chunk");
  }
  if (RequireShard(*map, migration.to).is_draining) {
    Fail(Code::kShardNotFound, "{} is being removed", migration.to);
  }
  if (chunk.shard == migration.to) co_return;

  const Change change{.names = {migration.collection}, .shards = {chunk.shard, migration.to}};
  const Bson range = Doc({{"key", collection.key.pattern()},
                          {"range", KeyRanges(migration.min.key, migration.max.key).ToBson()}});
  Copy copy(changer, migration.collection, range, chunk.shard, migration.to);
  const Bson begin_receiving = copy.Command("_shardsvrBeginReceiving");
  co_await changer.Begin(change);
  co_await changer.Tell(migration.to, begin_receiving);
  co_await copy.Define();
  co_await copy.Clone();
  for (int round = 0; round < kMaxRoundsBeforeFreezing && !copy.is_caught_up(); ++round) {
    co_await copy.CatchUp();
  }

  co_await changer.Freeze();
  if (config.mechanisms().catches_up) {
    do {
      co_await copy.CatchUp();
    } while (!copy.is_caught_up());
  }
  co_await copy.Define();  // An index may have come or gone.
  changer.Decide([&](Metadata& next) { Reassign(migration, next); });
  config.process().Note("chunk moved", "{} {} to {}, {} documents, from {} to {}",
                        migration.collection, document::bson::ToText(migration.min.values),
                        document::bson::ToText(migration.max.values), copy.cloned(), chunk.shard,
                        migration.to);
}

Task MoveDatabase(Changer& changer, std::string database, std::string to) {
  ConfigServer& config = changer.config();
  const std::shared_ptr<const Metadata> map = config.map();
  const auto primary = map->primaries.find(database);
  if (primary == map->primaries.end())
    Fail(Code::kNamespaceNotFound, "{} does not exist", database);
  if (RequireShard(*map, to).is_draining) Fail(Code::kShardNotFound, "{} is being removed", to);
  const std::string from = primary->second;
  if (from == to) co_return;

  // A primary shard knows of each sharded collection, even if it has none of its chunks.
  Change change{.names = map->ShardedIn(database), .shards = {from, to}};
  change.names.insert(change.names.begin(), database);
  co_await changer.Begin(change);
  co_await changer.Freeze();

  Bson described;
  const Bson describe = Doc("_shardsvrDescribe", database);
  co_await config.Ask(from, describe, described);
  std::vector<std::string> all;
  std::vector<std::string> unsharded;
  for (const Value definition : ElementsIn(described.Get("definitions"))) {
    all.push_back(StringIn(definition.document().Get("name")));
    if (map->FindSharded(all.back()) == nullptr) unsharded.push_back(all.back());
  }
  config.Edit([&](Metadata& next) {
    next.change->doomed_names = unsharded;
    next.change->doomed_on = {to};
  });
  co_await config.AwaitMajority();
  for (const std::string& name : all) {
    Copy copy(changer, name, {}, from, to);
    co_await copy.Define();
    if (map->FindSharded(name) == nullptr) co_await copy.Clone();
  }
  changer.Decide([&](Metadata& next) {
    next.primaries[database] = to;
    next.moved_at[database] = next.version;
    next.change->doomed_on = {from};
  });
  config.process().Note("database moved", "{} from {} to {}", database, from, to);
}

Task HurryDeletion(ConfigServer& config, std::string shard) {
  const Bson delete_orphans = Doc("_shardsvrDeleteOrphans", 1);
  co_await config.caller().Ask(shard, "admin", delete_orphans);
}

}  // namespace gemel::sim::sharding
