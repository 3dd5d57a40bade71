#include "cluster_sim/replica_set/reconfiguration.h"

#include <algorithm>

#include "document_layer/arguments.h"
#include "document_layer/bson/compare.h"

namespace gemel::sim::replication {
namespace {

namespace bson = document::bson;
using bson::Document;
using bson::Type;
using bson::Value;
using document::Arguments;
using document::Code;
using document::Fail;
using document::Unsupported;
using std::chrono::seconds;

constexpr Code kNodeNotFound{74};
constexpr Code kIncompatible{103};
constexpr Code kNodeNotElectable{104};

Value InMilliseconds(Duration time) { return Value::Integer(time / std::chrono::milliseconds(1)); }

void AddSettings(const Settings& settings, bson::Builder& fields) {
  fields.Add("chainingAllowed", false)
      .Add("heartbeatIntervalMillis", InMilliseconds(settings.heartbeat_interval))
      .Add("electionTimeoutMillis", InMilliseconds(settings.election_timeout));
}

void CheckSettingsStay(Document written, const Settings& settings) {
  std::string bytes;
  bson::Builder fields(bytes);
  AddSettings(settings, fields);
  const Document present = fields.Finish();
  for (const bson::Field& setting : written) {
    if (Equal(setting.value, present.Get(setting.name))) continue;
    Unsupported(fmt::format("changing {} by replSetReconfig (see gemel ctl set)", setting.name));
  }
}

/// All but its _id and its host.
MemberConfig TakeMemberOptions(Arguments& fields) {
  MemberConfig member{.is_arbiter = fields.TakeFlag("arbiterOnly")};
  if (const Value priority = fields.Take("priority"); !priority.missing()) {
    if (!priority.is_number() || !(priority.ToDouble() >= 0) ||
        priority.ToDouble() > kHighestPriority) {
      Fail(kInvalidReplicaSetConfig, "a priority is a number from 0 to {}", kHighestPriority);
    }
    member.priority = priority.ToDouble();
  }
  if (member.is_arbiter) member.priority = 0;
  const std::int64_t delay = fields.TakeCount("secondaryDelaySecs").value_or(0);
  member.lag = seconds(std::min<std::int64_t>(delay, INT32_MAX));
  for (const bson::Field& tag : fields.TakeDocument("tags")) {
    if (!tag.value.is_string()) Fail(kInvalidReplicaSetConfig, "the value of a tag is a string");
    member.AddTag(std::string(tag.name), std::string(tag.value.string()));
  }
  if (fields.TakeFlag("hidden")) Unsupported("a hidden member");
  if (!fields.TakeFlag("buildIndexes", true)) Unsupported("a member that builds no indexes");
  if (fields.TakeInteger("votes").value_or(1) != 1) Unsupported("a member that does not vote");
  fields.Finish();
  return member;
}

std::uint16_t PortOf(std::string_view host) {
  const std::size_t colon = host.find(':');
  const std::string_view machine = host.substr(0, colon);
  if (colon == std::string_view::npos || (machine != "127.0.0.1" && machine != "localhost")) {
    Fail(kInvalidReplicaSetConfig, "a member's host is 127.0.0.1:PORT, not '{}'", host);
  }
  return static_cast<std::uint16_t>(ParseNumber(host.substr(colon + 1), 1, UINT16_MAX));
}

void TakeMember(Document written, const LocalMember& primary, Reconfiguration& change) {
  Arguments fields(written, "a member");
  const Value id = fields.Require("_id");
  const std::uint16_t port = PortOf(fields.Require("host", Type::kString).string());
  MemberConfig member = TakeMemberOptions(fields);
  const std::vector<MemberConfig>& present = primary.config().members;
  const auto old = std::ranges::find_if(present, [&](const MemberConfig& other) {
    return primary.settings().endpoints[other.node].port == port;
  });
  if (old == present.end()) {
    if (change.newcomer) Fail(kIncompatible, "only one member can be added at a time");
    change.newcomer = member;
    change.port_of_newcomer = port;
    return;
  }
  if (std::ranges::count(change.members, old->node, &MemberConfig::node) > 0) {
    Fail(kIncompatible, "two members have the port {}", port);
  }
  if (!Equal(id, Value::Integer(old->node)) || member.is_arbiter != old->is_arbiter) {
    Fail(kIncompatible, "a member cannot change its _id or its arbiterOnly");
  }
  member.node = old->node;
  member.is_newcomer = old->is_newcomer;
  // What is shown of a lag is its whole seconds.
  if (member.lag == std::chrono::floor<seconds>(old->lag)) member.lag = old->lag;
  change.members.push_back(member);
}

}  // namespace

void AddTags(const MemberConfig& member, bson::Builder& fields) {
  bson::Builder tags = fields.OpenDocument("tags");
  for (const auto& [name, value] : member.tags) tags.Add(name, value);
}

void AddConfig(const LocalMember& local, bson::Builder config) {
  config.Add("_id", local.config().name)
      .Add("version", local.config().version)
      .Add("term", Value::Integer(local.term()));
  bson::Builder members = config.OpenArray("members");
  for (const MemberConfig& member : local.config().members) {
    bson::Builder fields = members.PushDocument();
    fields.Add("_id", Value::Integer(member.node))
        .Add("host", local.settings().HostOf(member.node))
        .Add("arbiterOnly", member.is_arbiter)
        .Add("buildIndexes", true)
        .Add("hidden", false)
        .Add("priority", member.priority);
    AddTags(member, fields);
    fields.Add("secondaryDelaySecs", std::int64_t{std::chrono::floor<seconds>(member.lag).count()})
        .Add("votes", 1);
  }
  members.Finish();
  config.Add("protocolVersion", std::int64_t{1}).Add("writeConcernMajorityJournalDefault", true);
  bson::Builder settings = config.OpenDocument("settings");
  AddSettings(local.settings(), settings);
}

Reconfiguration ParseReconfiguration(Document written, const LocalMember& primary) {
  const SetConfig& present = primary.config();
  Arguments fields(written, "the configuration");
  if (fields.Require("_id", Type::kString).string() != present.name) {
    Fail(kInvalidReplicaSetConfig, "the name of the set is {}, and cannot change", present.name);
  }
  const std::int64_t version = fields.TakeInteger("version").value_or(0);
  if (version <= present.version || version >= INT32_MAX / 2) {
    Fail(kIncompatible, "the new version must be greater than {}", present.version);
  }
  if (fields.TakeInteger("protocolVersion").value_or(1) != 1) {
    Fail(kIncompatible, "the only protocolVersion is 1");
  }
  fields.Take("term");                                    // The primary sets it.
  fields.TakeFlag("writeConcernMajorityJournalDefault");  // Every member syncs anyway.
  CheckSettingsStay(fields.TakeDocument("settings"), primary.settings());
  Reconfiguration change{.version = static_cast<std::int32_t>(version)};
  for (const Value member : fields.Require("members", Type::kArray).elements()) {
    if (!member.is_document()) Fail(kInvalidReplicaSetConfig, "a member is a document");
    TakeMember(member.document(), primary, change);
  }
  fields.Finish();

  for (const MemberConfig& old : present.members) {
    const auto kept = std::ranges::find(change.members, old.node, &MemberConfig::node);
    const bool stays = kept != change.members.end();
    if (old.node == primary.id() && (!stays || kept->priority == 0)) {
      Fail(stays ? kNodeNotElectable : kNodeNotFound,
           "the primary must stay a member that can be elected. Step it down first");
    }
    if (stays) continue;
    if (change.leaver || change.newcomer) {
      Fail(kIncompatible, "only one member can be added or removed at a time");
    }
    change.leaver = old.node;
  }
  return change;
}

}  // namespace gemel::sim::replication
