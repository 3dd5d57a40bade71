// The preset behind `gemel compare`: one round of the core workload on both layers and both
// engines, in process, with the same number of operations on each. For scenes and MPEG-7 files, it
// is the media workload instead.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/harness/harness.h"

namespace gemel::bench {

/// Every write is synced before it counts as done, and this many share each sync.
inline constexpr std::size_t kWritesPerSync = 100;

struct ComparedRun {
  std::string layer;
  std::string engine;

  std::string Name() const { return layer + " on " + engine; }
};

struct Comparison {
  std::int64_t records = 0;
  std::int64_t record_bytes = 0;
  std::string summed_field;
  std::vector<ComparedRun> runs;
  /// Only for media: XPath over plain files, which does fewer searches.
  std::optional<ComparedRun> baseline;
  Report report;

  /// The workload's, and then the flush.
  std::vector<std::string> Phases() const;
  std::optional<double> FigureOf(const ComparedRun& run, std::string_view phase,
                                 std::string_view key) const;
};

/// Without a path, so many records are generated. Throws if any answer is wrong. Either way, its
/// temporary folders are gone afterwards.
Comparison Compare(const std::optional<std::string>& path, std::int64_t records, std::uint64_t seed,
                   const Progress& progress);

std::string ComparisonTable(const Comparison& comparison);
std::string ComparisonJson(const Comparison& comparison);

}  // namespace gemel::bench
