#include "bench/race.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "bench/families/family_run.h"

namespace gemel::bench {
namespace {

// A JVM speeds up in steps, with pauses between them, so one steady round proves little.
constexpr int kSteadyRounds = 2;
constexpr double kNotableGain = 1.1;
// With fewer, some requests would find nothing.
constexpr std::size_t kFewestFamilyRecords = 1000;

std::vector<Phase> TimedPhases(const Dataset& dataset, const RaceOptions& options) {
  std::vector<Phase> phases = CorePhases(dataset);
  for (Phase& phase : phases) {
    phase.connections = options.connections;
    if (phase.kind != Operation::Kind::kInsert) phase.limits.time = Seconds(options.seconds);
  }
  return phases;
}

/// Returns the number of rounds that it took.
int WarmUp(const std::function<std::vector<Measurement>(int round)>& play, int most_rounds) {
  std::vector<double> best_rates;
  int rounds = 0;
  for (int steady = 0; steady < kSteadyRounds && rounds < most_rounds;) {
    const std::vector<Measurement> round = play(++rounds);
    best_rates.resize(round.size());
    ++steady;
    for (std::size_t i = 0; i < round.size(); ++i) {
      if (round[i].Rate() > kNotableGain * best_rates[i]) steady = 0;
      best_rates[i] = std::max(best_rates[i], round[i].Rate());
    }
  }
  return rounds;
}

using Play = std::function<std::vector<Measurement>(std::size_t target, const std::string& label)>;

std::vector<Contestant> PlayRounds(const RaceOptions& options, const Play& play) {
  const auto play_round = [&](std::size_t i, std::string_view stage, int round) {
    return play(i, fmt::format("{} {} {}", options.uris[i], stage, round));
  };

  std::vector<Contestant> contestants;
  for (std::size_t i = 0; i < options.uris.size(); ++i) {
    const auto warm_up = [&](int round) { return play_round(i, "warm-up", round); };
    contestants.push_back({options.uris[i], WarmUp(warm_up, options.most_warm_up_rounds)});
  }
  for (int round = 1; round <= options.rounds; ++round) {
    for (std::size_t i = 0; i < contestants.size(); ++i) {
      contestants[i].rounds.push_back(play_round(i, "round", round));
    }
  }
  return contestants;
}

std::vector<Contestant> RaceOnCore(const std::vector<Target>& targets, const RaceOptions& options,
                                   const Progress& progress) {
  if (!options.only.empty()) throw std::runtime_error("--only is for the families workload");
  const Dataset dataset(GenerateRecords(options.records, options.seed));
  const std::vector<Phase> phases = TimedPhases(dataset, options);
  return PlayRounds(options, [&](std::size_t i, const std::string& label) {
    return RunWorkload(targets[i], dataset, phases, {label, options.seed}, progress);
  });
}

std::vector<Contestant> RaceOnFamilies(const std::vector<Target>& targets,
                                       const RaceOptions& options, const Progress& progress) {
  if (options.records < kFewestFamilyRecords) {
    throw std::runtime_error(fmt::format("the families need {} records", kFewestFamilyRecords));
  }
  ResultCounts counts;
  std::deque<FamilyRun> runs;
  for (const Target& target : targets) {
    if (target.protocol != targets.front().protocol) {
      throw std::runtime_error("each database has its own families: give targets of one kind");
    }
    runs.emplace_back(target, options, counts, progress);
  }
  return PlayRounds(options,
                    [&](std::size_t i, const auto& label) { return runs[i].PlayRound(label); });
}

}  // namespace

std::vector<Contestant> Race(const RaceOptions& options, const Progress& progress) {
  std::vector<Target> targets;
  for (const std::string& uri : options.uris) {
    const client::ServerUri server = client::ParseServerUri(uri);
    targets.push_back(
        {server.protocol, [server] { return client::ConnectBySocket(server.OnlyHost()); }});
    targets.back().connect();  // An unreachable server should fail now, not minutes in.
  }
  const auto race = options.workload == "families" ? RaceOnFamilies : RaceOnCore;
  return race(targets, options, progress);
}

}  // namespace gemel::bench
