#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "app/commands.h"
#include "app/console.h"
#include "base/files.h"
#include "base/wording.h"
#include "bench/catalogue.h"
#include "bench/compare.h"

namespace gemel::app {
namespace {

namespace fs = std::filesystem;

struct Output {
  const std::optional<std::string>& path;
  std::string (*format)(const bench::Report&);

  bool IsStandard() const { return path == "" || path == "-"; }
  bool IsFile() const { return path && !IsStandard(); }
};

bench::Progress ProgressOn(const Console& console) {
  return {.show = [&](const std::string& text) { console.Show(text); },
          .notify =
              [&](const std::string& note) {
                console.Clear();
                fmt::print(stderr, "gemel: {}\n", note);
              },
          .interrupted = Console::interrupted()};
}

// Minutes of measuring should not be lost to a mistake in a path.
void RequireWritable(const fs::path& file) {
  const bool is_replaceable = !fs::exists(file) || fs::is_regular_file(file);
  if (!is_replaceable || access(fs::absolute(file).parent_path().c_str(), W_OK) != 0) {
    throw std::runtime_error("cannot write a report to " + file.string());
  }
}

void Diff(const std::vector<std::string>& files) {
  if (files.size() != 2) throw std::runtime_error("diff takes two files that --json has written");
  const auto read = [](const std::string& file) {
    return bench::ReportFromJson(ReadFile(file), file);
  };
  fmt::print("{}", Printable(Difference(read(files[0]), read(files[1])), LineBreaks::kKept));
}

}  // namespace

void Compare(const CompareOptions& options) {
  const bench::Comparison comparison =
      bench::Compare(options.path, options.records, options.seed, ProgressOn(Console()));
  fmt::print("{}", options.json ? ComparisonJson(comparison) : ComparisonTable(comparison));
}

void Bench(const BenchOptions& options) {
  if (options.run.workload == "diff") return Diff(options.runs);
  if (!options.runs.empty())
    throw std::runtime_error("give one workload, and --target before each target");
  if (options.run.workload == "list") return fmt::print("{}", bench::ListWorkloads());

  const std::array outputs{Output{options.json, bench::ToJson}, Output{options.csv, bench::ToCsv},
                           Output{options.html, bench::ToHtml}};
  const auto printed = std::ranges::count_if(outputs, &Output::IsStandard);
  if (printed > 1) throw std::runtime_error("only one format can go to standard output");
  for (const Output& output : outputs) {
    if (output.IsFile()) RequireWritable(*output.path);
  }

  const bench::Report report = RunBenchmark(options.run, ProgressOn(Console()));
  if (printed == 0) fmt::print("{}", Printable(ToText(report), LineBreaks::kKept));
  for (const Output& output : outputs) {
    if (output.IsStandard()) fmt::print("{}", output.format(report));
    if (output.IsFile()) WriteFileDurably(fs::absolute(*output.path), output.format(report));
  }
}

}  // namespace gemel::app
