#include "bench/records/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <span>

#include "bench/embedded_files.h"
#include "bench/harness/harness.h"
#include "bench/records/toml.h"

namespace gemel::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFileBytes = 1 << 20;
/// Each dot in a key nests a table, and toml++ recurses through those with no limit of its own.
constexpr std::ptrdiff_t kMostDots = 2000;
constexpr std::size_t kMostPhases = 100;
constexpr std::int64_t kMostFields = 50;
constexpr std::int64_t kMostFieldBytes = 100'000;
constexpr std::int64_t kMostBatchBytes = 10'000'000;
constexpr std::int64_t kMostBatch = 1000;
constexpr std::int64_t kLongestScan = 1000;
constexpr std::int64_t kMostTables = 10'000;
constexpr std::int64_t kMostTtlSeconds = 86'400 * 365;
constexpr double kMostWeight = 1e9;

[[noreturn]] void Refuse(const toml::source_region& where, std::string_view cause) {
  throw std::runtime_error(
      fmt::format("{}: line {}: {}", *where.path, std::max(where.begin.line, 1U), cause));
}

/// Gives a table's values by their keys, and knows at the end which keys nobody asked for.
class Settings {
 public:
  explicit Settings(const toml::table& table) : table_(table) {}

  const toml::node* Find(std::string_view key) {
    known_.push_back(key);
    return table_.get(key);
  }

  template <class T>
  std::optional<T> Number(std::string_view key, T least, T most) {
    const toml::node* node = Find(key);
    if (node == nullptr) return std::nullopt;
    // toml++ casts a fraction to an integer before it asks whether that fits.
    const bool fits = node->is_integer() ||
                      (node->is_floating_point() && std::abs(*node->value<double>()) <= most);
    const std::optional<T> number = fits ? node->value<T>() : std::nullopt;
    if (number && *number >= least && *number <= most) return number;
    Refuse(node->source(), fmt::format("{} must be a {}number from {} to {}", key,
                                       std::is_integral_v<T> ? "whole " : "", least, most));
  }

  std::optional<std::int64_t> Count(std::string_view key, std::int64_t most) {
    return Number<std::int64_t>(key, 1, most);
  }

  std::optional<std::string> Text(std::string_view key) {
    const toml::node* node = Find(key);
    if (node == nullptr) return std::nullopt;
    std::string text = node->value_or(std::string());
    if (text.empty() ||
        std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c); })) {
      Refuse(node->source(), fmt::format("{} must be one line of text, in quotes", key));
    }
    return text;
  }

  /// The position of the value among `names`. The first is the default.
  std::size_t Choice(std::string_view key, std::span<const std::string_view> names) {
    const auto found = std::ranges::find(names, Text(key).value_or(std::string(names.front())));
    Require(found != names.end(), key,
            fmt::format("{} must be one of {}", key, fmt::join(names, ", ")));
    return found - names.begin();
  }

  bool Has(std::string_view key) const { return table_.contains(key); }

  /// Blames the key's line, or the table's if it is not there.
  void Require(bool holds, std::string_view key, std::string_view cause) const {
    if (!holds) Refuse((Has(key) ? *table_.get(key) : table_).source(), cause);
  }

  void RefuseUnknownKeys(std::string_view table_name) const {
    for (const auto& [key, value] : table_) {
      if (std::ranges::count(known_, key.str()) > 0) continue;
      Refuse(value.source(), fmt::format("{:?} is no setting of {}, which has {}", key.str(),
                                         table_name, fmt::join(known_, ", ")));
    }
  }

 private:
  const toml::table& table_;
  std::vector<std::string_view> known_;
};

const toml::table& TableIn(const toml::node& node, std::string_view heading) {
  if (!node.is_table()) Refuse(node.source(), fmt::format("write this as a table, {}", heading));
  return *node.as_table();
}

void ReadConcurrency(Settings& settings, const Plan& plan, Phase& phase) {
  phase.batch = settings.Count("batch", kMostBatch).value_or(1);
  phase.connections = settings.Count("connections", kMostConnections);
  phase.in_flight = settings.Count("in_flight", kMostInFlight).value_or(1);
  settings.Require(phase.batch * plan.fields * plan.field_bytes <= kMostBatchBytes, "batch",
                   fmt::format("a batch may take {} bytes at most", kMostBatchBytes));
  settings.Require(phase.in_flight == 1 || (phase.batch == 1 && phase.connections.value_or(1) == 1),
                   "in_flight", "in_flight needs a single connection, and no batch");
}

void ReadLoad(const toml::table& table, Plan& plan) {
  Settings settings(table);
  plan.loads_scattered = settings.Choice("order", {{"ascending", "scattered"}}) == 1;
  plan.loads_once = settings.Choice("when", {{"each round", "once"}}) == 1;
  ReadConcurrency(settings, plan, plan.load);
  settings.RefuseUnknownKeys("[load]");
}

// Each of these would have more than one right answer, or the two models would give different ones.
void RefuseUncheckableMixes(const Settings& settings, const Plan& plan, const Phase& phase) {
  const bool loses_records = plan.ttl_seconds || phase.Has(Action::kDelete);
  for (const Action action : {Action::kUpdate, Action::kReadModifyWrite}) {
    settings.Require(!phase.Has(action) || !loses_records, kActionNames[static_cast<int>(action)],
                     "updates cannot be mixed with delete or ttl_seconds, since an update brings a "
                     "row back, and not a document");
  }
  settings.Require(!phase.Has(Action::kAggregate) || !(loses_records || phase.Has(Action::kInsert)),
                   "aggregate",
                   "aggregate cannot be mixed with insert, delete or ttl_seconds, since its answer "
                   "could not be checked");
  settings.Require(!phase.Has(Action::kDelete) || !plan.ttl_seconds, "delete",
                   "delete cannot be mixed with ttl_seconds");
}

