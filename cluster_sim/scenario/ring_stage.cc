#include "cluster_sim/scenario/ring_stage.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "cluster_sim/controls/key_value_client.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::sim {
namespace {

constexpr std::array<std::string_view, 12> kStatementVerbs{
    "select", "insert", "update",   "delete", "begin",    "create",
    "alter",  "drop",   "truncate", "use",    "describe", "desc"};

struct KeyValueCommand {
  std::string_view name;
  KeyValueVerb verb;
};
constexpr std::array kKeyValueCommands{KeyValueCommand{"get", KeyValueVerb::kGet},
                                       KeyValueCommand{"put", KeyValueVerb::kPut},
                                       KeyValueCommand{"delete", KeyValueVerb::kDelete}};

Answer AnswerOf(const KeyValueResult& result) {
  if (result.outcome != KeyValueResult::Outcome::kOk) {
    return Answer::Failure(std::string(result.OutcomeText()), result.cause);
  }
  const std::vector<std::string> values = result.versions.Values();
  return {values.empty() ? "nothing" : wide_column::Join(values, " | "),
          FormatClock(result.versions.clock)};
}

}  // namespace

RingStage::RingStage(std::uint64_t seed)
    : Stage(seed), ring_(random(), {.sync_time = kSyncTime}, disks_) {
  ring_.kernel().network().weather() = kFairWeather;
}

std::span<const RingStage::Command> RingStage::Commands() {
  static constexpr std::array kCommands{
      Command{"consistency", &RingStage::SetLevel},
      Command{"sees", &RingStage::Sees, true},
      Command{"hints", &RingStage::CountHints},
      Command{"rumour", &RingStage::StartRumour},
      Command{"heard", &RingStage::CountHearers},
      Command{"place", &RingStage::PlaceKeys},
      Command{"kv", &RingStage::KeyValue, true},
      Command{"workload", &RingStage::CreateWorkload, true},
  };
  return kCommands;
}

bool RingStage::IsTopology(std::string_view verb) const {
  return std::ranges::count(kRingTopologyVerbs, verb) > 0;
}

void RingStage::ReadTopology(std::string_view verb, Words& words) {
  if (verb == "sync") {
    if (words.Take("'every'") != "every") throw BadCommand("write it as in: sync every 10s");
    kernel().options().sync_period = ParseDuration(words.Take("how often"));
    words.ExpectEnd();
  }
  topology_.Read(verb, words);
}

bool RingStage::IsOwn(std::string_view verb) const {
  return std::ranges::count(kStatementVerbs, verb) > 0 || FindNamed(Commands(), verb) != nullptr ||
         FindNamed(Workload::Verbs(), verb) != nullptr;
}

void RingStage::PerformOwn(const Step& step, const OnAnswer& on_answer) {
  step.options.ExpectEnd();
  if (std::ranges::count(kStatementVerbs, step.verb) > 0) return RunStatement(step, on_answer);
  Words words(step.arguments);
  if (const Workload::Verb* operation = FindNamed(Workload::Verbs(), step.verb)) {
    return workload_.Run(operation->kind, OriginOf(step), words, on_answer);
  }
  const Command& command = *FindNamed(Commands(), step.verb);
  if (step.level || !command.takes_origin) step.RefusePrefix();
  (this->*command.run)(step, words, on_answer);
}

Origin RingStage::OriginOf(const Step& step) {
  return {step.node ? ring_.NodeNamed(*step.node) : ring_.AnyRunning().process().id(),
          step.level ? ParseLevel(*step.level) : level_, step.line.number};
}

void RingStage::RunStatement(const Step& step, const OnAnswer& on_answer) {
  const Origin origin = OriginOf(step);
  Ask(ring_, {origin.node, step.command, origin.level, keyspace_},
      [this, on_answer](client::CqlReply* reply) {
        if (reply != nullptr && reply->kind() == wide_column::ResultKind::kSetKeyspace) {
          keyspace_ = wide_column::NotationReader(reply->rest()).ReadString();
        }
        on_answer(sim::AnswerOf(reply));
      });
}

void RingStage::SetLevel(const Step& /*step*/, Words& words, const OnAnswer& on_answer) {
  level_ = ParseLevel(words.Take("a consistency level"));
  words.ExpectEnd();
  on_answer({});
}

