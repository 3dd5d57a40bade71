// The harness under every benchmark: it runs one workload on several targets, fairly.
//
// Each target is warmed up until its speed stops rising. Then they take turns, round by round, so
// that a slow spell of the machine falls on all alike. A turn ends with the target doing the work
// that it has put off, such as compaction, which is so counted against it and not against the next.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/harness/stage.h"
#include "bench/report/report.h"

namespace gemel::bench {

/// A target that is fast by being wrong has no figures.
class WrongAnswer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A workload at work on one site.
class Trial {
 public:
  virtual ~Trial() = default;

  virtual void PlayRound() = 0;
  /// After the last round on this site: the checks that are too slow to make while timing.
  virtual void Audit() {}
  /// The size of the records that should be there now, if the workload knows it.
  virtual std::optional<double> LiveBytes() const { return std::nullopt; }
};

struct Workload {
  std::string name;
  /// What a reader of the report should know of it.
  std::vector<Fact> facts;
  /// Whether one site serves for all rounds. Otherwise each round starts from nothing.
  bool keeps_data = false;
  int usual_rounds = 5;
  /// Enough for a JVM.
  int usual_most_warm_up_rounds = 15;
  /// Whether it runs in this process on no target, as the simulator does.
  bool stands_alone = false;
  /// Says why it cannot run on a target, or is empty.
  std::function<std::string(const Target&)> objection;
  std::function<std::unique_ptr<Trial>(Stage&)> begin;
};

// The harness adds these phases to a round, if the target can be made to settle.
inline constexpr const char* kFlushPhase = "flush";
inline constexpr const char* kWholeRound = "whole_round";

/// For a workload's facts.
std::string DescribePhases(std::size_t connections, double seconds);

/// Whether Options::only lets this phase run.
inline bool IsChosen(const std::vector<std::string>& only, std::string_view phase) {
  return only.empty() || std::ranges::count(only, phase) > 0;
}

/// Throws if `only` has a name that none of the phases has.
void RequireKnownPhases(const std::vector<std::string>& only, const auto& phases) {
  for (const std::string& name : only) {
    if (std::ranges::any_of(phases, [&](const auto& phase) { return phase.name == name; }))
      continue;
    std::string message = "--only names '" + name + "', which is not one of";
    for (const auto& phase : phases) message.append(" ").append(phase.name);
    throw std::runtime_error(message);
  }
}

Report RunWorkload(const Workload& workload, const std::vector<Target>& targets,
                   const Options& options, const Progress& progress);

}  // namespace gemel::bench
