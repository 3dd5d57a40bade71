// Indexes, options and drops. Each shard with a part of a collection has its own copy of the
// definition, and so does the primary shard, which answers listCollections and listIndexes.
#include <algorithm>

#include "cluster_sim/sharding/router/errand.h"
#include "document_layer/query/collation.h"

namespace gemel::sim::sharding {
namespace {

/// The primary shard's reply stands for them all. Sending it again does no harm, but for `undone`.
Task SendToEveryCopy(Errand& errand, Bson command, std::optional<Code> undone = {}) {
  const std::vector<Target> targets = errand.EveryCopyOf(errand.name());
  std::vector<Call> calls;
  calls.reserve(targets.size());
  for (const Target& target : targets)
    calls.push_back(errand.Send(target, command, Purpose::kWrite));
  co_await AwaitAll(calls);
  const auto done = std::ranges::find_if(calls, IsOk, &Call::reply);
  for (const Call& call : calls) {
    if (done == calls.end() || CodeOf(call.reply()) != undone) ExpectOk(call.reply());
  }
  errand.ReplyWith(done->reply());
}

/// Each shard checks only its own documents, so equal values must be on the same one.
bool CanBeEnforced(const ShardedCollection& collection, Document index) {
  const Document pattern = DocumentIn(index.Get("key"));
  const Value unique = index.Get("unique");
  if (!unique.IsTrue() || unique.is_string() || pattern.empty()) return true;
  const Document collation = index.Get("collation").is_document()
                                 ? index.Get("collation").document()
                                 : collection.collation.view();
  return collection.key.IsPrefixOf(pattern, /*exactly=*/false) &&
         (collation.empty() || document::ParseCollation(collation) == nullptr);
}

Task ListIndexes(Errand& errand, std::vector<Bson>& indexes) {
  const Bson list = Doc("listIndexes", errand.request().command.value);
  const Bson listed = co_await errand.Send(errand.PrimaryOf(errand.name()), list, Purpose::kRead);
  for (const Value index :
       ElementsIn(DocumentIn(ExpectOk(listed).Get("cursor")).Get("firstBatch"))) {
    indexes.emplace_back(index.document());
  }
}

bool IsNamedBy(Document index, Value handle) {
  for (const Value one : ElementsIn(handle.is_array() ? handle : Value())) {
    if (Equal(one, index.Get("name"))) return true;
  }
  return handle.IsIdenticalTo("*") || Equal(handle, index.Get("name")) ||
         Equal(handle, index.Get("key"));
}

}  // namespace

Task RouteToEveryCopy(Errand& errand) {
  const Document index = DocumentIn(errand.body().Get("index"));
  if (errand.sharded() != nullptr &&
      (index.Get("unique").IsTrue() || index.Get("prepareUnique").IsTrue())) {
    Unsupported("making an index of a sharded collection unique");
  }
  return SendToEveryCopy(errand, errand.body());
}

Task RouteCreateIndexes(Errand& errand) {
  for (const Value wanted : ElementsIn(errand.body().Get("indexes"))) {
    if (errand.sharded() == nullptr || CanBeEnforced(*errand.sharded(), DocumentIn(wanted)))
      continue;
    std::vector<Bson> existing;
    if (!errand.is_in_transaction()) co_await ListIndexes(errand, existing);
    for (const Bson& index : existing) {
      if (!Equal(index.Get("name"), wanted.document().Get("name"))) continue;
      Fail(Code::kIndexKeySpecsConflict, "a different index is already named {}",
           StringIn(index.Get("name")));
    }
    Fail(Code::kCannotCreateIndex, "a unique index must begin with the shard key");
  }
  co_await SendToEveryCopy(errand, errand.body());
}

/// As in MongoDB, an index on the shard key must stay.
Task RouteDropIndexes(Errand& errand) {
  Bson command = errand.body();
  if (errand.sharded() != nullptr) {
    const ShardKey key = errand.sharded()->key;
    std::vector<Bson> indexes;
    co_await ListIndexes(errand, indexes);
    const Value handle = errand.body().Get("index");
    std::vector<Value> others;
    bool key_survives = key.hashed_field().has_value();
    for (const Bson& entry : indexes) {
      const Document index = entry.view();
      const bool is_on_key = key.IsPrefixOf(index.Get("key").document(), /*exactly=*/true);
      const bool is_on_id = index.Get("name").IsIdenticalTo("_id_");
      key_survives |= is_on_key && (is_on_id || !IsNamedBy(index, handle));
      if (!is_on_key && !is_on_id) others.push_back(index.Get("name"));
    }
    if (handle.IsIdenticalTo("*")) {
      command = command.With({{"index", ArrayOf(others)}});
    } else if (!key_survives) {
      Fail(Code::kCannotDropShardKeyIndex, "this is the only index on the shard key");
    }
  }
  co_await SendToEveryCopy(errand, command, Code::kIndexNotFound);
}

Task RouteDrop(Errand& errand) {
  Request& request = errand.request();
  const bool drops_database = request.command.name == "dropDatabase";
  if (IsInternalDatabase(errand.database()) && (drops_database || errand.database() == "config")) {
    Fail(Code::kIllegalOperation, "{} cannot be dropped", errand.name());
  }
  if (!drops_database && errand.sharded() == nullptr) {
    co_await errand.PassOn(errand.PrimaryOf(errand.name()), Purpose::kWrite);
    co_return;
  }
  request.arguments.Finish();
  const Bson drop = Doc("_configsvrDrop", drops_database ? errand.database() : errand.name());
  Bson reply;
  co_await errand.ChangeMap(drop, reply);
  ExpectOk(reply);
}

Task RouteRename(Errand& errand) {
  Request& request = errand.request();
  request.RequireAdminDatabase();
  const std::string from = StringIn(request.arguments.Require("renameCollection", Type::kString));
  const std::string to = StringIn(request.arguments.Require("to", Type::kString));
  for (const std::string& name : {from, to}) {
    if (IsInternalDatabase(document::ParseFullName(name).database)) {
      Fail(Code::kIllegalOperation, "{} cannot be renamed", name);
    }
  }
  co_await errand.FindDatabase(DatabaseOf(from), /*creates=*/false);
  co_await errand.FindDatabase(DatabaseOf(to), /*creates=*/true, errand.PrimaryOf(from).shard);
  const Metadata& map = *errand.router().map();
  if (map.FindSharded(from) && DatabaseOf(from) == DatabaseOf(to)) {
    const Bson rename = Doc(
        {{"_configsvrRename", from}, {"to", to}, {"dropTarget", errand.body().Get("dropTarget")}});
    request.arguments.TakeBool("dropTarget");
    request.arguments.Finish();
    Bson reply;
    co_await errand.ChangeMap(rename, reply);
    ExpectOk(reply);
    co_return;
  }
  if (map.FindSharded(from) || map.FindSharded(to)) {
    Unsupported("renaming a sharded collection into another database, or an unsharded one over it");
  }
  Target target = errand.PrimaryOf(from);
  if (target.shard != errand.PrimaryOf(to).shard) {
    Fail(Code::kCommandFailed, "{} and {} are not on the same shard", from, to);
  }
  target.routing = target.routing.With({{"names", ArrayOf({from, to})}});
  co_await errand.PassOn(target, Purpose::kWrite);
}

}  // namespace gemel::sim::sharding
