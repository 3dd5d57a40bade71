#include "cluster_sim/replica_set/admin_commands.h"

#include "cluster_sim/replica_set/member.h"
#include "cluster_sim/replica_set/reconfiguration.h"
#include "document_layer/commands/commands.h"
#include "document_layer/table.h"

namespace gemel::sim::replication {
namespace {

namespace bson = document::bson;
using bson::Value;
using document::Code;
using document::Fail;
using document::Request;
using document::Task;
using std::chrono::seconds;

constexpr Code kAlreadyInitialized{23};
constexpr Code kNotSecondary{95};

Member& MemberOf(const Request& request) {
  request.RequireAdminDatabase();
  return static_cast<Member&>(*request.state.replication);
}

std::int64_t Milliseconds(Duration time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).count();
}

Value DateOf(OpTime entry) {
  return Value::Date(Milliseconds(seconds(document::SecondsOf(entry.time))));
}

Value IdOf(NodeId node) { return Value::Integer(node); }

/// The list of `hello` that a member belongs in.
std::string_view ListOf(const MemberConfig& member) {
  if (member.is_arbiter) return "arbiters";
  return member.priority == 0 ? "passives" : "hosts";
}

void AddHostLists(const LocalMember& local, bson::Builder& reply) {
  for (const std::string_view name : {"hosts", "passives", "arbiters"}) {
    std::string bytes;
    bson::Builder hosts(bytes);
    for (const MemberConfig& member : local.config().members) {
      if (ListOf(member) == name) hosts.Push(local.settings().HostOf(member.node));
    }
    if (hosts.pushed() > 0) reply.Add(name, hosts.FinishArray());
  }
}

void AddStatusOf(Member& self, NodeId node, bson::Builder fields) {
  constexpr std::int32_t kDown = 8;
  LocalMember& local = self.local();
  const bool is_self = node == local.id();
  const Heartbeat own{local.term(), local.role(), local.applied()};
  const Heartbeat* beat = is_self ? &own : self.heartbeats().LastFrom(node);
  fields.Add("_id", IdOf(node))
      .Add("name", local.settings().HostOf(node))
      .Add("health", beat == nullptr ? 0.0 : 1.0)
      .Add("state", beat == nullptr ? kDown : static_cast<std::int32_t>(beat->role))
      .Add("stateStr", beat == nullptr ? "(not reachable/healthy)" : NameOf(beat->role));
  if (!local.config().Find(node)->is_arbiter) {
    OpTime applied = beat == nullptr ? OpTime() : beat->applied;
    // A primary hears of progress at once, and the others only with the next heartbeat.
    if (beat != nullptr && local.is_primary()) {
      applied = std::max(applied, self.source().PositionOf(node));
    }
    applied.AddTo(fields, "optime");
    fields.Add("optimeDate", DateOf(applied));
  }
  const bool fetches = beat != nullptr && beat->role == Role::kSecondary && local.primary();
  fields.Add("syncSourceHost", fetches ? local.settings().HostOf(*local.primary()) : "")
      .Add("syncSourceId", fetches ? IdOf(*local.primary()) : Value(-1))
      .Add("infoMessage", "")
      .Add("configVersion", local.config().version);
  if (is_self) fields.Add("self", true);
}

Task GetStatus(Request& request) {
  Member& self = MemberOf(request);
  request.arguments.Take("initialSync");
  request.arguments.Finish();
  LocalMember& local = self.local();
  const SetConfig& config = local.config();
  request.reply.Add("set", config.name)
      .Add("date", Value::Date(Milliseconds(request.now.time_since_epoch())))
      .Add("myState", static_cast<std::int32_t>(local.role()))
      .Add("term", local.term())
      .Add("heartbeatIntervalMillis", Milliseconds(local.settings().heartbeat_interval))
      .Add("majorityVoteCount", config.majority_of_votes())
      .Add("writeMajorityCount", config.majority_of_copies())
      .Add("votingMembersCount", Value::Integer(std::ssize(config.members)))
      .Add("writableVotingMembersCount", config.CountDataMembers());
  {
    bson::Builder times = request.reply.OpenDocument("optimes");
    local.commit_point().AddTo(times, "lastCommittedOpTime");
    local.commit_point().AddTo(times, "readConcernMajorityOpTime");
    local.applied().AddTo(times, "appliedOpTime");
    local.applied().AddTo(times, "durableOpTime");
  }
  bson::Builder members = request.reply.OpenArray("members");
  for (const MemberConfig& member : config.members) {
    AddStatusOf(self, member.node, members.PushDocument());
  }
  co_return;
}

Task GetConfig(Request& request) {
  LocalMember& local = MemberOf(request).local();
  request.arguments.Finish();
  AddConfig(local, request.reply.OpenDocument("config"));
  co_return;
}

seconds SecondsIn(Value value) {
  if (!value.is_number()) return seconds(0);
  if (value.ToInt64() < 0) Fail(Code::kBadValue, "a period must not be negative");
  return seconds(std::min<std::int64_t>(value.ToInt64(), INT32_MAX));
}

/// Holds back new writes for as long as it lives, so that a secondary can catch up.
class WritePause {
 public:
  explicit WritePause(Member& self) : self_(self) { ++self.elections().hand_overs_waiting; }
  WritePause(const WritePause&) = delete;
  ~WritePause() {
    --self_.elections().hand_overs_waiting;
    self_.local().progress().Notify();
  }

