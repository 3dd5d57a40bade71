#include "cluster_sim/sharding/shard/shard.h"

#include <algorithm>

#include "document_layer/plan/horizon.h"
#include "document_layer/store/transaction.h"

namespace gemel::sim::sharding {
namespace {

using document::Collection;
using document::Condition;
using document::Role;

/// For a command that is sent only for its transaction or its write concern.
Task DoNothing(Shard& /*shard*/, Request& /*request*/) { co_return; }

Task CatchUp(Shard& shard, Request& /*request*/) {
  shard.WriteNoOp();
  return shard.AwaitMajority();
}

/// Adds to each row the index key that found it. The router needs the rest, to merge in order.
class RowsWithKeys final : public document::Stage {
 public:
  explicit RowsWithKeys(document::StagePtr rows) : Stage("RETURN_KEY", std::move(rows)) {}

 private:
  document::Pull Produce(document::Row& row) override {
    const document::Pull pull = input().Next(row);
    if (pull != document::Pull::kRow) return pull;
    const std::optional<std::string> key = IndexKeyOf(row);
    shown_ = Bson(row.document).With({{kIndexKeyField, key ? Document(*key) : Document()}});
    row.document = shown_.view();
    return pull;
  }

  Bson shown_;
};

Task FindWithKeys(Request& request) {
  std::unique_ptr<document::Cursor> cursor = PlanFind(request);
  cursor->plan = std::make_unique<RowsWithKeys>(std::move(cursor->plan));
  return ReplyWithCursor(request, std::move(cursor), {document::FirstBatch::kDefaultSize});
}

/// Which statements of a retryable write have run here. No earlier attempt will run another.
Task ListStatementsRun(Shard& shard, Request& request) {
  shard.FenceOff(request.options.session_id, Duration(NumberIn(request.arguments.Take("attempt"))));
  Builder run = request.reply.OpenArray("run");
  const std::int64_t count = NumberIn(request.command.value);
  for (std::int32_t id = 0; id < count && request.session != nullptr; ++id) {
    if (request.session->WriteOf(id)) run.Push(id);
  }
  co_return;
}

constexpr Command kCommands[] = {
    {"_shardsvrFreeze", CommandOf<Shard, Freeze>},
    {"_shardsvrSettle", CommandOf<Shard, Settle>},
    {kDeleteOrphans, CommandOf<Shard, DeleteOrphans>},
    {"_shardsvrPrepareForSharding", CommandOf<Shard, PrepareForSharding>},
    {"_shardsvrDescribe", CommandOf<Shard, DescribeCollections>},
    {"_shardsvrDefine", CommandOf<Shard, DefineCollection>},
    {"_shardsvrMeasure", CommandOf<Shard, MeasureRanges>},
    {"_shardsvrCountOwned", CommandOf<Shard, CountOwned>},
    {"_shardsvrClone", CommandOf<Shard, CloneRange>},
    {"_shardsvrTransferChanges", CommandOf<Shard, TransferChanges>},
    {"_shardsvrBeginReceiving", CommandOf<Shard, BeginReceiving>},
    {"_shardsvrReceive", CommandOf<Shard, Receive>},
    {"_shardsvrListStatementsRun", CommandOf<Shard, ListStatementsRun>, Role::kWrites},
    {"_shardsvrJoinTransaction", CommandOf<Shard, DoNothing>, Role::kReads},
    {"_shardsvrAwaitCopies", CommandOf<Shard, DoNothing>, Role::kWrites},
    {"_shardsvrFindWithKeys", FindWithKeys, Role::kReads},
    {"_shardsvrCatchUp", CommandOf<Shard, CatchUp>},
    {"prepareTransaction", CommandOf<Shard, PrepareTransaction>, Role::kEndsTransaction},
    {"_shardsvrFinishTransaction", CommandOf<Shard, FinishTransaction>},
    {kResolveTransactions, CommandOf<Shard, ResolveTransactions>},
};

/// The collections that a command names, and their databases.
std::vector<std::string> NamesIn(Document routing) {
  std::vector<std::string> names;
  for (const std::string& name : StringsIn(routing.Get("names"))) {
    names.push_back(name);
    names.push_back(DatabaseOf(name));
  }
  return names;
}

/// The first of them, which it is about. Empty for a router's scratch collection.
std::string SubjectOf(Document routing) {
  return StringIn(DocumentIn(routing.Get("names")).First().value);
}

/// Decides what becomes of an update that changes the shard key. The rules are MongoDB's.
struct KeyGuard {
  bool operator()(const Document* before, Document after, bool is_of_many) const {
    const std::optional<std::string> key = placement->key->KeyOf(after);
    if (!key) Fail(Code::kNotSingleValueField, "a field of a shard key cannot be an array");
    if (before == nullptr) return placement->owned.Contains(*key);
    if (placement->key->KeyOf(*before) == key) return true;
    if (is_of_many) Fail(Code::kInvalidOptions, "an update of many cannot change a shard key");
    if (!options.transaction_number) {
      Fail(Code::kIllegalOperation,
           "only a transaction or a retryable write can change a shard key");
    }
    if (placement->owned.Contains(*key)) return true;
    if (!is_alone) {
      Fail(Code::kInvalidOptions,
           "an update that moves a document to another shard must be the only write of its batch");
    }
    if (!options.is_in_transaction) Fail(kWouldChangeOwningShard, "this takes a transaction");
    *emigrant = Bson(after);
    return false;
  }

