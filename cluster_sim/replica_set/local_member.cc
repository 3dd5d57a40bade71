#include "cluster_sim/replica_set/local_member.h"

#include "document_layer/commands/request.h"

namespace gemel::sim::replication {
namespace {

namespace bson = document::bson;
using storage::kDefaultSpace;

constexpr std::string_view kMemberKey = "\xFFmember";

}  // namespace

std::string_view NameOf(Role role) {
  switch (role) {
    case Role::kPrimary:
      return "PRIMARY";
    case Role::kSecondary:
      return "SECONDARY";
    case Role::kSyncing:
      return "STARTUP2";
    case Role::kArbiter:
      break;
  }
  return "ARBITER";
}

storage::KeyRange DataKeys() { return {"\x01", std::string(kMemberKey)}; }

LocalMember::LocalMember(Process& process, const SetConfig& config, const Settings& settings)
    : process_(process),
      config_(config),
      settings_(settings),
      undo_log_(process.disk()),
      wire_(undo_log_, process, process.random(), settings.server) {
  state().oplog.Follow();
  state().store.history().Pin(commit_point_.time);
  SetCommitPoint({});
  Load();
  if (own_config().is_arbiter) {
    role_ = Role::kArbiter;
  } else if (resync_from_ || (own_config().is_newcomer && applied() == OpTime())) {
    BeginSync();
  }
}

LocalMember::~LocalMember() = default;

void LocalMember::Load() {
  const std::optional<std::string_view> stored = process_.disk().Get(kDefaultSpace, kMemberKey);
  if (!stored) return;
  const bson::Document fields(*stored);
  term_ = fields.Get("term").integer();
  voted_for_ = fields.Get("votedFor").ExactInteger();
  if (const bson::Value from = fields.Get("resyncFrom"); !from.missing()) {
    resync_from_ = OpTime::Of(from.document());
  }
}

void LocalMember::Save() {
  std::string bytes;
  bson::Builder fields(bytes);
  fields.Add("term", term_);
  if (voted_for_) fields.Add("votedFor", std::int64_t{*voted_for_});
  if (resync_from_) resync_from_->AddTo(fields, "resyncFrom");
  process_.Put(kMemberKey, fields.Finish().bytes());
}

void LocalMember::Announce() {
  state().topology.Change();
  progress_.Notify();
  announcement_ = process_.After(Duration::zero(), [this] {
    for (const Action& listener : listeners_) listener();
  });
}

bool LocalMember::HearOf(Term term) {
  if (term <= term_) return term == term_;
  StepDown("it has heard of a later term");
  term_ = term;
  voted_for_.reset();
  primary_.reset();
  Save();
  Announce();
  return true;
}

void LocalMember::Vote(NodeId candidate) {
  voted_for_ = candidate;
  Save();
}

void LocalMember::Follow(std::optional<NodeId> primary) {
  if (std::exchange(primary_, primary) != primary) Announce();
}

void LocalMember::BecomePrimary() {
  role_ = Role::kPrimary;
  primary_ = id();
  state().oplog.Lead(term_);
  // What clients have already written is read from the oplog, so their retries are recognised.
  state().sessions.Forget();
  // Counting copies commits only an entry of the present term, and the older ones with it.
  WriteNoOp("new primary");
  Announce();
}

void LocalMember::StepDown(std::string_view reason) {
  if (!is_primary()) return;
  process_.Note("stepped down", "{}", reason);
  role_ = Role::kSecondary;
  primary_.reset();
  state().oplog.Follow();
  state().sessions.AbortAll();
  Announce();
}

OpTime LocalMember::applied() {
  if (role_ == Role::kSyncing) return {};  // Its disk holds part of a copy.
  const document::Timestamp latest = state().oplog.latest();
  if (latest != last_seen_.time) {
    const std::optional<bson::Document> entry = state().oplog.EntryAt(latest);
    last_seen_ = entry ? OpTime::Of(*entry) : OpTime();
  }
  return last_seen_;
}

OpTime LocalMember::vouched_for() { return resync_from_ ? *resync_from_ : applied(); }

std::optional<OpTime> LocalMember::LastEntryUpTo(OpTime bound) {
  document::Oplog& oplog = state().oplog;
  if (bound >= applied()) return applied();
  const std::optional<bson::Document> same_time = oplog.EntryAt(bound.time);
  if (same_time && OpTime::Of(*same_time) == bound) return bound;

  document::Scan entries(state().store, document::RecordsFrom(document::kOplogId, 0),
                         document::Direction::kBackward);
  while (entries.Next()) {
    const OpTime entry = OpTime::Of(bson::Document(entries.value()));
    if (entry <= bound) return entry;
  }
  return oplog.dropped_through() == 0 ? std::optional(OpTime()) : std::nullopt;
}

void LocalMember::WriteNoOp(std::string_view message) {
  std::string bytes;
  storage::WriteBatch nothing;
  state().oplog.Write(nothing, {.kind = document::OplogEntry::kNoOp,
                                .object = bson::Builder(bytes).Add("msg", message).Finish()});
}

void LocalMember::AdvanceCommitPoint(OpTime point) {
  if (point > commit_point_) SetCommitPoint(point);
}

// The pin keeps the old values that a read at the commit point needs.
void LocalMember::SetCommitPoint(OpTime point) {
  state().store.history().Pin(point.time);
  state().store.history().Unpin(std::exchange(commit_point_, point).time);
  undo_log_.ForgetBefore(point.time);
  state().oplog.SetCommitted(point.time);
  progress_.Notify();
}

void LocalMember::BeginSync() {
  resync_from_ = vouched_for();
  role_ = Role::kSyncing;
  Save();
  process_.EraseRange(DataKeys());
  Reload();
}

void LocalMember::FinishSync() {
  resync_from_.reset();
  role_ = Role::kSecondary;
  Save();
  Reload();
}

void LocalMember::Reload() {
  state().cursors.KillIf([](std::string_view /*session*/) { return true; });
  database().Reload();
  undo_log_.Reload();
  last_seen_ = {};
  SetCommitPoint({});
  Announce();
}

document::Task LocalMember::Await(std::function<bool()> condition,
                                  std::optional<Duration> patience) {
  bool has_run_out = false;
  Timer timer;
  if (patience && !condition()) {
    timer = process_.After(*patience, [&] {
      has_run_out = true;
      progress_.Notify();
    });
  }
  while (!has_run_out && !condition()) {
    state().budget.Sleep({.signal = &progress_});
    co_await document::YieldIfSpent(state().budget);
  }
}

}  // namespace gemel::sim::replication
