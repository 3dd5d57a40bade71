#include "cluster_sim/sharding/router/errand.h"

#include "cluster_sim/replica_set/concerns.h"
#include "cluster_sim/sharding/keys/targeting.h"
#include "document_layer/aggregate/expression.h"

namespace gemel::sim::sharding {
namespace {

constexpr int kMaxTries = 10;  // As in MongoDB.

constexpr std::string_view kAddedBySend[] = {
    "$db",         "lsid",         "txnNumber",       "autocommit",   "startTransaction",
    "readConcern", "writeConcern", "$readPreference", "$clusterTime", "recoveryToken"};
constexpr std::string_view kAddedByDispatch[] = {"ok", "$clusterTime", "operationTime"};

Bson BodyOf(const document::Message& message) {
  std::set<std::string_view> names;
  for (const Field& field : message.body) {
    if (field.name == "routing") Fail(Code::kIDLUnknownField, "'routing' is an unknown field");
    if (!names.insert(field.name).second)
      Fail(Code::kIDLDuplicateField, "'{}' is given twice", field.name);
  }
  Bson body = Bson(message.body).Without(kAddedBySend);
  for (const document::DocumentSequence& sequence : message.sequences) {
    std::vector<Document> documents;
    for (std::string_view rest = sequence.documents; !rest.empty();) {
      rest.remove_prefix(documents.emplace_back(rest).bytes().size());
    }
    body = body.With({{sequence.name, ArrayOf(documents)}});
  }
  return body;
}

Value UnlessEmpty(const Bson& fields) { return OnlyIf(!fields.empty(), fields); }

}  // namespace

Courier::Courier(Router& router, Request& request, std::shared_ptr<RouterSession> session)
    : router_(&router),
      session_(std::move(session)),
      database_(request.database),
      is_in_transaction_(request.options.is_in_transaction),
      is_first_of_transaction_(request.options.starts_transaction),
      lsid_(request.arguments.TakeDocument("lsid")),
      cluster_time_(request.arguments.TakeDocument("$clusterTime")),
      read_concern_(request.arguments.TakeDocument("readConcern")),
      write_concern_(request.arguments.TakeDocument("writeConcern")),
      preference_(Preference::Parse(request.arguments.TakeDocument("$readPreference"))),
      attempt_(router.NextAttempt()),
      arrived_at_(request.now) {
  // A stream shows only what a majority has, and so is the same from any member.
  if (!replication::MayRunOnSecondary(request) || OpensChangeStream(request)) preference_ = {};
  if (read_concern_.Get("level").IsIdenticalTo("snapshot") &&
      read_concern_.Get("atClusterTime").missing()) {
    router.sessions().ForgetSnapshotOf(lsid_);
  }
}

Courier Courier::To(std::string_view database) const {
  Courier other = *this;
  other.database_ = database;
  return other;
}

void Courier::BeginTransaction() {
  is_in_transaction_ = is_first_of_transaction_ = session_->was_retryable = true;
  session_->phase = RouterSession::Phase::kOpen;
}

Target Courier::TargetOn(std::string shard, const std::string& name) const {
  if (shard == kConfigSet) return {std::move(shard)};
  const Metadata& map = *router_->map();
  Version arrived_at = 0;
  const ShardedCollection* collection = map.FindSharded(name);
  if (collection != nullptr) {
    for (const Chunk& chunk : collection->chunks) {
      if (chunk.shard == shard) arrived_at = std::max(arrived_at, chunk.version);
    }
  }
  Bson routing =
      Doc({{"names", ArrayOf({Value(name)})}, {"version", map.version}, {"arrivedAt", arrived_at}});
  if (preference_.mode != ReadPreference::kPrimary) {
    const auto moved = map.moved_at.find(DatabaseOf(name));
    const bool has_moved_here =
        moved != map.moved_at.end() && map.primaries.at(moved->first) == shard;
    routing =
        routing.With({{"owned", (collection ? collection->KeysOn(shard) : KeyRanges()).ToBson()},
                      {"databaseArrivedAt", has_moved_here ? Value(moved->second) : Value()}});
  }
  return {std::move(shard), std::move(routing)};
}

Target Courier::PrimaryOf(const std::string& name) const {
  const std::string database = DatabaseOf(name);
  if (IsInternalDatabase(database)) return {std::string(kConfigSet)};
  const Metadata& map = *router_->map();
  if (map.shards.empty()) Fail(Code::kShardNotFound, "the cluster has no shards");
  const auto primary = map.primaries.find(database);
  return TargetOn(primary == map.primaries.end() ? map.shards.begin()->first : primary->second,
                  name);
}

std::vector<Target> Courier::TargetsOf(const std::string& name,
                                       const document::Condition& filter) const {
  const ShardedCollection* collection = router_->map()->FindSharded(name);
  if (collection == nullptr) return {PrimaryOf(name)};
  std::set<std::string> shards = collection->ShardsWith(KeysMatching(filter, collection->key));
  if (shards.empty()) shards.insert(collection->chunks.front().shard);  // It checks the command.
  std::vector<Target> targets;
  targets.reserve(shards.size());
  for (const std::string& shard : shards) targets.push_back(TargetOn(shard, name));
  return targets;
}

std::vector<Target> Courier::EveryCopyOf(const std::string& name) const {
  std::vector<Target> targets{PrimaryOf(name)};
  if (const ShardedCollection* collection = router_->map()->FindSharded(name)) {
    for (const std::string& shard : collection->ShardsWith(KeyRanges::All())) {
      if (shard == targets.front().shard) continue;
      // A change stream is told of a change to the definition once.
      targets.push_back({shard, TargetOn(shard, name).routing.With({{"fromMigrate", true}})});
    }
  }
  return targets;
}

std::string Courier::PlaceNew(const ShardedCollection& collection, Bson& created) const {
  document::Writer& writer = router_->state().writer;
  if (collection.key.Has("_id") && created.Get("_id").missing()) {
    created = created.With({{"_id", writer.NewObjectId()}});
  }
  // The shard would put the time in its place, and so change the key.
  for (const Field& field : collection.key.pattern().view()) {
    if (field.name != "_id" && created.Get(field.name).IsIdenticalTo(Value::Timestamp(0, 0))) {
      created = created.With({{field.name, writer.NextTimestamp()}});
    }
  }
  const std::optional<std::string> key = collection.key.KeyOf(created.view());
  if (!key) Fail(Code::kShardKeyNotFound, "a field of a shard key cannot be an array");
  return collection.ChunkWith(*key).shard;
}

Call Courier::Send(const Target& target, const Bson& command, Purpose purpose) const {
  const bool writes = purpose == Purpose::kWrite;
  const bool is_as_asked = writes || purpose == Purpose::kAsAsked;
  Bson read_concern = purpose == Purpose::kMore ? Bson() : read_concern_;
  if (!is_in_transaction_ && read_concern.Get("level").IsIdenticalTo("snapshot")) {
    router_->sessions().KeepSnapshotOn(lsid_, target.shard, router_->process().Now());
  }
  bool starts = false;
  if (is_in_transaction_) {
    const auto [participant, is_new] = session_->participants.try_emplace(target.shard, false);
    participant->second |= writes;
    starts = is_new;
    if (starts) read_concern = session_->read_concern;
    if (!starts && is_first_of_transaction_) read_concern = {};
  }
  const bool has_number = session_ != nullptr && (is_in_transaction_ || is_as_asked);
  // A write that has become a transaction keeps its concern for the commit.
  const bool has_write_concern = is_as_asked && !(writes && session_ && session_->was_retryable);
  const bool follows_preference =
      preference_.mode != ReadPreference::kPrimary && !writes && purpose != Purpose::kMore;
  if (follows_preference) HurrySecondariesOf(target.shard);
  Call call = router_->caller().Ask(
      target.shard, database_,
      command.With(
          {{"routing", UnlessEmpty(RoutingFor(target, purpose, starts))},
           {"lsid", UnlessEmpty(lsid_)},
           {"txnNumber", has_number ? Value(session_->number) : Value()},
           {"autocommit", OnlyIf(is_in_transaction_, false)},
           {"startTransaction", OnlyIf(starts, true)},
           {"$clusterTime", UnlessEmpty(cluster_time_)},
           {"$readPreference",
            follows_preference || target.secondary ? Value(Doc("mode", "nearest")) : Value()},
           {"readConcern", UnlessEmpty(read_concern)},
           {"writeConcern", OnlyIf(has_write_concern, UnlessEmpty(write_concern_))}}),
      {follows_preference ? preference_ : Preference(), target.secondary});
  if (writes && has_number && !is_in_transaction_) session_->NoteWrite(call);
  return call;
}

Bson Courier::RoutingFor(const Target& target, Purpose purpose, bool starts_transaction) const {
  const bool writes = purpose == Purpose::kWrite;
  if (target.routing.empty()) return target.routing;
  const bool is_retryable = writes && session_ != nullptr && !is_in_transaction_;
  return target.routing.With(
      {{"now", now()},
       {"writes", OnlyIf(writes, true)},
       {"attempt", OnlyIf(is_retryable, std::int64_t{attempt_.count()})},
       {"wasRetryable", OnlyIf(starts_transaction && session_->was_retryable, true)}});
}

// The time that a read waits for may be another shard's. The oplog of a quiet shard would take
// seconds to reach it, unless its primary is sent some read that waits for the same time.
void Courier::HurrySecondariesOf(const std::string& shard) const {
  Value time = read_concern_.Get("afterClusterTime");
  if (time.missing()) time = read_concern_.Get("atClusterTime");
  if (time.missing()) return;
  router_->caller().Ask(shard, "config",
                        Doc({{"find", "version"},
                             {"singleBatch", true},
                             {"readConcern", Doc("afterClusterTime", time)},
                             {"$clusterTime", UnlessEmpty(cluster_time_)}}));
}

Task Courier::SendToAll(std::vector<Target> targets, Bson command, Purpose purpose,
                        std::vector<Bson>& replies) const {
  std::vector<Call> calls;
  calls.reserve(targets.size());
  for (const Target& target : targets) calls.push_back(Send(target, command, purpose));
  co_await AwaitAll(calls);
  for (const Call& call : calls) replies.push_back(ExpectOk(call.reply()));
}

Task Courier::RecoverFromStaleMap(int& tries) const {
  co_await router_->FetchMap();
  // Other shards may have run their part of the statement, and cannot take it back.
  if (is_in_transaction_) Fail(Code::kSnapshotUnavailable, "a chunk moved during the transaction");
  if (++tries == kMaxTries) Fail(Code::kExceededTimeLimit, "chunks keep moving");
}

Errand::Errand(Router& router, Request& request, const Command& command,
               std::shared_ptr<RouterSession> session)
    : Courier(router, request, std::move(session)),
      request_(request),
      command_(command),
      body_(BodyOf(request.message)),
      name_(request.command.value.is_string() ? JoinName(database(), request.command.value.string())
                                              : database()) {}

Errand::Errand(const Errand& whole, Request& part)
    : Courier(whole),
      request_(part),
      command_(document::FindCommand(part.command.name)),
      body_(part.message.body),
      name_(JoinName(part.database, part.CollectionName())) {
  set_database(part.database);
}

void Errand::EvaluateLet() {
  if (!body_.Get("let").is_document()) return;
  document::Context context = request_.NewContext(nullptr, DocumentIn(body_.Get("collation")));
  DefineVariables(let(), context);
  std::string bytes;
  Builder values(bytes);
  for (const Field& field : let()) {
    const Value value = context.variables.Get(context.variables.Find(field.name).value());
    values.Add(field.name, value.missing() ? Value("$$REMOVE") : Value(Doc("$literal", value)));
  }
  values.Finish();
  body_ = body_.With({{"let", Bson(std::move(bytes))}});
}

RouterSession& Errand::RequireTransaction() const {
  if (is_in_transaction()) return *session();
  Fail(Code::kCommandFailed, "{} must be part of a transaction", request_.command.name);
}

Task Errand::FindDatabase(std::string database, bool creates, std::string wanted_shard) const {
  if (IsInternalDatabase(database) || router().map()->primaries.contains(database)) co_return;
  co_await router().FetchMap();
  if (!creates || router().map()->primaries.contains(database)) co_return;
  const Bson create = Doc({{"enableSharding", database},
                           {"primaryShard", OnlyIf(!wanted_shard.empty(), wanted_shard)}});
  Bson reply;
  co_await ChangeMap(create, reply);
  ExpectOk(reply);
  if (!router().map()->primaries.contains(database)) {
    Fail(Code::kStaleConfig, "{} was dropped as it was made", database);
  }
}

Task Errand::ChangeMap(Bson command, Bson& reply) const {
  reply = co_await router().caller().Ask(kConfigSet, "admin", command);
  if (IsOk(reply)) co_await router().FetchMap();
}

document::Context Errand::NewContext(Document collation) const {
  const bool has_own = collation.empty() && sharded() != nullptr;
  return request_.NewContext(nullptr, has_own ? sharded()->collation.view() : collation);
}

std::unique_ptr<document::Cursor> Errand::NewCursor() const {
  document::Arguments& arguments = request_.arguments;
  auto cursor = std::make_unique<document::Cursor>(NewContext(arguments.TakeDocument("collation")));
  const Value first = request_.command.value;
  cursor->collection_name = first.is_string() ? request_.CollectionName() : "$cmd.aggregate";
  cursor->context.allow_disk_use = arguments.TakeBool("allowDiskUse", true);
  arguments.TakeDocument("let");
  DefineVariables(cursor->context.constants.Keep(let()).document(), cursor->context);
  return cursor;
}

Task Errand::PassOn(Target target, Purpose purpose) {
  Call call = Send(target, body_, purpose);
  const Bson reply = co_await call;
  ReplyWith(reply);
  const Document cursor = DocumentIn(reply.Get("cursor"));
  const std::int64_t id = NumberIn(cursor.Get("id"));
  if (id == 0) co_return;
  router().passed_cursors()[id] = {.place = target.OfCursorFrom(call),
                                   .database = database(),
                                   .collection = CollectionOf(StringIn(cursor.Get("ns"))),
                                   .id = id,
                                   .last_used = request_.now,
                                   .times_out = !body_.Get("noCursorTimeout").IsTrue()};
}

void Errand::ReplyWith(const Bson& reply) {
  if (const Value time = reply.Get("operationTime"); !time.missing())
    request_.operation_time = time.timestamp();
  request_.reply.AddFieldsOf(ExpectOk(reply).Without(kAddedByDispatch).view());
  // The shard has aborted its part.
  if (is_in_transaction() &&
      (!reply.Get("writeErrors").missing() || reply.Get("nErrors").IsTrue())) {
    router().sessions().Abort(*session());
  }
}

AbortUnlessDone::~AbortUnlessDone() {
  if (is_done || !courier_.is_in_transaction()) return;
  courier_.router().sessions().Abort(*courier_.session());
}

}  // namespace gemel::sim::sharding
