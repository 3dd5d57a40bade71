#include "cluster_sim/documents/replica_set.h"

#include <algorithm>

#include "base/random.h"
#include "cluster_sim/controls/controls.h"
#include "cluster_sim/replica_set/member.h"

namespace gemel::sim {
namespace {

using replication::kMostMembers;
using replication::Member;
using replication::MemberConfig;

std::string MemberName(NodeId node) { return fmt::format("member{}", node + 1); }

[[noreturn]] void FailAsFull() {
  throw BadCommand("a replica set has at most {} members", kMostMembers);
}

void AddNewMember(ReplicaSetCluster& set, Words& words, const OnAnswer& on_answer) {
  MemberConfig member;
  member.TakeOptions(words);
  words.ExpectEnd();
  const NodeId node = set.Add(std::move(member));
  AnswerWhenSettled(set, [&set, node, on_answer](Answer answer) {
    if (!answer.is_failure) {
      answer.detail = fmt::format("{} is at {}", set.NameOf(node), set.settings().HostOf(node));
    }
    on_answer(answer);
  });
}

void RemoveMember(ReplicaSetCluster& set, Words& words, const OnAnswer& on_answer) {
  const NodeId node = TakeNode(set, words);
  words.ExpectEnd();
  set.Remove(node);
  AnswerWhenSettled(set, on_answer);
}

std::vector<Control> GatherControls() {
  std::vector<Control> controls(DocumentCluster::Controls().begin(),
                                DocumentCluster::Controls().end());
  controls.push_back({"add-member", "[priority=N] [lag=TIME] [tags=NAME:VALUE,...]",
                      "Let a new member join the replica set, and copy its data",
                      ControlOf<ReplicaSetCluster, AddNewMember>});
  controls.push_back({"remove-member", "MEMBER", "Take a member out of the replica set",
                      ControlOf<ReplicaSetCluster, RemoveMember>});
  return controls;
}

}  // namespace

ReplicaSetCluster::ReplicaSetCluster(Random& random, const KernelOptions& options,
                                     DocumentDisks& disks)
    : DocumentCluster(random, options, disks) {
  settings().reconfigure = std::bind_front(&ReplicaSetCluster::Reconfigure, this);
}

std::span<const Control> ReplicaSetCluster::Controls() {
  static const std::vector<Control> controls = GatherControls();
  return controls;
}

std::vector<Control> ReplicaSetCluster::OwnControls() const { return GatherControls(); }

bool ReplicaSetCluster::ReadTopology(std::string_view verb, Words& words) {
  if (std::ranges::count(kTopologyVerbs, verb) == 0) return false;
  const std::size_t count =
      verb == "members" ? ParseNumber(words.Take("how many"), 1, kMostMembers) : 1;
  Place place;
  if (verb == "arbiter") {
    place.member = {.priority = 0, .is_arbiter = true};
  } else {
    place.member.TakeOptions(words);
  }
  // These three are for a data folder's record.
  if (const auto version = words.TakeOption("version")) {
    recorded_version_ = static_cast<std::int32_t>(ParseNumber(*version, 1, INT32_MAX));
  }
  place.member.is_newcomer = ParseChoice(words.TakeOption("added").value_or("no"), "yes", "no");
  place.is_removed = ParseChoice(words.TakeOption("removed").value_or("no"), "yes", "no");
  words.ExpectEnd();
  places_.insert(places_.end(), count, place);
  if (std::cmp_greater(std::ranges::count(places_, false, &Place::is_removed), kMostMembers)) {
    FailAsFull();
  }
  return true;
}

std::string ReplicaSetCluster::TopologyText() const {
  std::string text;
  for (const auto& [member, is_removed] : places_) {
    const bool has_version = text.empty() && recorded_version_ > 0;
    text +=
        fmt::format("{}{}{}{}{}\n", member.is_arbiter ? "arbiter" : "member", member.OptionsText(),
                    member.is_newcomer ? " added=yes" : "", is_removed ? " removed=yes" : "",
                    has_version ? fmt::format(" version={}", recorded_version_) : "");
  }
  return text;
}

void ReplicaSetCluster::Found() {
  const auto can_lead = [](const Place& place) {
    return !place.is_removed && place.member.priority > 0;
  };
  if (std::ranges::none_of(places_, can_lead)) throw BadCommand("no member could be primary");
  disks().Record(TopologyText());
  for (const Place& place : places_) {
    const NodeId node = AddMember(set_, MemberName(kernel().size()), place.member);
    // Drivers go by the version, which must not fall when the cluster is started again.
    if (place.member.is_newcomer) ++set_.version;
    if (place.is_removed) Retire(node);
  }
  set_.version = std::max(set_.version, recorded_version_);
  StartSet(set_);
}

// One that leaves may be down, which is the usual reason to remove it.
bool ReplicaSetCluster::IsReadyToChange(std::optional<NodeId> leaver) {
  Member* primary = PrimaryOf(set_);
  const auto is_up_to_date = [&](const MemberConfig& member) {
    if (member.node == leaver) return true;
    return IsServing(member.node) &&
           FindMember(member.node)->local().term() == primary->local().term() &&
           (member.is_arbiter ||
            primary->source().PositionOf(member.node) == primary->local().applied());
  };
  return IsSettled() && std::ranges::all_of(set_.members, is_up_to_date);
}

void ReplicaSetCluster::CheckReadyToChange(std::optional<NodeId> leaver) {
  if (IsReadyToChange(leaver)) return;
  throw BadCommand(
      "the members can change only while all are up, and have caught up with a primary");
}

NodeId ReplicaSetCluster::Add(MemberConfig member) {
  CheckReadyToChange(std::nullopt);
  const NodeId node = Join(std::move(member), 0);
  Publish(set_.version + 1);
  return node;
}

void ReplicaSetCluster::Remove(NodeId node) {
  CheckReadyToChange(node);
  if (PrimaryOf(set_)->local().id() == node) {
    throw BadCommand("{} is the primary. Elect another first", NameOf(node));
  }
  const std::int32_t version = set_.version + 1;
  Leave(node);
  Publish(version);
}

bool ReplicaSetCluster::Reconfigure(const replication::Reconfiguration& change) {
  if (change.newcomer && NextPort() != 0 && NextPort() != change.port_of_newcomer) {
    throw BadCommand("the members' ports follow one another, and the next is {}", NextPort());
  }
  if ((change.newcomer || change.leaver) && !IsReadyToChange(change.leaver)) return false;
  if (change.newcomer) Join(*change.newcomer, change.port_of_newcomer);
  if (change.leaver) Leave(*change.leaver);
  for (const MemberConfig& member : change.members) {
    MemberConfig& present = *std::ranges::find(set_.members, member.node, &MemberConfig::node);
    if (member.lag != present.lag) SetLag(member.node, member.lag);
    // Like one that the control `lag` sets, a delay lasts only until a reset or a restart.
    MemberConfig& recorded = places_[member.node].member;
    recorded.priority = present.priority = member.priority;
    recorded.tags = present.tags = member.tags;
  }
  Publish(change.version);
  return true;
}

NodeId ReplicaSetCluster::Join(MemberConfig member, std::uint16_t port) {
  if (set_.members.size() == kMostMembers) FailAsFull();
  member.is_newcomer = true;
  const NodeId node = AddMember(set_, MemberName(kernel().size()), member);
  places_.push_back({std::move(member)});
  if (port != 0) settings().endpoints[node].port = port;
  try {
    Start(node);
  } catch (const std::runtime_error& failure) {  // Its port is taken.
    Leave(node);
    Publish(set_.version);
    throw BadCommand("{} cannot start: {}", NameOf(node), failure.what());
  }
  return node;
}

void ReplicaSetCluster::Leave(NodeId node) {
  places_[node].is_removed = true;
  Retire(node);
}

void ReplicaSetCluster::Publish(std::int32_t version) {
  recorded_version_ = set_.version = version;
  disks().Record(TopologyText());
  AnnounceChangeOf(set_);
}

std::optional<NodeId> ReplicaSetCluster::Select(ReadPreference preference) {
  std::optional<NodeId> primary;
  if (Member* member = PrimaryOf(set_)) primary = member->local().id();
  std::vector<NodeId> secondaries;
  for (const MemberConfig& member : set_.members) {
    if (IsServing(member.node) &&
        FindMember(member.node)->local().role() == replication::Role::kSecondary) {
      secondaries.push_back(member.node);
    }
  }

  const std::vector<NodeId> suitable = SuitableMembers(preference, primary, secondaries);
  if (suitable.empty()) return std::nullopt;
  return suitable[kernel().random().Below(suitable.size())];
}

std::string ReplicaSetCluster::Uri() const {
  std::string hosts;
  for (const MemberConfig& member : set_.members) {
    hosts.append(hosts.empty() ? "" : ",").append(settings().HostOf(member.node));
  }
  return fmt::format("mongodb://{}/?replicaSet={}", hosts, kName);
}

}  // namespace gemel::sim
