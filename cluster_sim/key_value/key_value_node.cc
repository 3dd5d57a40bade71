#include "cluster_sim/key_value/key_value_node.h"

#include <xxhash.h>

#include <algorithm>

#include "base/random.h"

namespace gemel::sim {
namespace {

using Outcome = KeyValueResult::Outcome;

constexpr int kUsualCopies = 3;
constexpr std::size_t kLongestName = 65'535;

std::optional<int> TakeCount(Words& words, std::string_view option) {
  const std::optional<std::string> text = words.TakeOption(option);
  if (!text) return std::nullopt;
  return ParseNumber(*text, 1, INT16_MAX);
}

}  // namespace

void KeyValueRequest::TakeOptions(Words& words) {
  copies = TakeCount(words, "n");
  read_quorum = TakeCount(words, "r");
  write_quorum = TakeCount(words, "w");
  is_sloppy = ParseChoice(words.TakeOption("quorum").value_or("sloppy"), "sloppy", "strict");
  if (const auto text = words.TakeOption("context")) {
    context = ParseClock(text->substr(0, text->find('~')));
    if (*text != ContextText(context)) throw BadCommand("the context is not one of this key");
  }
}

std::string KeyValueRequest::ContextText(const VectorClock& clock) const {
  const std::string text = FormatClock(clock);
  const std::string subject = name_space + '\0' + key + '\0' + text;
  return fmt::format("{}~{:08x}", text, XXH32(subject.data(), subject.size(), 0));
}

KeyValueNode::KeyValueNode(Process& process, Membership& membership, const RingSettings& settings)
    : process_(process),
      membership_(membership),
      settings_(settings),
      replica_(process, membership, settings) {
  process_.Serve<IssueWrite>([this](NodeId, const IssueWrite& write, const auto& respond) {
    if (recent_writes_.IsNew(write.id)) Issue(write, respond);
  });
}

KeyValueNode::Plan KeyValueNode::MakePlan(const KeyValueRequest& request,
                                          std::optional<int> quorum) {
  Plan plan{.name = request.name_space + '\0' + request.key};
  if (request.name_space.empty() || request.key.empty() || plan.name.size() > kLongestName ||
      request.name_space.find('\0') != std::string::npos) {
    throw BadCommand("a key needs a namespace and a name, of at most {} bytes in all",
                     kLongestName);
  }
  const int nodes = static_cast<int>(membership_.Members().size());
  plan.copies = request.copies.value_or(std::min(kUsualCopies, nodes));
  plan.needed = quorum.value_or(plan.copies / 2 + 1);
  if (plan.copies > nodes) throw BadCommand("n is {}, and there are {} nodes", plan.copies, nodes);
  if (plan.needed > plan.copies)
    throw BadCommand("r and w cannot exceed n, which is {}", plan.copies);

  std::vector<NodeId> down;
  for (const NodeId node : replica_.HomeOf(plan.name, plan.copies).replicas) {
    membership_.IsUp(node) ? plan.targets.push_back(node) : down.push_back(node);
  }
  if (down.empty() || !request.is_sloppy) return plan;

  // The walk goes on round the ring, past the key's own replicas.
  const std::vector<NodeId> walk = replica_.HomeOf(plan.name, nodes).replicas;
  for (std::size_t step = plan.copies; step < walk.size() && !down.empty(); ++step) {
    if (!membership_.IsUp(walk[step])) continue;
    plan.targets.push_back(walk[step]);
    plan.stand_ins[walk[step]] = down.front();
    down.erase(down.begin());
  }
  return plan;
}

std::optional<KeyValueResult> KeyValueNode::Plan::Refusal() const {
  if (std::ssize(targets) >= needed) return std::nullopt;
  return KeyValueResult{Outcome::kUnavailable,
                        fmt::format("it needs {} nodes, and has {}", needed, targets.size())};
}

KeyValueResult KeyValueNode::Plan::Result(std::size_t silent, const Versions& versions) const {
  const auto answered = static_cast<int>(targets.size() - silent);
  if (answered >= needed) return {.versions = versions};
  return {Outcome::kTimedOut, fmt::format("{} of {} nodes answered", answered, needed)};
}

void KeyValueNode::Get(const KeyValueRequest& request, OnResult on_result) {
  const Plan plan = MakePlan(request, request.read_quorum);
  if (const auto refusal = plan.Refusal()) return on_result(*refusal);

  const auto answers = std::make_shared<Answers>();
  const auto take = [this, plan, answers](NodeId from, const Versions& versions) {
    TakeAndRepair(plan, *answers, from, versions);
    return answers->count == plan.needed;
  };
  const auto finish = [plan, answers, on_result = std::move(on_result)](const auto& silent) {
    on_result(plan.Result(silent.size(), answers->merged));
  };
  Poll<FetchRecord>::Run(process_, {plan.name},
                         {.nodes = plan.targets,
                          .timeout = settings_.read_timeout,
                          .on_reply = take,
                          .then = finish,
                          .on_late_reply = take});
}

// Read repair: each replica that has answered is sent whatever later answers add.
void KeyValueNode::TakeAndRepair(const Plan& plan, Answers& answers, NodeId from,
                                 const Versions& versions) {
  ++answers.count;
  answers.merged.Merge(versions);
  if (!plan.stand_ins.contains(from)) answers.by_replica[from] = versions;
  for (auto& [node, has] : answers.by_replica) {
    if (!settings_.read_repair || has == answers.merged) continue;
    has = answers.merged;
    process_.Note("key repaired", "on {}", NodeName(node));
    process_.Call(node, std::make_shared<const StoreRecord>(Record{plan.name, has}), nullptr);
  }
}

void KeyValueNode::Put(const KeyValueRequest& request, std::string value, OnResult on_result) {
  Write(request, std::move(value), std::move(on_result));
}

void KeyValueNode::Delete(const KeyValueRequest& request, OnResult on_result) {
  if (!request.context.empty()) return Write(request, std::nullopt, std::move(on_result));
  MakePlan(request, request.write_quorum);  // A bad option is refused now, not in a later event.
  Get(request, [this, deletion = request, on_result](const KeyValueResult& read) mutable {
    if (read.outcome != Outcome::kOk || read.versions.siblings.empty()) return on_result(read);
    deletion.context = read.versions.clock;
    Write(deletion, std::nullopt, on_result);
  });
}

void KeyValueNode::Write(const KeyValueRequest& request, std::optional<std::string> value,
                         OnResult on_result) {
  const Plan plan = MakePlan(request, request.write_quorum);
  if (const auto refusal = plan.Refusal()) return on_result(*refusal);

  const bool is_target = std::ranges::count(plan.targets, process_.id()) > 0;
  const auto result = std::make_shared<KeyValueResult>(plan.Result(plan.targets.size(), {}));
  const auto take = [result](NodeId, const KeyValueResult& issued) {
    *result = issued;
    return true;
  };
  Poll<IssueWrite>::Run(
      process_, {process_.random().Next(), plan, request.context, std::move(value)},
      {.nodes = {is_target ? process_.id() : plan.targets.front()},
       .timeout = 2 * settings_.write_timeout,
       .on_reply = take,
       .then = [result, on_result = std::move(on_result)](const auto&) { on_result(*result); }});
}

void KeyValueNode::Issue(const IssueWrite& write, OnResult on_result) {
  const Plan& plan = write.plan;
  const Record record{plan.name,
                      replica_.shelf().Issue(plan.name, plan.copies, write.context, write.value)};
  if (record.versions.siblings.size() > 1) process_.Count("sibling kept");

  const auto count = [missing = plan.needed](NodeId, Ack) mutable { return --missing == 0; };
  const auto finish = [plan, record, on_result = std::move(on_result)](const auto& silent) {
    on_result(plan.Result(silent.size(), record.versions));
  };
  Poll<StoreRecord>::Run(process_, {record, plan.stand_ins},
                         {.nodes = plan.targets,
                          .timeout = settings_.write_timeout,
                          .on_reply = count,
                          .then = finish});
  for (const NodeId node : replica_.HomeOf(plan.name, plan.copies).pending) {
    process_.Call(node, std::make_shared<const StoreRecord>(record), nullptr);
  }
}

}  // namespace gemel::sim