void RingStage::Sees(const Step& step, Words& words, const OnAnswer& on_answer) {
  const NodeId other = ring_.NodeNamed(words.Take("a node"));
  words.ExpectEnd();
  on_answer({ring_.GetRunning(OriginOf(step).node).membership().IsUp(other) ? "up" : "down"});
}

void RingStage::CountHints(const Step& /*step*/, Words& words, const OnAnswer& on_answer) {
  words.ExpectEnd();
  std::size_t hints = 0;
  for (RingNode* node : ring_.Running()) hints += node->CountHints();
  on_answer({std::to_string(hints)});
}

void RingStage::StartRumour(const Step& /*step*/, Words& words, const OnAnswer& on_answer) {
  const NodeId node = ring_.NodeNamed(words.Take("a node"));
  words.ExpectEnd();
  rumour_ = {node, ring_.GetRunning(node).gossiper().VersionOf(node)};
  on_answer({});
}

void RingStage::CountHearers(const Step& /*step*/, Words& words, const OnAnswer& on_answer) {
  words.ExpectEnd();
  if (!rumour_) throw BadCommand("nothing is being followed. Begin with: rumour node1");
  on_answer({std::to_string(std::ranges::count_if(ring_.Running(), [this](RingNode* node) {
    return node->gossiper().VersionOf(rumour_->first) > rumour_->second;
  }))});
}

// No ring here uses the modulo rule. It is worked out from the same tokens, for comparison.
void RingStage::PlaceKeys(const Step& /*step*/, Words& words, const OnAnswer& on_answer) {
  constexpr std::uint64_t kMostKeys = 1'000'000;
  const std::uint64_t keys = ParseNumber(words.Take("how many keys"), 1, kMostKeys);
  if (words.Take("'by'") != "by") throw BadCommand("write it as in: place 1000 by ring");
  const std::string rule = words.Take("ring or modulo");
  const bool is_ring = ParseChoice(rule, "ring", "modulo");
  words.ExpectEnd();

  Membership& view = ring_.AnyRunning().membership();
  const std::vector<NodeId> members = view.Members();
  const std::shared_ptr<const Placement> placement = view.PlacementOf({.copies = 1});
  std::vector<NodeId>& owners = owners_by_rule_[rule];
  std::map<NodeId, int> shares;
  int moved = 0;
  for (std::size_t i = 0; i < keys; ++i) {
    const Token token =
        topology_.partitioner->TokenOf(wide_column::Serialize(static_cast<std::int32_t>(i + 1)));
    const auto hash = LoadBig<std::uint32_t>(&token[token.size() - sizeof(std::uint32_t)]);
    const NodeId owner =
        is_ring ? placement->Find(token).replicas.front() : members[hash % members.size()];
    if (i == owners.size()) owners.push_back(owner);
    if (std::exchange(owners[i], owner) != owner) ++moved;
    ++shares[owner];
  }
  on_answer({fmt::format("{} moved", moved), wide_column::Join(shares, ", ", [](const auto& share) {
               return fmt::format("{} has {}", NodeName(share.first), share.second);
             })});
}

void RingStage::KeyValue(const Step& step, Words& words, const OnAnswer& on_answer) {
  const KeyValueCommand* command = FindNamed(kKeyValueCommands, words.Take("get, put or delete"));
  if (command == nullptr)
    throw BadCommand("kv is followed by one of {}", NamesIn(kKeyValueCommands));
  const std::string path = words.Take("NAMESPACE/KEY");
  const std::size_t slash = path.find('/');
  if (slash == std::string::npos) throw BadCommand("write the key as NAMESPACE/KEY");

  KeyValueCall call{
      OriginOf(step).node, command->verb, {path.substr(0, slash), path.substr(slash + 1)}};
  VectorClock& context = contexts_[{call.node, path}];
  call.request.context = context;
  call.request.TakeOptions(words);
  if (call.verb == KeyValueVerb::kPut) call.value = words.Take("a value");
  words.ExpectEnd();
  CallKeyValues(ring_, call, [&context, on_answer](const KeyValueResult& result) {
    if (result.outcome == KeyValueResult::Outcome::kOk) context = result.versions.clock;
    on_answer(AnswerOf(result));
  });
}

void RingStage::CreateWorkload(const Step& step, Words& words, const OnAnswer& on_answer) {
  workload_.Create(OriginOf(step).node, words, on_answer);
}

}  // namespace gemel::sim
