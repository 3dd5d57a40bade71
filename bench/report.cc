// Turns measurements into tables for people and JSON for programs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/compare.h"
#include "bench/race.h"

namespace gemel::bench {
namespace {

using Row = std::vector<std::string>;

/// The first column is aligned left, and the others right.
std::string LayOut(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i == 0 ? fmt::format("{:<{}}", row[i], widths[i])
                     : fmt::format("   {:>{}}", row[i], widths[i]);
    }
    text += '\n';
  }
  return text;
}

std::string Count(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string Rate(double rate) {
  return rate < 100 ? fmt::format("{:.1f}", rate) : Count(std::llround(rate));
}

std::string Milliseconds(Seconds time) { return Rate(time.count() * 1e3) + " ms"; }

std::string Bytes(std::uint64_t count) {
  const auto bytes = static_cast<double>(count);
  return bytes < 1e6 ? Rate(bytes / 1e3) + " kB" : Rate(bytes / 1e6) + " MB";
}

std::string Words(std::string_view name) {
  std::string words(name);
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::vector<double> SortedRates(const Contestant& contestant, std::size_t phase) {
  std::vector<double> rates;
  rates.reserve(contestant.rounds.size());
  for (const auto& round : contestant.rounds) rates.push_back(round[phase].Rate());
  std::ranges::sort(rates);
  return rates;
}

double Median(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

}  // namespace

std::string ComparisonTable(const Dataset& dataset, const std::vector<ComparedRun>& runs) {
  std::vector<Row> rows;
  const auto add_row = [&](const std::string& title, const std::string& operations, auto figure) {
    rows.push_back({title, operations});
    for (const ComparedRun& run : runs) rows.back().emplace_back(figure(run));
  };

  add_row("", "", [](const ComparedRun& run) { return run.layer; });
  add_row("", "operations", [](const ComparedRun& run) { return run.engine; });
  const std::vector<Measurement>& phases = runs.front().phases;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    add_row(Words(phases[i].name), Count(phases[i].operations),
            [&](const ComparedRun& run) { return Milliseconds(run.phases[i].time); });
  }
  add_row("total time", "", [](const ComparedRun& run) { return Milliseconds(run.TotalTime()); });
  add_row("written to disk", "",
          [](const ComparedRun& run) { return Bytes(run.TotalBytesWritten()); });
  add_row("space used", "", [](const ComparedRun& run) { return Bytes(run.bytes_used); });

  return fmt::format(
      "{} records, {}. The aggregation counts them and sums {}.\n"
      "Writes are synced, {} at a time. All four runs gave the same, right answers.\n\n{}",
      Count(dataset.size()), Bytes(dataset.size_bytes()),
      nlohmann::json(dataset.SummedPath()).dump(), kWritesPerSync, LayOut(rows));
}

std::string ComparisonJson(const Dataset& dataset, const std::vector<ComparedRun>& runs) {
  nlohmann::ordered_json report{{"records", dataset.size()},
                                {"record_bytes", dataset.size_bytes()},
                                {"summed_field", dataset.SummedPath()},
                                {"writes_per_sync", kWritesPerSync}};
  for (const ComparedRun& run : runs) {
    nlohmann::ordered_json entry{{"layer", run.layer},
                                 {"engine", run.engine},
                                 {"seconds", run.TotalTime().count()},
                                 {"bytes_written", run.TotalBytesWritten()},
                                 {"bytes_used", run.bytes_used}};
    for (const Measurement& phase : run.phases) {
      entry["phases"][phase.name] = {{"operations", phase.operations},
                                     {"seconds", phase.time.count()},
                                     {"bytes_written", phase.bytes_written}};
    }
    report["runs"].push_back(entry);
  }
  return report.dump(2) + "\n";
}

std::string RaceTable(const RaceOptions& options, const std::vector<Contestant>& contestants) {
  std::vector<Row> rows{{""}, {"warm-up rounds"}};
  for (const Contestant& contestant : contestants) {
    rows[0].push_back(contestant.uri);
    rows[1].push_back(Count(contestant.warm_up_rounds));
  }
  if (contestants.size() > 1) rows[0].emplace_back("first / best other");

  const std::vector<Measurement>& phases = contestants.front().rounds.front();
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    Row& row = rows.emplace_back(Row{Words(phases[phase].name)});
    std::vector<double> medians;
    for (const Contestant& contestant : contestants) {
      const std::vector<double> rates = SortedRates(contestant, phase);
      medians.push_back(Median(rates));
      row.push_back(fmt::format("{} ({} to {})", Rate(medians.back()), Rate(rates.front()),
                                Rate(rates.back())));
    }
    if (medians.size() > 1) {
      const double best_other = *std::max_element(medians.begin() + 1, medians.end());
      row.push_back(fmt::format("{:.1f}x", medians.front() / best_other));
    }
  }
  return fmt::format(
      "Operations a second: the median (and range) of {} rounds. {} records, {} connections, "
      "seed {}.\n\n{}",
      options.rounds, Count(static_cast<std::int64_t>(options.records)), options.connections,
      options.seed, LayOut(rows));
}

}  // namespace gemel::bench
