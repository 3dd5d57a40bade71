#include "cluster_sim/scenario/scenario.h"

#include <algorithm>
#include <set>
#include <vector>

#include "cluster_sim/cluster_kinds.h"
#include "cluster_sim/kernel/recorder.h"
#include "cluster_sim/scenario/expectation.h"
#include "cluster_sim/scenario/loop.h"
#include "cluster_sim/scenario/stage.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::sim {
namespace {

using Steps = std::span<const Step>;

/// Begins another act, which has a cluster of its own.
constexpr std::string_view kAnew = "anew";
/// What the director does itself, on any venue.
constexpr std::string_view kDirections[] = {"expect", "wait", "involved"};

/// Finds the mistakes that can be found without running anything.
std::vector<Step> ParseSteps(std::string_view text) {
  std::vector<Step> steps;
  for (const Line& line : ReadLines(text)) {
    const Step step = ParseStep(line);
    if (step.verb == "expect" &&
        (steps.empty() || steps.back().is_in_background || step.arguments.empty())) {
      throw LineError(line.number, "expect needs an answer, and a command without & before it");
    }
    steps.push_back(step);
  }
  if (steps.empty()) throw LineError(1, "the scenario is empty. Begin with: nodes 3");
  return steps;
}

std::uint64_t OwnSeed(Steps steps) {
  const auto step = std::ranges::find(steps, "seed", &Step::verb);
  try {
    return step == steps.end() ? 1 : ParseNumber(step->arguments, 0, UINT64_MAX);
  } catch (const BadCommand& error) {
    throw LineError(step->line.number, error.what());
  }
}

std::unique_ptr<Venue> MakeStage(Steps steps, std::optional<std::uint64_t> seed) {
  const ClusterKind* kind = nullptr;
  for (auto step = steps.begin(); kind == nullptr && step != steps.end(); ++step) {
    kind = KindDescribedBy(step->verb);
  }
  const std::uint64_t own_seed = OwnSeed(steps);
  return (kind != nullptr ? *kind : ClusterKinds().front()).make_stage(seed.value_or(own_seed));
}

struct Act {
  Steps steps;
  std::unique_ptr<Venue> venue;
};

/// Also finds the commands that the venue does not have.
Act MakeAct(Steps steps, std::optional<std::uint64_t> seed, const ScenarioHooks& hooks) {
  std::unique_ptr<Venue> venue = hooks.make_venue ? hooks.make_venue(steps.front()) : nullptr;
  if (!venue) venue = MakeStage(steps, seed);
  for (const Step& step : steps) {
    if (std::ranges::count(kDirections, step.verb) > 0) continue;
    const std::string verb = step.verb == "for" ? Loop(step).StepFor(0).verb : step.verb;
    if (venue->Knows(verb)) continue;
    throw LineError(step.line.number,
                    fmt::format("'{}' is neither a command nor {}", verb, venue->language()));
  }
  return {steps, std::move(venue)};
}

std::vector<Act> MakeActs(Steps steps, std::optional<std::uint64_t> seed,
                          const ScenarioHooks& hooks) {
  std::vector<Act> acts;
  for (auto begin = steps.begin();;) {
    const auto end = std::ranges::find(begin, steps.end(), kAnew, &Step::verb);
    if (end != steps.end() && (end == begin || end + 1 == steps.end() || !end->arguments.empty())) {
      throw LineError(end->line.number, "anew stands alone, between the commands of two clusters");
    }
    acts.push_back(MakeAct({begin, end}, seed, hooks));
    if (end == steps.end()) return acts;
    begin = end + 1;
  }
}

/// Whether an expectation is about the first of the steps. That of the last step in the background
/// follows the next wait.
bool IsJudged(Steps steps) {
  auto step = steps.begin();
  if (step->is_in_background) {
    step = std::find_if(step + 1, steps.end(),
                        [](const Step& s) { return s.is_in_background || s.verb == "wait"; });
    if (step == steps.end() || step->is_in_background) return false;
  }
  return step + 1 != steps.end() && step[1].verb == "expect";
}

class Director {
 public:
  Director(Venue& venue, Trace::Sink sink, const ScenarioHooks& hooks)
      : venue_(venue), hooks_(hooks) {
    trace().WriteTo(std::move(sink));
  }

  ScenarioResult Play(Steps steps) {
    if (hooks_.after_step || std::ranges::count(steps, "involved", &Step::verb) > 0) {
      recorder_.emplace(venue_.kernel());
    }
    for (std::size_t i = 0; i < steps.size() && !failure_; ++i) {
      if (hooks_.before_step) hooks_.before_step(steps[i]);
      BeginRecording();
      Take(steps[i], IsJudged(steps.subspan(i)));
      if (recorder_) EndRecording(steps[i]);
    }
    RunUntil([this] { return unanswered_ == 0; });
    return {failure_, trace().counts(), events().now()};
  }

 private:
  Trace& trace() { return venue_.kernel().trace(); }
  EventQueue& events() { return venue_.kernel().events(); }

  void BeginRecording() { first_happening_ = recorder_ ? recorder_->next_number() : 0; }

