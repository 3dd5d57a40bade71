#include "bench/compare.h"

#include <fmt/core.h>

#include <algorithm>

#include "bench/media_workload.h"
#include "bench/records/record_workload.h"
#include "bench/report/tables.h"
#include "document_layer/bson/text.h"
#include "transfer/read/record_file.h"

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

void RunOnAllFour(const Workload& workload, Options options, const Progress& progress,
                  Comparison& comparison) {
  for (const char* layer : {"documents", "columns"}) {
    for (const char* engine : {"lmdb", "rocksdb"}) {
      comparison.runs.push_back({layer, engine});
      options.uris.push_back(fmt::format("{}:{}", layer, engine));
    }
  }
  std::vector<Target> targets = FindTargets(options, progress);
  for (std::size_t i = 0; i < targets.size(); ++i) targets[i].name = comparison.runs[i].Name();
  comparison.report = RunWorkload(workload, targets, options, progress);
}

Comparison CompareRecords(const std::optional<std::string>& path, std::int64_t records,
                          const Options& options, const Progress& progress) {
  Plan plan = BuiltInPlan("core").value();
  plan.data_file = path;
  plan.records = path ? std::nullopt : std::optional(records);
  const std::shared_ptr<const Dataset> dataset = MakeDataset(plan, options.seed, progress);
  SizePhases(plan, *dataset);

  Comparison comparison{.records = *plan.records,
                        .record_bytes = std::llround(dataset->mean_bytes() * *plan.records),
                        .summed_field = dataset->SummedPath()};
  RunOnAllFour(RecordWorkload(plan, dataset, options), options, progress, comparison);
  return comparison;
}

/// JSON and CSV come first in a folder that has both kinds.
bool IsMedia(const std::string& path, const Progress& progress) {
  if (!media::HoldsMedia(path)) return false;
  const bool has_records = std::ranges::any_of(
      transfer::FilesAt(path, [](const std::string&) {}), [](const std::string& file) {
        return transfer::FormatOfFile(file).value_or(transfer::Format::kXml) !=
               transfer::Format::kXml;
      });
  if (has_records) progress.notify("for the media experiments, give a folder with no JSON or CSV");
  return !has_records;
}

Comparison CompareMedia(const std::string& path, const Options& options, const Progress& progress) {
  const auto corpus = media::ReadCorpus(path, options.seed, progress.notify);
  const Workload workload = WorkloadOnCorpus(corpus, options);
  Comparison comparison{.records = SizeOf(*corpus),
                        .record_bytes = XmlBytesOf(*corpus),
                        .summed_field = "histogram",
                        .baseline = ComparedRun{"XPath", "files"}};
  RunOnAllFour(workload, options, progress, comparison);

  Target files = ThisProcess();
  files.name = comparison.baseline->Name();
  for (const Row& row : RunWorkload(workload, {files}, options, progress).rows) {
    comparison.report.RowOf(row.phase, row.target) = row;
  }
  return comparison;
}

/// In rates, since the baseline does another number of operations.
std::string MediaTable(const Comparison& comparison) {
  std::vector<ComparedRun> runs = comparison.runs;
  runs.push_back(*comparison.baseline);
  Table table{.rows = {{""}, {"operations a second"}}, .name_columns = 1};
  for (const ComparedRun& run : runs) {
    table.rows[0].push_back(run.layer);
    table.rows[1].push_back(run.engine);
  }
  const auto add_row = [&](const std::string& title, std::string_view phase, std::string_view key) {
    Cells& row = table.rows.emplace_back(Cells{title});
    for (const ComparedRun& run : runs) {
      const std::optional<double> value = comparison.FigureOf(run, phase, key);
      row.push_back(value ? Format(*value, FigureOf(key).unit) : "-");
    }
  };
  for (const std::string& phase : comparison.Phases()) {
    if (phase != kFlushPhase) add_row(Words(phase), phase, "throughput");
  }
  add_row("written to disk", kWholeRound, "bytes_written");
  add_row("space used", kWholeRound, "bytes_stored");
  return fmt::format(
      "{} MPEG-7 descriptions, {}. The databases sync their writes, {} at a time; the files do "
      "not.\n"
      "All five runs gave the same, right answers.\n\n{}",
      Format(comparison.records, Unit::kCount), Format(comparison.record_bytes, Unit::kBytes),
      kWritesPerSync, LayOut(table));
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
  const Row* row = report.Find(phase, run.Name());
  const Series* series = row == nullptr ? nullptr : row->Find(key);
  if (series == nullptr || series->rounds.empty()) return std::nullopt;
  return series->rounds.front();
}

Comparison Compare(const std::optional<std::string>& path, std::int64_t records, std::uint64_t seed,
                   const Progress& progress) {
  const Options options{.connections = kWritesPerSync,
                        .rounds = 1,
                        .most_warm_up_rounds = 0,
                        .durability = "synced",
                        .seed = seed};
  const bool is_media = path && IsMedia(*path, progress);
  return is_media ? CompareMedia(*path, options, progress)
                  : CompareRecords(path, records, options, progress);
}

std::string ComparisonTable(const Comparison& comparison) {
  if (comparison.baseline) return MediaTable(comparison);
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
