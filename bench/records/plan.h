// A workload of operations on records, as a TOML file describes it: see docs/benchmarking.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/records/keys.h"

namespace gemel::bench {

enum class Action {
  kInsert,
  kRead,
  /// Raises the record's revision. In a generated record it also rewrites the last text.
  kUpdate,
  kReadModifyWrite,
  /// Reads records in order from a chosen one on, within its bucket.
  kScan,
  /// Reads the ten records that share a tag, through a secondary index.
  kIndexRead,
  /// Counts and sums each bucket.
  kAggregate,
  /// Deletes the oldest record.
  kDelete,
  /// Reads the oldest records that are left, starting where the deleted ones of their bucket were.
  kPeek,
  kCreateTable,
  kDropTable,
};

inline constexpr std::array<std::string_view, 11> kActionNames{
    "insert",    "read",   "update", "read_modify_write", "scan",      "index_read",
    "aggregate", "delete", "peek",   "create_table",      "drop_table"};

struct Phase {
  std::string name;
  /// How often each action is drawn, relative to the others.
  std::array<double, kActionNames.size()> weights{};
  Keys keys = Keys::kUniform;
  /// A scan's length is drawn between these.
  std::int64_t shortest_scan = 50;
  std::int64_t longest_scan = 50;
  /// Records in each insert.
  std::int64_t batch = 1;
  /// Without a number, the phase lasts for the plan's seconds.
  std::optional<std::int64_t> operations;
  /// In place of the user's number.
  std::optional<std::int64_t> connections;
  /// On a single connection, if more than one.
  std::int64_t in_flight = 1;

  double& WeightOf(Action action) { return weights[static_cast<std::size_t>(action)]; }
  bool Has(Action action) const { return weights[static_cast<std::size_t>(action)] > 0; }
};

struct Plan {
  std::string name;
  std::string description;

  /// Without one, records are generated: a number, and `fields` texts of `field_bytes` letters.
  std::optional<std::string> data_file;
  std::int64_t fields = 10;
  std::int64_t field_bytes = 100;
  /// How many are loaded. By default all of the file, or 100,000.
  std::optional<std::int64_t> records;
  std::optional<std::int64_t> ttl_seconds;

  /// The first phase, which inserts them.
  Phase load{.name = "load"};
  bool loads_scattered = false;
  /// Otherwise each round loads a new site, and the load is measured.
  bool loads_once = false;

  double seconds = 1;
  std::vector<Phase> phases;

  bool Has(Action action) const;
};

/// `path` names the file in messages, and is where its `data` is looked for. Throws with the line
/// and the cause.
Plan ParsePlan(std::string_view text, const std::string& path);

/// The files of bench/workloads, in the order of their names.
std::vector<Plan> BuiltInPlans();
std::optional<Plan> BuiltInPlan(std::string_view name);

}  // namespace gemel::bench
