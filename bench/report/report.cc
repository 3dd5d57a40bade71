#include "bench/report/report.h"

#include <algorithm>
#include <array>

namespace gemel::bench {
namespace {

constexpr std::string_view kSpeed = "Speed";
constexpr std::string_view kResources = "Processor and memory";
constexpr std::string_view kStorage = "Storage";

constexpr std::array kFigures{
    Figure{"throughput", "operations/s", Unit::kPerSecond, kSpeed},
    Figure{"p50", "p50", Unit::kSeconds, kSpeed},
    Figure{"p95", "p95", Unit::kSeconds},
    Figure{"p99", "p99", Unit::kSeconds, kSpeed},
    Figure{"p99.9", "p99.9", Unit::kSeconds, kSpeed},
    Figure{"unsent", "unsent", Unit::kCount, kSpeed},
    Figure{"stale_reads", "stale reads", Unit::kCount, kSpeed},
    Figure{"operations", "operations", Unit::kCount},
    Figure{"seconds", "time", Unit::kSeconds, kResources},
    Figure{"cpu", "CPU/operation", Unit::kSeconds, kResources},
    Figure{"memory", "memory", Unit::kBytes, kResources},
    Figure{"heap", "heap", Unit::kBytes, kResources},
    Figure{"bytes_written", "written", Unit::kBytes},
    Figure{"bytes_stored", "stored", Unit::kBytes},
    Figure{"write_amplification", "write amp.", Unit::kFactor, kStorage},
    Figure{"read_amplification", "read amp.", Unit::kFactor, kStorage},
    Figure{"places_per_read", "places/read", Unit::kCount, kStorage},
    Figure{"space_amplification", "space amp.", Unit::kFactor, kStorage},
    Figure{"compaction_debt", "debt", Unit::kBytes, kStorage},
};

// In the order of Unit.
constexpr std::array kUnitNames{"count", "per_second", "seconds", "bytes", "factor"};

}  // namespace

void Row::Add(std::string_view key, std::optional<double> value) {
  auto series = std::ranges::find(figures, key, &Series::key);
  if (series == figures.end()) series = figures.insert(series, {std::string(key)});
  if (value) series->rounds.push_back(*value);
}

const Series* Row::Find(std::string_view key) const {
  const auto found = std::ranges::find(figures, key, &Series::key);
  return found == figures.end() ? nullptr : &*found;
}

Row& Report::RowOf(std::string_view phase, std::string_view target) {
  auto row = std::ranges::find(rows, phase, &Row::phase);
  for (; row != rows.end() && row->phase == phase; ++row) {
    if (row->target == target) return *row;
  }
  return *rows.insert(row, {std::string(phase), std::string(target)});
}

const Row* Report::Find(std::string_view phase, std::string_view target) const {
  const auto found = std::ranges::find_if(
      rows, [&](const Row& row) { return row.phase == phase && row.target == target; });
  return found == rows.end() ? nullptr : &*found;
}

Figure FigureOf(std::string_view key) {
  const auto* const found = std::ranges::find(kFigures, key, &Figure::key);
  return found == kFigures.end() ? Figure{key, key, Unit::kCount, "Other figures"} : *found;
}

std::string_view UnitName(Unit unit) { return kUnitNames.at(static_cast<std::size_t>(unit)); }

std::vector<Figure> FiguresIn(const Report& report) {
  std::vector<Figure> figures;
  for (const Row& row : report.rows) {
    for (const Series& series : row.figures) {
      if (std::ranges::count(figures, series.key, &Figure::key) > 0) continue;
      figures.push_back(FigureOf(series.key));
    }
  }
  std::ranges::stable_sort(figures, {}, [](const Figure& figure) {
    return std::ranges::find(kFigures, figure.key, &Figure::key);
  });
  return figures;
}

}  // namespace gemel::bench