  std::shared_ptr<const Placement> placement;
  document::RequestOptions options;
  bool is_alone = false;
  std::shared_ptr<Bson> emigrant = std::make_shared<Bson>();
};

/// A retryable write that has written nothing may be sent again as a transaction of its number.
void FreeNumberOf(const Request& request) {
  document::Sessions& sessions = request.state.sessions;
  const auto session = sessions.Use(request.options.session_id, request.now);
  if (session->number() == request.options.transaction_number &&
      session->phase() == document::LogicalSession::Phase::kRetryableWrite &&
      !session->WriteOf(0)) {
    sessions.End(request.options.session_id);
  }
}

}  // namespace

class Shard::Writing {
 public:
  Writing(Shard& shard, const std::vector<std::string>& names) : all_(shard.being_written_) {
    for (const std::string& name : names) own_.push_back(all_.insert(name));
  }
  Writing(const Writing&) = delete;
  ~Writing() {
    for (const auto entry : own_) all_.erase(entry);
  }

 private:
  std::multiset<std::string>& all_;
  std::vector<std::multiset<std::string>::iterator> own_;
};

Shard::Shard(replication::LocalMember& member, const Directory& directory,
             const Mechanisms& mechanisms)
    : PrimaryRole(member, directory, mechanisms, kCommands) {}

void Shard::Tick() {
  std::erase_if(fences_, [this](const auto& fence) {
    return process().Elapsed() - fence.second > document::Sessions::kIdleLimit;
  });
  if (!prepared_.Overdue().empty()) StartChore(kResolveTransactions);
  for (const std::string& name : placements_.Names()) {
    const auto placement = placements_.Of(name);
    if (placement->orphans.empty() || placements_.IsRead(name, placement->orphans)) continue;
    return StartChore(kDeleteOrphans);
  }
}

Task Shard::Run(Request& request, const Command& command) {
  const Document routing =
      Callee::HasBrought(request) ? request.arguments.TakeDocument("routing") : Document();
  if (routing.empty()) return PrimaryRole::Run(request, command);
  if (const Value now = routing.Get("now"); !now.missing()) {
    request.routed_at = Time(Duration(NumberIn(now)));
  }
  const bool may_be_secondary = !routing.Get("owned").missing() && !routing.Get("writes").IsTrue();
  if (may_be_secondary && (!is_primary() || command.name == "getMore")) {
    return RunOnSecondary(request, command, routing);
  }
  return WhilePrimary(RunRouted(request, command, routing), routing.Get("fromMigrate").IsTrue());
}

Task Shard::RunRouted(Request& request, const Command& command, Document routing) {
  const std::vector<std::string> names = NamesIn(routing);
  // These two must not miss a transaction that another shard has already committed.
  const bool sees_all_commits =
      (request.options.starts_transaction && request.options.wants_snapshot) ||
      request.arguments.TakeDocument("readConcern").Get("level").IsIdenticalTo("linearizable");
  const std::vector<Bson> in_doubt = sees_all_commits ? prepared_.Ids() : std::vector<Bson>();
  const std::function<bool()> may_start = [&] {
    return MayStart(request, names) && !prepared_.HasAnyOf(in_doubt);
  };
  co_await Await(may_start, "a migration or a commit to end");
  for (const std::string& name : names) CheckVersion(request, *placements_.Of(name), routing);
  CheckAttempt(request, routing);
  if (routing.Get("wasRetryable").IsTrue()) FreeNumberOf(request);

  for (const Value id : ElementsIn(routing.Get("stmtIds"))) {
    const std::int64_t number =
        std::clamp<std::int64_t>(NumberIn(id), 0, document::kMaxWritesInBatch);
    request.statement_ids.push_back(static_cast<std::int32_t>(number));
  }
  const KeyGuard guard{placements_.Of(SubjectOf(routing)), request.options,
                       routing.Get("isAlone").IsTrue()};
  const std::shared_ptr<document::Horizon> horizon = HorizonOf(routing);
  if (guard.placement->key) horizon->keeps_updated = guard;
  request.horizon = horizon;
  std::optional<Writing> writing;
  if (routing.Get("writes").IsTrue()) writing.emplace(*this, names);
  if (request.role == Role::kReads || request.role == Role::kWrites) {
    load_ += std::max<std::int64_t>(1, std::ssize(request.statement_ids));
  }
  co_await RunInSession(request, command);
  if (!guard.emigrant->empty()) request.reply.Add(kEmigrant, *guard.emigrant);
}

// The primary does not know of this reader, and deletes a chunk that has left without waiting for
// it. So each batch is good only if nothing has changed hands by the time that it is complete.
Task Shard::RunOnSecondary(Request& request, const Command& command, Document routing) {
  const bool opens = command.name != "getMore";
  if (opens) {
    const std::function<bool()> may_start = [&] { return HasCaughtUpWith(routing); };
    co_await Await(may_start, "a migration to reach this secondary");
    for (const std::string& name : NamesIn(routing)) {
      CheckVersion(request, *placements_.Of(name), routing);
    }
    request.horizon = HorizonOf(routing);
    process().Count("read on a secondary");
  }
  co_await RunInSession(request, command);
  if (!HasChangedSince(routing)) co_return;
  Fail(opens ? Code::kStaleConfig : Code::kQueryPlanKilled,
       "a chunk moved while a secondary of {} was being read", name());
}

bool Shard::HasChangedSince(Document routing) {
  return std::ranges::any_of(NamesIn(routing), [&](const std::string& name) {
    return placements_.Of(name)->version > NumberIn(routing.Get("version"));
  });
}

bool Shard::HasCaughtUpWith(Document routing) {
  if (HasChangedSince(routing)) return true;  // It is the router that is behind.
  const auto is_frozen = [this](const std::string& name) {
    return placements_.Of(name)->is_frozen;
  };
  const auto placement = placements_.Of(SubjectOf(routing));
  return std::ranges::none_of(NamesIn(routing), is_frozen) &&
         placement->owned == KeyRanges::FromBson(routing.Get("owned")) &&
         placement->version >= NumberIn(routing.Get("arrivedAt")) &&
         placements_.VersionOf(placement->name) >= NumberIn(routing.Get("databaseArrivedAt"));
}

void Shard::FenceOff(std::string_view session_id, Duration attempt) {
  Duration& fence = fences_[std::string(session_id)];
  fence = std::max(fence, attempt);
}

void Shard::CheckAttempt(const Request& request, Document routing) {
  const Value attempt = routing.Get("attempt");
  const auto fence = fences_.find(request.options.session_id);
  if (attempt.missing() || fence == fences_.end() || Duration(attempt.integer()) >= fence->second) {
    return;
  }
  process().Note("late write refused", "{} has been sent again", request.command.name);
  Fail(Code::kTransactionTooOld, "this write has been sent again since");
}

bool Shard::MayStart(const Request& request, const std::vector<std::string>& names) {
  if (prepared_.IsAnyUnguarded()) {
    StartChore(kResolveTransactions);
    return false;
  }
  // A freeze waits for transactions, so they cannot wait for it.
  return request.options.is_in_transaction ||
         std::ranges::none_of(
             names, [this](const std::string& name) { return placements_.Of(name)->is_frozen; });
}

void Shard::CheckVersion(const Request& request, const Placement& placement, Document routing) {
  if (placement.version > NumberIn(routing.Get("version"))) {
    process().Note("stale router", "{} changed in version {}", placement.name, placement.version);
    Fail(Code::kStaleConfig, "{} has changed hands on {}", placement.name, name());
  }
  const bool is_collection = placement.name != DatabaseOf(placement.name);
  if (is_collection && placement.version < NumberIn(routing.Get("arrivedAt"))) {
    if (!placement.is_frozen) Fail(Code::kNotWritablePrimary, "a later primary has had a chunk");
  }
  // A snapshot from before a migration lacks what that has brought.
  if (request.transaction != nullptr && request.transaction->time() < placement.since) {
    Fail(Code::kStaleConfig, "{} changed hands while a majority read was waiting", placement.name);
  }
  const document::RequestOptions& options = request.options;
  std::optional<document::Timestamp> snapshot = options.snapshot_time;
  if (options.is_in_transaction && !options.starts_transaction) {
    const auto session = state().sessions.Use(options.session_id, request.now);
    if (session->transaction() != nullptr) snapshot = session->transaction()->time();
  }
  if (placement.is_frozen || (snapshot && *snapshot < placement.since)) {
    Fail(Code::kSnapshotUnavailable, "{} has changed hands since the snapshot", placement.name);
  }
}

std::shared_ptr<document::Horizon> Shard::HorizonOf(Document routing) {
  const auto placement = placements_.Pin(placements_.Of(SubjectOf(routing)));
  // A write to many shards that is tried again is not for the keys that it has dealt with.
  const KeyRanges done = KeyRanges::FromBson(routing.Get("done"));
  const std::optional<std::int64_t> led_in = is_primary() ? std::optional(term()) : std::nullopt;
  const auto is_visible = [this, placement, done, led_in](Value stored) {
    // The next primary does not know of this reader, and may delete orphans.
    if (led_in) CheckPrimaryIn(*led_in);
    const std::optional<std::string> key = placement->key->KeyOf(stored.document());
    if (key && placement->owned.Contains(*key)) return !done.Contains(*key);
    process().Count("orphan hidden");
    return false;
  };
  const auto filter = std::make_shared<const Condition>(
      Condition{.kind = Condition::Kind::kDocument, .name = "$shardingFilter", .test = is_visible});

  const auto horizon = std::make_shared<document::Horizon>();
  horizon->filter_of = [this, placement, filter](const Collection& read) -> const Condition* {
    if (read.full_name() == placement->name) {
      return placement->key && mechanisms().filters_orphans ? filter.get() : nullptr;
    }
    if (!placements_.Of(read.full_name())->key) return nullptr;
    Fail(Code::kCommandOnShardedViewNotSupportedOnMongod,
         "{} is sharded, and one shard cannot read it for a view or a stage", read.full_name());
  };
  horizon->check_replaceable = [this](const Collection& old) {
    if (!placements_.Of(old.full_name())->key) return;
    Fail(Code::kIllegalOperation, "{} is sharded, and cannot be replaced", old.full_name());
  };
  return horizon;
}

bool Shard::IsBeingWritten(std::string_view name) {
  if (being_written_.contains(std::string(name)) || prepared_.IsAnyUnguarded()) return true;
  for (document::Transaction* transaction : state().store.writers()) {
    for (const auto& use : transaction->uses()) {
      const Collection& used = *use.collection;
      if ((use.is_written || used.is_uncommitted) &&
          (used.database == name || used.full_name() == name)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace gemel::sim::sharding
