#include "cluster_sim/scenario/stage.h"

#include <algorithm>
#include <array>

#include "cluster_sim/controls/controls.h"

namespace gemel::sim {
namespace {

// Gossip and heartbeats go on all the while, at about a microsecond for each node and second.
constexpr Duration kLongestAdvance = std::chrono::days(30);

}  // namespace

std::span<const Stage::Command> Stage::Commands() {
  static constexpr std::array kCommands{
      Command{"advance", &Stage::Advance},   Command{"skew", &Stage::Skew},
      Command{"settle", &Stage::Settle},     Command{"recover", &Stage::Recover},
      Command{"count", &Stage::CountEvents}, Command{"check", &Stage::RunCheckers},
  };
  return kCommands;
}

bool Stage::IsSetUp(std::string_view verb) const { return verb == "seed" || IsTopology(verb); }

bool Stage::Knows(std::string_view verb) {
  return IsOwn(verb) || IsSetUp(verb) || FindNamed(Commands(), verb) != nullptr ||
         std::ranges::count(ControlsOf(cluster()), verb, &Control::name) > 0;
}

void Stage::Perform(const Step& step, const OnAnswer& on_answer) {
  if (IsOwn(step.verb)) return PerformOwn(step, on_answer);
  step.RefusePrefix();
  Words words(step.arguments);
  if (const Command* command = FindNamed(Commands(), step.verb)) {
    return (this->*command->run)(words, on_answer);
  }
  if (!IsSetUp(step.verb)) return RunControl(cluster(), step.verb, words, on_answer);
  SetUp(step, words);
  on_answer({});
}

void Stage::SetUp(const Step& step, Words& words) {
  if (cluster().is_founded()) {
    throw BadCommand("'{}' must come before the cluster is used", step.verb);
  }
  if (step.verb != "seed") ReadTopology(step.verb, words);
}

void Stage::StartNodesFor(const Step& step, const std::function<bool()>& goes_on) {
  if (cluster().is_founded() || IsSetUp(step.verb)) return;
  if (step.verb == "set" && !has_nodes()) return;
  if (!has_nodes()) throw BadCommand("there are no nodes yet. Begin with: nodes 3, or members 3");
  // Nobody wants to read how every node first meets every other.
  const Trace::Sink sink = kernel().trace().WriteTo(nullptr);
  Found();
  std::optional<Answer> settled;
  AnswerWhenSettled(cluster(), [&](const Answer& answer) { settled = answer; });
  while (!settled && goes_on()) kernel().events().RunNext(Duration::max());
  kernel().trace().WriteTo(sink);
  if (!settled || settled->is_failure) throw BadCommand("the nodes cannot reach each other");
}

void Stage::Advance(Words& words, const OnAnswer& on_answer) {
  const Duration time = ParseDuration(words.Take("how long"));
  words.ExpectEnd();
  if (time > kLongestAdvance) throw BadCommand("one step advances by at most 30d");
  kernel().events().Schedule(time, nullptr, [on_answer] { on_answer({}); });
}

void Stage::Skew(Words& words, const OnAnswer& on_answer) {
  const NodeId node = cluster().NodeNamed(words.Take("a node"));
  const std::string amount = words.Take("how far its clock is off");
  words.ExpectEnd();
  const bool is_behind = amount.starts_with('-');
  const Duration size = ParseDuration(amount.substr(is_behind || amount.starts_with('+') ? 1 : 0));
  kernel().SetClockSkew(node, is_behind ? -size : size);
  on_answer({});
}

void Stage::Settle(Words& words, const OnAnswer& on_answer) {
  words.ExpectEnd();
  AnswerWhenSettled(cluster(), on_answer);
}

void Stage::Recover(Words& words, const OnAnswer& on_answer) {
  words.ExpectEnd();
  kernel().network().weather() = kFairWeather;
  kernel().Heal();
  for (const NodeId node : cluster().Nodes()) {
    kernel().SetClockSkew(node, Duration::zero());
    kernel().Resume(node);
    cluster().Start(node);
  }
  AnswerWhenSettled(cluster(), on_answer);
}

void Stage::CountEvents(Words& words, const OnAnswer& on_answer) {
  if (words.empty()) throw BadCommand("name a kind of event, as in: count hint stored");
  const Counts& counts = kernel().trace().counts();
  const auto count = counts.find(words.TakeRest());
  words.ExpectEnd();
  on_answer({std::to_string(count == counts.end() ? 0 : count->second)});
}

void Stage::RunCheckers(Words& words, const OnAnswer& on_answer) {
  const std::vector<Checker> all = checkers();
  std::vector<const Checker*> chosen;
  while (!words.empty()) {
    const std::string name = words.Take("a checker");
    chosen.push_back(FindNamed(all, name));
    if (chosen.back() == nullptr) throw BadCommand("'{}' is not one of {}", name, NamesIn(all));
  }
  words.ExpectEnd();
  for (const Checker& checker : all) {
    if (chosen.empty() ? !checker.is_promised : std::ranges::count(chosen, &checker) == 0) continue;
    if (const Breach breach = checker.check(history(), cluster())) {
      return on_answer(Answer::Failure(fmt::format("{} broken", checker.name), *breach));
    }
  }
  on_answer({});
}

}  // namespace gemel::sim