 private:
  Member& self_;
};

Task StepDown(Request& request) {
  constexpr seconds kUsualFreeze{60};
  constexpr seconds kUsualCatchUp{10};
  Member& self = MemberOf(request);
  LocalMember& local = self.local();
  const bool is_forced = request.arguments.TakeFlag("force");
  const Value written_catch_up = request.arguments.Take("secondaryCatchUpPeriodSecs");
  request.arguments.Finish();
  seconds freeze = SecondsIn(request.command.value);
  if (freeze == seconds(0)) freeze = kUsualFreeze;
  const seconds catch_up =
      written_catch_up.missing() && !is_forced ? kUsualCatchUp : SecondsIn(written_catch_up);
  if (freeze < catch_up) {
    Fail(Code::kBadValue, "stepdown period must be longer than secondaryCatchUpPeriodSecs");
  }
  if (!local.is_primary()) Fail(Code::kNotWritablePrimary, "not primary so can't step down");

  const auto has_heir = [&] {
    const std::optional<NodeId> heir = self.elections().FindHeir();
    return heir && self.source().PositionOf(*heir) == local.applied() &&
           local.commit_point() == local.applied();
  };
  const WritePause pause(self);
  co_await local.Await([&] { return !local.is_primary() || has_heir(); }, catch_up);
  if (local.is_primary() && !is_forced && !has_heir()) {
    Fail(Code::kExceededTimeLimit, "No electable secondaries caught up");
  }
  self.elections().Freeze(freeze);
  self.elections().HandOver("it was asked to");
}

Task StepUp(Request& request) {
  constexpr seconds kPatience{2};
  Member& self = MemberOf(request);
  request.arguments.Take("skipDryRun");
  request.arguments.Finish();
  if (self.elections().MayStand()) {
    self.elections().Stand();
    co_await self.local().Await([&] { return self.local().is_primary(); }, kPatience);
  }
  if (!self.local().is_primary()) Fail(Code::kCommandFailed, "Election failed.");
}

Task Freeze(Request& request) {
  Member& self = MemberOf(request);
  request.arguments.Finish();
  if (self.local().is_primary()) Fail(kNotSecondary, "cannot freeze node when primary");
  self.elections().Freeze(SecondsIn(request.command.value));
  co_return;
}

Task Initiate(Request& /*request*/) { Fail(kAlreadyInitialized, "already initialized"); }

/// False if the members are not ready for it yet.
bool TryToReconfigure(const LocalMember& local, bson::Document written) try {
  if (!local.is_primary()) Fail(Code::kNotWritablePrimary, "only the primary can be reconfigured");
  return local.settings().reconfigure(ParseReconfiguration(written, local));
} catch (const BadCommand& refusal) {
  Fail(kInvalidReplicaSetConfig, "{}", refusal.what());
}

Task Reconfigure(Request& request) {
  constexpr seconds kPatience{10};
  constexpr std::chrono::milliseconds kPause{5};
  constexpr Code kCurrentConfigNotCommittedYet{308};
  Member& self = MemberOf(request);
  LocalMember& local = self.local();
  request.arguments.Refuse("force");
  request.arguments.Finish();
  if (!local.settings().reconfigure) document::Unsupported("replSetReconfig in a sharded cluster");
  if (!request.command.value.is_document()) Fail(Code::kBadValue, "a configuration is a document");

  const WritePause pause(self);
  const Duration deadline = local.process().Elapsed() + kPatience;
  while (!TryToReconfigure(local, request.command.value.document())) {
    if (local.process().Elapsed() >= deadline) {
      Fail(kCurrentConfigNotCommittedYet,
           "a member can come or go only while the others are up to date");
    }
    co_await local.Await([] { return false; }, kPause);
  }
}

constexpr document::Command kCommands[] = {
    {"replSetGetStatus", GetStatus},  {"replSetGetConfig", GetConfig},
    {"replSetStepDown", StepDown},    {"replSetStepUp", StepUp},
    {"replSetFreeze", Freeze},        {"replSetInitiate", Initiate},
    {"replSetReconfig", Reconfigure},
};

}  // namespace

const document::Command* FindAdminCommand(std::string_view name) {
  return document::FindRow(kCommands, name);
}

void DescribeMember(LocalMember& local, Request& request) {
  bson::Builder& reply = request.reply;
  const MemberConfig& own = local.own_config();
  AddHostLists(local, reply);
  reply.Add("setName", local.config().name)
      .Add("setVersion", local.config().version)
      .Add(request.command.name == "hello" ? "isWritablePrimary" : "ismaster", local.is_primary())
      .Add("secondary", local.role() == Role::kSecondary);
  if (local.primary()) reply.Add("primary", local.settings().HostOf(*local.primary()));
  if (own.is_arbiter) reply.Add("arbiterOnly", true);
  if (ListOf(own) == "passives") reply.Add("passive", true);
  if (!own.tags.empty()) AddTags(own, reply);
  reply.Add("me", local.settings().HostOf(local.id()));
  if (local.is_primary()) {
    std::string id;
    AppendBig<std::uint32_t>(id, INT32_MAX);
    AppendBig<std::uint64_t>(id, local.term());
    reply.Add("electionId", Value(bson::Type::kObjectId, id));
  }
  if (own.is_arbiter) return;

  // Drivers compare these dates to keep to maxStalenessSeconds.
  bson::Builder last_write = reply.OpenDocument("lastWrite");
  local.applied().AddTo(last_write, "opTime");
  last_write.Add("lastWriteDate", DateOf(local.applied()));
  local.commit_point().AddTo(last_write, "majorityOpTime");
  last_write.Add("majorityWriteDate", DateOf(local.commit_point()));
}

}  // namespace gemel::sim::replication
