#include "bench/race.h"

#include <fmt/core.h>

#include <algorithm>

namespace gemel::bench {
namespace {

// A JVM speeds up in steps, with pauses between them, so one steady round proves little.
constexpr int kSteadyRounds = 2;
constexpr double kNotableGain = 1.1;

std::vector<Phase> TimedPhases(const Dataset& dataset, const RaceOptions& options) {
  std::vector<Phase> phases = CorePhases(dataset);
  for (Phase& phase : phases) {
    phase.connections = options.connections;
    if (phase.kind != Operation::Kind::kInsert) phase.longest = Seconds(options.seconds);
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

}  // namespace

std::vector<Contestant> Race(const RaceOptions& options, const Progress& progress) {
  std::vector<Target> targets;
  std::vector<Contestant> contestants;
  for (const std::string& uri : options.uris) {
    const client::ServerUri server = client::ParseServerUri(uri);
    targets.push_back(
        {server.protocol, [server] { return client::ConnectBySocket(server.endpoint); }});
    targets.back().connect();  // An unreachable server should fail now, not minutes in.
    contestants.push_back({.uri = uri});
  }

  const Dataset dataset(GenerateRecords(options.records, options.seed));
  const std::vector<Phase> phases = TimedPhases(dataset, options);
  const auto play = [&](std::size_t i, std::string_view stage, int round) {
    const std::string label = fmt::format("{} {} {}", options.uris[i], stage, round);
    return RunWorkload(targets[i], dataset, phases, {label, options.seed}, progress);
  };

  for (std::size_t i = 0; i < targets.size(); ++i) {
    contestants[i].warm_up_rounds =
        WarmUp([&](int round) { return play(i, "warm-up", round); }, options.most_warm_up_rounds);
  }
  for (int round = 1; round <= options.rounds; ++round) {
    for (std::size_t i = 0; i < targets.size(); ++i) {
      contestants[i].rounds.push_back(play(i, "round", round));
    }
  }
  return contestants;
}

}  // namespace gemel::bench