void CheckTableActions(const Settings& settings, const Plan& plan, const Phase& phase) {
  const auto actions =
      std::ranges::count_if(phase.weights, [](double weight) { return weight > 0; });
  if (phase.Has(Action::kCreateTable) || phase.Has(Action::kDropTable)) {
    settings.Require(actions == 1 && phase.operations.value_or(INT64_MAX) <= kMostTables,
                     "operations",
                     fmt::format("create_table and drop_table each need a phase of their own, with "
                                 "operations = {} or fewer",
                                 kMostTables));
  }
  std::int64_t tables = 0;
  for (const Phase& earlier : plan.phases) {
    if (earlier.Has(Action::kCreateTable)) tables += *earlier.operations;
    if (earlier.Has(Action::kDropTable)) tables -= *earlier.operations;
  }
  settings.Require(!phase.Has(Action::kDropTable) || *phase.operations <= tables, "drop_table",
                   "drop_table would drop more tables than earlier phases have made");
}

Phase ReadPhase(const toml::table& table, const Plan& plan) {
  Settings settings(table);
  Phase phase{.name =
                  settings.Text("name").value_or(fmt::format("phase_{}", plan.phases.size() + 1))};
  for (std::size_t i = 0; i < kActionNames.size(); ++i) {
    phase.weights[i] = settings.Number(kActionNames[i], 0.0, kMostWeight).value_or(0);
  }
  phase.keys = static_cast<Keys>(settings.Choice("keys", kKeysNames));
  phase.longest_scan = settings.Count("scan_length", kLongestScan).value_or(phase.longest_scan);
  phase.shortest_scan =
      settings.Count("shortest_scan", phase.longest_scan).value_or(phase.longest_scan);
  phase.operations = settings.Count("operations", kMostRecords);
  ReadConcurrency(settings, plan, phase);
  settings.RefuseUnknownKeys("a [[phase]]");

  const bool is_taken = std::ranges::count(plan.phases, phase.name, &Phase::name) > 0 ||
                        phase.name == plan.load.name || phase.name == kFlushPhase ||
                        phase.name == kWholeRound;
  settings.Require(!is_taken, "name", "another phase has this name");
  settings.Require(plan.phases.size() < kMostPhases, "",
                   fmt::format("there may be {} phases at most", kMostPhases));
  settings.Require(phase.batch == 1 || phase.Has(Action::kInsert), "batch", "batch is for inserts");
  settings.Require(
      std::ranges::max(phase.weights) > 0, "",
      fmt::format("a phase needs a weight for at least one of {}", fmt::join(kActionNames, ", ")));
  RefuseUncheckableMixes(settings, plan, phase);
  CheckTableActions(settings, plan, phase);
  return phase;
}

void ReadData(Settings& settings, const fs::path& path, Plan& plan) {
  if (const auto data = settings.Text("data")) {
    plan.data_file = path.parent_path() / *data;
    settings.Require(fs::exists(*plan.data_file), "data", "there is no " + *plan.data_file);
    for (const char* key : {"fields", "field_bytes"}) {
      settings.Require(!settings.Has(key), key, "the records of a data file have their own fields");
    }
  }
  plan.records = settings.Count("records", kMostRecords);
  plan.fields = settings.Count("fields", kMostFields).value_or(plan.fields);
  plan.field_bytes = settings.Count("field_bytes", kMostFieldBytes).value_or(plan.field_bytes);
  plan.ttl_seconds = settings.Count("ttl_seconds", kMostTtlSeconds);
}

Plan ReadPlan(const toml::table& table, const fs::path& path) {
  Settings settings(table);
  Plan plan{.name = path.stem(), .description = settings.Text("description").value_or("")};
  plan.load.WeightOf(Action::kInsert) = 1;
  ReadData(settings, path, plan);
  plan.seconds = settings.Number("seconds", 0.0, kMostSeconds).value_or(plan.seconds);
  const toml::node* load = settings.Find("load");
  const toml::node* phases = settings.Find("phase");
  settings.RefuseUnknownKeys("a workload");

  if (load != nullptr) ReadLoad(TableIn(*load, "[load]"), plan);
  settings.Require(phases != nullptr && phases->is_array_of_tables(), "phase",
                   "a workload needs one or more phases, each under the heading [[phase]]");
  for (const toml::node& phase : *phases->as_array()) {
    plan.phases.push_back(ReadPhase(*phase.as_table(), plan));
  }
  return plan;
}

}  // namespace

bool Plan::Has(Action action) const {
  return std::ranges::any_of(phases, [&](const Phase& phase) { return phase.Has(action); });
}

Plan ParsePlan(std::string_view text, const std::string& path) try {
  if (text.size() > kMostFileBytes || std::ranges::count(text, '.') > kMostDots) {
    throw std::runtime_error(fmt::format("{}: a workload file may take {} bytes, and have {} dots",
                                         path, kMostFileBytes, kMostDots));
  }
  return ReadPlan(toml::parse(text, path), path);
} catch (const toml::parse_error& error) {
  Refuse(error.source(), error.description());
}

std::vector<Plan> BuiltInPlans() {
  std::vector<Plan> plans;
  for (const auto& [name, text] : WorkloadFiles())
    plans.push_back(ParsePlan(text, std::string(name)));
  return plans;
}

std::optional<Plan> BuiltInPlan(std::string_view name) {
  for (Plan& plan : BuiltInPlans()) {
    if (plan.name == name) return std::move(plan);
  }
  return std::nullopt;
}

}  // namespace gemel::bench
