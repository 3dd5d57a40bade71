// What the user asks of a benchmark. What is left unset is the workload's to choose.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gemel::bench {

inline constexpr std::int64_t kMostRecords = 100'000'000;
inline constexpr std::int64_t kMostConnections = 1000;
inline constexpr std::int64_t kMostInFlight = 1024;
inline constexpr double kMostSeconds = 3600;

struct Options {
  /// A built-in workload, or the path of a workload file.
  std::string workload;
  /// The phases to run; all, if empty.
  std::vector<std::string> only;
  /// See targets/target.h.
  std::vector<std::string> uris;
  std::optional<std::int64_t> records;
  std::size_t connections = 8;
  /// The length of each phase that has no number of operations.
  std::optional<double> seconds;
  /// Operations a second, or a share of the peak such as "50%". Empty for a closed loop.
  std::string rate;
  std::optional<int> rounds;
  std::optional<int> most_warm_up_rounds;
  /// "matched", "synced", "unsynced" or "as-is".
  std::string durability = "matched";
  /// "none" or "default".
  std::string compression = "none";
  std::uint64_t seed = 1;
};

/// How a long run stays in touch with its user.
struct Progress {
  /// Called between measurements, so that what it prints is never part of one.
  std::function<void(const std::string&)> show;
  /// For what the user should still see after the run.
  std::function<void(const std::string&)> notify;
  /// Once this is set, the run cleans up and throws.
  const std::atomic<bool>& interrupted;
};

}  // namespace gemel::bench