  void EndRecording(const Step& step) {
    std::vector<Happening> happenings = recorder_->Since(first_happening_);
    if (hooks_.after_step) hooks_.after_step(step, venue_, happenings);
    if (step.verb != "expect") last_happenings_ = std::move(happenings);
  }

  void Take(const Step& step, bool is_judged) {
    last_line_ = step.line.number;
    if (step.verb == "expect") {
      if (Meets(last_answer_, step.arguments)) return;
      return Fail(
          step, "unexpected answer",
          fmt::format("expected {}, but the answer was {}", step.arguments, last_answer_.ToText()));
    }
    if (step.verb == "wait") {
      if (!step.arguments.empty())
        return Fail(step, "bad command", "to let time pass, use advance");
      RunUntil([this] { return unanswered_ == 0; });
      last_answer_ = judged_in_background_;
      return;
    }

    try {
      venue_.StartNodesFor(step, [this] { return GoesOn(); });
    } catch (const BadCommand& error) {
      return Fail(step, step.verb + " refused", error.what());
    }
    // Nobody wants to see how the nodes first met.
    BeginRecording();
    trace().Write(events().now(), ">", step.line.text);
    step.verb == "for" ? Repeat(Loop(step)) : Perform(step, is_judged);
  }

  void Perform(const Step& step, bool is_judged) {
    awaited_ = step.is_in_background ? nullptr : &step;
    ++unanswered_;
    trace().Count(step.verb);
    const OnAnswer hear = [this, &step, is_judged](const Answer& answer) {
      Hear(step, answer, is_judged);
    };
    try {
      step.verb == "involved" ? hear(Involved(step)) : venue_.Perform(step, hear);
    } catch (const BadCommand& error) {
      hear(Answer::Failure("refused", error.what()));
    }
    RunUntil([this] { return awaited_ == nullptr; });
  }

  void Repeat(const Loop& loop) {
    const Trace::Sink sink = trace().WriteTo(nullptr);
    for (std::uint64_t number = loop.first(); number <= loop.last() && GoesOn(); ++number) {
      Perform(loop.StepFor(number), /*is_judged=*/false);
    }
    trace().WriteTo(sink);
  }

  /// How many nodes sent or got a message during the command before.
  Answer Involved(const Step& step) {
    step.RefusePrefix();
    Words(step.arguments).ExpectEnd();
    std::set<NodeId> nodes;
    for (const Happening& happening : last_happenings_) {
      const Passage& passage = happening.passage;
      if (happening.kind == Happening::Kind::kMessage) nodes.insert({passage.from, passage.to});
    }
    return {std::to_string(nodes.size()), wide_column::Join(nodes, ", ", [this](NodeId node) {
              return venue_.kernel().process(node).name();
            })};
  }

  void Hear(const Step& step, const Answer& answer, bool is_judged) {
    --unanswered_;
    if (&step == awaited_) {
      awaited_ = nullptr;
      last_answer_ = answer;
    }
    if (step.is_in_background && is_judged) judged_in_background_ = answer;
    if (trace().is_written() && (step.is_in_background || answer.ToText() != "ok" || is_judged)) {
      const std::string origin =
          step.is_in_background ? fmt::format("  (line {})", step.line.number) : "";
      trace().Write(events().now(), "=", answer.ToText() + origin);
    }
    const bool is_excused = is_judged || (step.may_fail && answer.outcome != "refused");
    if (answer.is_failure && !is_excused) {
      Fail(step, step.verb + ' ' + answer.outcome,
           answer.outcome == "refused" ? answer.detail : answer.ToText());
    }
  }

  template <class Condition>
  void RunUntil(Condition is_over) {
    while (GoesOn() && !is_over()) events().RunNext(Duration::max());
  }

  bool GoesOn() {
    if (!failure_ && hooks_.cause_to_stop) {
      if (const std::optional<std::string> cause = hooks_.cause_to_stop(venue_)) {
        failure_ = {last_line_, last_line_, "stopped", *cause};
      }
    }
    return !failure_;
  }

  void Fail(const Step& step, std::string kind, std::string cause) {
    if (!failure_) failure_ = {step.line.number, last_line_, std::move(kind), std::move(cause)};
  }

  Venue& venue_;
  const ScenarioHooks& hooks_;
  std::optional<Recorder> recorder_;
  std::uint64_t first_happening_ = 0;
  std::vector<Happening> last_happenings_;
  const Step* awaited_ = nullptr;
  int unanswered_ = 0;
  int last_line_ = 0;
  Answer last_answer_;
  Answer judged_in_background_;
  std::optional<ScenarioFailure> failure_;
};

}  // namespace

ScenarioResult RunScenario(std::string_view text, std::optional<std::uint64_t> seed,
                           const Trace::Sink& sink, const ScenarioHooks& hooks) {
  const std::vector<Step> steps = ParseSteps(text);
  ScenarioResult whole;
  for (Act& act : MakeActs(steps, seed, hooks)) {
    const ScenarioResult result = Director(*act.venue, sink, hooks).Play(act.steps);
    act.venue.reset();
    for (const auto& [kind, count] : result.counts) whole.counts[kind] += count;
    whole.elapsed += result.elapsed;
    whole.failure = result.failure;
    if (whole.failure) break;
  }
  return whole;
}

}  // namespace gemel::sim
