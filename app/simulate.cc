#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "app/commands.h"
#include "app/console.h"
#include "app/lessons/engine_venue.h"
#include "app/lessons/lessons.h"
#include "base/files.h"
#include "base/random.h"
#include "base/text.h"
#include "cluster_sim/cluster_kinds.h"
#include "cluster_sim/explore/explorer.h"
#include "cluster_sim/script/lines.h"

namespace gemel::app {
namespace {

void PrintLine(std::string_view line) { fmt::print("{}\n", line); }

double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

/// Prints a script's comments as the run comes to them.
class Narrator {
 public:
  explicit Narrator(std::string_view script) : rest_(WithoutByteOrderMark(script)) {}

  void TellUpTo(int line) {
    for (bool is_new_paragraph = next_line_ > 1; next_line_ < line && !rest_.empty();
         ++next_line_) {
      const std::string_view text = Trimmed(TakeLine(rest_));
      if (!text.starts_with('#')) continue;
      if (std::exchange(is_new_paragraph, false)) PrintLine("");
      PrintLine(text);
    }
  }

 private:
  std::string_view rest_;
  int next_line_ = 1;
};

void PlayScenario(const std::string& name, std::string_view script,
                  std::optional<std::uint64_t> seed) try {
  Narrator narrator(script);
  // Real engines have files to remove.
  const Console console;
  const sim::ScenarioResult result = sim::RunScenario(
      script, seed, PrintLine,
      {.make_venue = MakeEngineVenue,
       .before_step = [&](const sim::Step& step) { narrator.TellUpTo(step.line.number); },
       .cause_to_stop =
           [](sim::Venue&) {
             return Console::interrupted() ? std::optional<std::string>("interrupted")
                                           : std::nullopt;
           }});
  std::fflush(stdout);
  if (result.failure) throw sim::LineError(result.failure->line, result.failure->cause);
  narrator.TellUpTo(INT_MAX);
  fmt::print("The scenario passed, in {:.3f} s of virtual time.\n", Seconds(result.elapsed));
} catch (const sim::LineError& error) {
  throw std::runtime_error(fmt::format("{}: {}", name, error.what()));
}

void ListLessons() {
  for (const Lesson& lesson : Lessons()) fmt::print("{:<14} {}\n", lesson.name, lesson.title);
  fmt::print(
      "\n"
      "gemel sim NAME                     runs a lesson\n"
      "gemel sim NAME --changed           runs it with the one change that it suggests\n"
      "gemel sim NAME --print > mine.txt  copies it out, for `gemel sim mine.txt`\n");
}

void PlayFileOrLesson(const SimulateOptions& options) {
  const std::string& name = *options.scenario;
  const std::vector<Lesson> lessons = Lessons();
  const Lesson* lesson = sim::FindNamed(lessons, name);
  const bool wants_lesson = options.prints_text || options.makes_change;
  const bool is_file = std::filesystem::exists(name) && !std::filesystem::is_directory(name);
  if (is_file && !wants_lesson) return PlayScenario(name, ReadFile(name), options.seed);
  if (lesson == nullptr) {
    throw std::runtime_error(fmt::format("{} is {} one of the lessons: {}", name,
                                         wants_lesson ? "not" : "neither a file nor",
                                         sim::NamesIn(lessons)));
  }
  const std::string script = options.makes_change ? lesson->Changed() : std::string(lesson->script);
  if (options.prints_text) return fmt::print("{}", script);
  if (options.makes_change) fmt::print("{}\n", lesson->suggestion);
  PlayScenario(name, script, options.seed);
}

sim::Exploration ExploreWithProgress(sim::ExploreOptions options) {
  constexpr std::uint64_t kSeedsBetweenNews = 100;
  const Console console;
  options.on_progress = [&](std::uint64_t passed) {
    Console::ThrowIfInterrupted();
    if (passed > 0 && passed % kSeedsBetweenNews == 0) {
      console.Show(fmt::format("{} of {} seeds", passed, options.seeds));
    }
  };
  return sim::Explore(options);
}

void Explore(const sim::ClusterKind& kind, std::uint64_t first_seed,
             const SimulateOptions& wishes) {
  sim::ExploreOptions options{.first_seed = first_seed,
                              .seeds = wishes.seeds,
                              .cluster = std::string(kind.name),
                              .trace = wishes.trace ? sim::Trace::Sink(PrintLine) : nullptr};
  for (const std::string& mechanism : wishes.without)
    options.settings.push_back("set " + mechanism + " off");
  const sim::Exploration exploration = ExploreWithProgress(options);

  if (const auto& found = exploration.discovery) {
    fmt::print("{}", found->scenario);
    std::fflush(stdout);
    throw std::runtime_error(
        fmt::format("seed {} failed. In the shrunk scenario above, line {}: {}", found->seed,
                    found->failure.line, found->failure.cause));
  }

  std::string missed;
  for (const auto& [event, count] : exploration.coverage) {
    fmt::print("{:>10}  {}\n", count, event);
    if (count == 0) missed += fmt::format("{}{}", missed.empty() ? "" : ", ", event);
  }
  if (!missed.empty() && options.seeds >= sim::kSeedsThatCoverEverything) {
    std::fflush(stdout);
    throw std::runtime_error("no promise was broken, but these never happened: " + missed);
  }
  fmt::print("{}: {} seeds from {} passed, in {:.0f} s of virtual time.\n", kind.name,
             options.seeds, options.first_seed, Seconds(exploration.simulated));
}

/// Those that were asked for and have every mechanism that is to be switched off.
std::vector<const sim::ClusterKind*> KindsToExplore(const SimulateOptions& wishes) {
  const sim::ClusterKind* named = wishes.cluster ? &sim::KindNamed(*wishes.cluster) : nullptr;
  std::vector<const sim::ClusterKind*> kinds;
  std::string known;
  for (const sim::ClusterKind& kind : sim::ClusterKinds()) {
    if (named != nullptr && named != &kind) continue;
    known += fmt::format("{}{} has", known.empty() ? "" : "; ", kind.name);
    for (const std::string_view mechanism : kind.mechanisms) known.append(" ").append(mechanism);
    const auto has = [&](const std::string& name) {
      return std::ranges::count(kind.mechanisms, name) > 0;
    };
    if (std::ranges::all_of(wishes.without, has)) kinds.push_back(&kind);
  }
  if (kinds.empty())
    throw std::runtime_error("--without must name mechanisms of one kind: " + known);
  return kinds;
}

void Explore(const SimulateOptions& wishes) {
  constexpr std::uint64_t kFreshSeeds = 1'000'000'000;
  const std::uint64_t first_seed = wishes.seed.value_or(SystemRandom().Below(kFreshSeeds));
  for (const sim::ClusterKind* kind : KindsToExplore(wishes)) Explore(*kind, first_seed, wishes);
}

}  // namespace

void Simulate(const SimulateOptions& options) {
  if (options.explore) return Explore(options);
  options.scenario ? PlayFileOrLesson(options) : ListLessons();
}

}  // namespace gemel::app
