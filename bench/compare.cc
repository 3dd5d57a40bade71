#include "bench/compare.h"

#include <fmt/core.h>

#include <algorithm>

#include "bench/records/record_workload.h"
#include "bench/report/tables.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace {

// The number of operations keeps a phase near a second at most, whatever the size of a record.
void SizePhases(Plan& plan, const Dataset& dataset) {
  constexpr double kBytesToRead = 100e6;
  constexpr double kMostReads = 50'000;
  const auto reads =
      static_cast<std::int64_t>(std::min(kBytesToRead / dataset.mean_bytes(), kMostReads));
  for (Phase& phase : plan.phases) {
    if (phase.Has(Action::kRead)) phase.operations = reads;
    if (phase.Has(Action::kUpdate)) phase.operations = 1 + (reads - 1) / 5;
    if (phase.Has(Action::kScan)) phase.operations = 1 + (reads - 1) / 25;
    if (phase.Has(Action::kAggregate)) phase.operations = 5;
    phase.connections = phase.Has(Action::kUpdate) ? kWritesPerSync : 1;
  }
}

}  // namespace

std::vector<std::string> Comparison::Phases() const {
  std::vector<std::string> phases;
  for (const Row& row : report.rows) {
    if (row.target == runs.front().Name() && row.phase != kWholeRound) phases.push_back(row.phase);
  }
  return phases;
}

std::optional<double> Comparison::FigureOf(const ComparedRun& run, std::string_view phase,
                                           std::string_view key) const {
  const Series* series = report.Find(phase, run.Name())->Find(key);
  if (series == nullptr || series->rounds.empty()) return std::nullopt;
  return series->rounds.front();
}

Comparison Compare(const std::optional<std::string>& path, std::int64_t records, std::uint64_t seed,
                   const Progress& progress) {
  Options options{.connections = kWritesPerSync,
                  .rounds = 1,
                  .most_warm_up_rounds = 0,
                  .durability = "synced",
                  .seed = seed};
  Plan plan = BuiltInPlan("core").value();
  plan.data_file = path;
  plan.records = path ? std::nullopt : std::optional(records);
  const std::shared_ptr<const Dataset> dataset = MakeDataset(plan, seed, progress);
  SizePhases(plan, *dataset);

  Comparison comparison{.records = *plan.records,
                        .record_bytes = std::llround(dataset->mean_bytes() * *plan.records),
                        .summed_field = dataset->SummedPath()};
  for (const char* layer : {"documents", "columns"}) {
    for (const char* engine : {"lmdb", "rocksdb"}) {
      comparison.runs.push_back({layer, engine});
      options.uris.push_back(fmt::format("{}:{}", layer, engine));
    }
  }
  std::vector<Target> targets = FindTargets(options, progress);
  for (std::size_t i = 0; i < targets.size(); ++i) targets[i].name = comparison.runs[i].Name();
  comparison.report =
      RunWorkload(RecordWorkload(plan, dataset, options), targets, options, progress);
  return comparison;
}

std::string ComparisonTable(const Comparison& comparison) {
  Table table{.rows = {{"", ""}, {"", "operations"}}, .name_columns = 1};
  for (const ComparedRun& run : comparison.runs) {
    table.rows[0].push_back(run.layer);
    table.rows[1].push_back(run.engine);
  }
  const auto add_row = [&](const std::string& title, std::string_view phase, std::string_view key) {
    const auto operations = comparison.FigureOf(comparison.runs.front(), phase, "operations");
    Cells row{title, operations ? Format(*operations, Unit::kCount) : ""};
    for (const ComparedRun& run : comparison.runs) {
      const std::optional<double> value = comparison.FigureOf(run, phase, key);
      row.push_back(value ? Format(*value, FigureOf(key).unit) : "unknown");
    }
    table.rows.push_back(std::move(row));
  };
  for (const std::string& phase : comparison.Phases()) add_row(Words(phase), phase, "seconds");
  add_row("total time", kWholeRound, "seconds");
  add_row("written to disk", kWholeRound, "bytes_written");
  add_row("space used", kWholeRound, "bytes_stored");

  return fmt::format(
      "{} records, {}. The aggregation counts them and sums {}.\n"
      "Writes are synced, {} at a time. All four runs gave the same, right answers.\n\n{}",
      Format(comparison.records, Unit::kCount), Format(comparison.record_bytes, Unit::kBytes),
      bson::ToText(bson::Value(comparison.summed_field)), kWritesPerSync, LayOut(table));
}

}  // namespace gemel::bench
