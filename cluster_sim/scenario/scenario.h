// Runs a scenario: a script of topology, statements, faults and expectations, on virtual time.
//
//   nodes 3
//   CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}
//   CREATE TABLE shop.carts (id int PRIMARY KEY, item text)
//   stop node3
//   node1 at ALL: INSERT INTO shop.carts (id, item) VALUES (1, 'milk')
//   expect unavailable
//
// docs/simulation.md has the whole language.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster_sim/kernel/trace.h"

namespace gemel::sim {

class Venue;
struct Happening;
struct Step;

struct ScenarioFailure {
  int line = 0;
  /// How far the scenario had come, which is further if the step that failed was in the background.
  int last_line = 0;
  /// What kind of failure it is, in words that do not change as the scenario is shrunk.
  std::string kind;
  std::string cause;
};

struct ScenarioResult {
  std::optional<ScenarioFailure> failure;
  /// Of what the nodes did, and of the commands.
  Counts counts;
  Duration elapsed{};
};

/// For a caller that wants more than the trace. Each may be left out.
struct ScenarioHooks {
  /// Is offered the first step. Null leaves the scenario to a simulated cluster.
  std::function<std::unique_ptr<Venue>(const Step& first)> make_venue;
  std::function<void(const Step&)> before_step;
  /// Also after a step that has failed.
  std::function<void(const Step&, Venue&, const std::vector<Happening>&)> after_step;
  /// Is asked between events. A cause makes the scenario fail there.
  std::function<std::optional<std::string>(Venue&)> cause_to_stop;
};

/// The seed is the one given, or else the scenario's own, or else 1. The same scenario and seed
/// give the same trace, byte for byte. Throws LineError if the text cannot be cut into commands.
ScenarioResult RunScenario(std::string_view text, std::optional<std::uint64_t> seed,
                           const Trace::Sink& sink = {}, const ScenarioHooks& hooks = {});

}  // namespace gemel::sim
