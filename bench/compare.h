// The preset behind `gemel compare`: the core workload on both layers and both engines, in process.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bench/workload.h"

namespace gemel::bench {

/// Every write is synced before it counts as done, and this many share each sync.
inline constexpr std::size_t kWritesPerSync = 100;

struct ComparedRun {
  std::string_view layer;
  std::string_view engine;
  /// The workload's phases, and then the flush of what the engine still held in memory.
  std::vector<Measurement> phases;
  std::uint64_t bytes_used = 0;

  Seconds TotalTime() const;
  std::uint64_t TotalBytesWritten() const;
};

/// Throws if any answer is wrong. Either way, its temporary folders are gone afterwards.
std::vector<ComparedRun> Compare(const Dataset& dataset, std::uint64_t seed,
                                 const Progress& progress);

std::string ComparisonTable(const Dataset& dataset, const std::vector<ComparedRun>& runs);
std::string ComparisonJson(const Dataset& dataset, const std::vector<ComparedRun>& runs);

}  // namespace gemel::bench
