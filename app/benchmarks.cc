#include <fmt/core.h>

#include <cstdio>

#include "app/commands.h"
#include "app/console.h"
#include "bench/compare.h"

namespace gemel::app {
namespace {

bench::Progress ProgressOn(const Console& console) {
  return {[&](const std::string& text) { console.Show(text); }, Console::interrupted()};
}

}  // namespace

void Compare(const CompareOptions& options) {
  const auto notify = [](const std::string& note) { fmt::print(stderr, "gemel: {}\n", note); };
  const bench::Dataset dataset(options.path
                                   ? bench::ReadRecords(*options.path, notify)
                                   : bench::GenerateRecords(options.records, options.seed));
  const auto runs = bench::Compare(dataset, options.seed, ProgressOn(Console()));
  fmt::print("{}", options.json ? ComparisonJson(dataset, runs) : ComparisonTable(dataset, runs));
}

void Bench(const bench::RaceOptions& options) {
  const auto contestants = bench::Race(options, ProgressOn(Console()));
  fmt::print("{}", RaceTable(options, contestants));
}

}  // namespace gemel::app
