// The outcome of a benchmark, and the forms in which it is given.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::bench {

struct Fact {
  std::string name;
  std::string value;
};

/// One figure's value in each round. It has none if it cannot be had from this target.
struct Series {
  std::string key;
  std::vector<double> rounds;
};

/// One phase on one target.
struct Row {
  std::string phase;
  std::string target;
  std::vector<Series> figures;

  /// Adds a round.
  void Add(std::string_view key, std::optional<double> value);
  /// Null if the figure does not apply.
  const Series* Find(std::string_view key) const;
};

struct TargetFacts {
  std::string name;
  std::string description;
  std::string terms;
  int warm_up_rounds = 0;
};

struct Report {
  std::string workload;
  std::vector<Fact> method;
  std::vector<TargetFacts> targets;
  /// Those of one phase lie together.
  std::vector<Row> rows;

  /// Adds it if it is new.
  Row& RowOf(std::string_view phase, std::string_view target);
  const Row* Find(std::string_view phase, std::string_view target) const;
};

enum class Unit { kCount, kPerSecond, kSeconds, kBytes, kFactor };

struct Figure {
  std::string_view key;
  std::string_view title;
  Unit unit = Unit::kCount;
  /// The table that shows it. Empty for one that is only in JSON and CSV.
  std::string_view table;
};

/// A key that the harness does not know is a workload's own, and a plain number.
Figure FigureOf(std::string_view key);
std::string_view UnitName(Unit unit);
/// The figures that any row has: those that the harness knows first, in their usual order.
std::vector<Figure> FiguresIn(const Report& report);

std::string ToText(const Report& report);
std::string ToJson(const Report& report);
std::string ToCsv(const Report& report);
/// One page that needs no other file.
std::string ToHtml(const Report& report);

/// The inverse of ToJson. Throws, naming `source`, on anything else.
Report ReportFromJson(std::string_view text, std::string_view source);

/// Says which figures differ between two runs by more than their rounds differ from one another.
std::string Difference(const Report& before, const Report& after);

}  // namespace gemel::bench
