#include "bench/report/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/report/statistics.h"

namespace gemel::bench {
namespace {

constexpr double kThousand = 1000;
constexpr double kPercent = 100;

/// Three digits, or all that come before the point.
std::string Digits(double value) {
  if (value < 100) return fmt::format("{:.{}f}", value, value < 10 ? 2 : 1);
  std::string digits = fmt::format("{:.0f}", value);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

/// Each unit is a thousand of the one before.
std::string InLargestUnit(double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= kThousand && unit + 1 != units.end(); ++unit) value /= kThousand;
  return fmt::format("{} {}", Digits(value), *unit);
}

std::size_t Width(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return byte >> 6 != 0b10; });
}

std::string Cell(const Series* series, Unit unit) {
  if (series == nullptr) return "";
  if (series->rounds.empty()) return "unknown";
  const Summary summary = Summarize(series->rounds);
  std::string figure = Format(summary.median, unit);
  if (summary.low == summary.high || summary.median == 0) return figure;
  return fmt::format("{} ±{:.0f}%", figure, summary.Margin() * kPercent);
}

/// For a row of the first target, its throughput over that of the best other. At a fixed rate
/// that would say nothing.
std::string Ratio(const Report& report, const Row& row) {
  const Series* own = row.Find("throughput");
  const bool has_fixed_rate = row.Find("unsent") != nullptr;
  if (own == nullptr || has_fixed_rate || row.target != report.targets.front().name) return "";
  const auto median = [](const Series* series) { return Summarize(series->rounds).median; };
  const Series* best = nullptr;
  for (const Row& other : report.rows) {
    const Series* rival = other.Find("throughput");
    if (other.phase != row.phase || &other == &row || rival == nullptr) continue;
    if (best == nullptr || median(rival) > median(best)) best = rival;
  }
  if (best == nullptr) return "";
  const bool is_noise = JudgeDifference(best->rounds, own->rounds) == Verdict::kWithinNoise;
  return Format(median(own) / median(best), Unit::kFactor) + (is_noise ? " (noise)" : "");
}

Table TableOf(const Report& report, const std::vector<Figure>& figures) {
  const bool has_ratio = figures.front().key == "throughput" && report.targets.size() > 1;
  Table table{std::string(figures.front().table), {{"phase", "target"}}};
  for (const Figure& figure : figures) table.rows[0].push_back(Words(figure.title));
  if (has_ratio) table.rows[0].emplace_back("first/best other");

  std::string_view last_phase;
  for (const Row& row : report.rows) {
    if (std::ranges::none_of(figures, [&](auto& figure) { return row.Find(figure.key); })) continue;
    Cells cells{row.phase == last_phase ? "" : Words(row.phase), row.target};
    last_phase = row.phase;
    for (const Figure& figure : figures) cells.push_back(Cell(row.Find(figure.key), figure.unit));
    if (has_ratio) cells.push_back(Ratio(report, row));
    table.rows.push_back(std::move(cells));
  }
  return table;
}

std::string FactLine(std::string_view name, std::string_view value) {
  return fmt::format("{}: {}\n", name, value);
}

std::vector<Fact> AllFacts(const Report& report) {
  std::vector<Fact> facts{{"workload", report.workload}};
  facts.insert(facts.end(), report.method.begin(), report.method.end());
  for (const TargetFacts& target : report.targets) {
    facts.push_back({target.name, target.description + "; " + target.terms});
  }
  return facts;
}

/// What else changed may be the whole cause of a difference.
std::string ChangesOfMethod(const Report& before, const Report& after) {
  const std::vector<Fact> old_facts = AllFacts(before);
  std::string text;
  for (const Fact& fact : AllFacts(after)) {
    const auto old = std::ranges::find(old_facts, fact.name, &Fact::name);
    if (old == old_facts.end() || old->value == fact.value) continue;
    text += FactLine(fact.name, fmt::format("was \"{}\", is \"{}\"", old->value, fact.value));
  }
  return text.empty() ? text : "The runs differ in their method.\n" + text + '\n';
}

/// Two runs on one target each are compared whatever its name, since a port may have changed.
const Row* Counterpart(const Report& before, const Report& after, const Row& row) {
  const bool is_lone = before.targets.size() == 1 && after.targets.size() == 1;
  return before.Find(row.phase, is_lone ? before.targets.front().name : row.target);
}

std::string Change(const Series& before, const Series& after) {
  const double old_median = Summarize(before.rounds).median;
  if (old_median == 0) return "from zero";
  return fmt::format("{:+.0f}%", (Summarize(after.rounds).median / old_median - 1) * kPercent);
}

}  // namespace

std::string Format(double value, Unit unit) {
  constexpr double kMicroseconds = 1e6;
  if (value == 0) return "0";
  switch (unit) {
    case Unit::kSeconds:
      return InLargestUnit(value * kMicroseconds, {"µs", "ms", "s"});
    case Unit::kBytes:
      return InLargestUnit(value / kThousand, {"kB", "MB", "GB"});
    case Unit::kFactor:
      return Digits(value) + 'x';
    default:
      return value < 100 && value == std::floor(value) ? fmt::format("{:.0f}", value)
                                                       : Digits(value);
  }
}

std::string Words(std::string_view name) {
  std::string words(name);
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::vector<Table> TablesOf(const Report& report) {
  std::vector<std::vector<Figure>> groups;
  for (const Figure& figure : FiguresIn(report)) {
    if (figure.table.empty()) continue;
    if (groups.empty() || groups.back().back().table != figure.table) groups.emplace_back();
    groups.back().push_back(figure);
  }
  std::vector<Table> tables;
  tables.reserve(groups.size());
  for (const std::vector<Figure>& figures : groups) tables.push_back(TableOf(report, figures));
  return tables;
}

std::string LayOut(const Table& table) {
  constexpr std::string_view kGap = "   ";
  std::vector<std::size_t> widths(table.rows.front().size());
  for (const Cells& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  std::string text;
  for (const Cells& row : table.rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - Width(row[i]), ' ');
      line.append(i < table.name_columns ? row[i] + padding : padding + row[i]).append(kGap);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string ToText(const Report& report) {
  std::string text;
  for (const Fact& fact : AllFacts(report)) text += FactLine(fact.name, fact.value);
  std::string warm_ups;
  for (const TargetFacts& target : report.targets) {
    warm_ups += fmt::format("{}{}", warm_ups.empty() ? "" : ", ", target.warm_up_rounds);
  }
  text += FactLine("warm-up rounds", warm_ups);
  text += "\nEach figure is the median of the rounds, with its margin of error.\n";
  for (const Table& table : TablesOf(report)) text += '\n' + table.title + '\n' + LayOut(table);
  return text;
}

std::string Difference(const Report& before, const Report& after) {
  Table notable{.rows = {{"phase", "target", "figure", "before", "after", "change"}},
                .name_columns = 3};
  int within_noise = 0;
  int undecided = 0;
  for (const Row& row : after.rows) {
    const Row* old_row = Counterpart(before, after, row);
    for (const Series& series : row.figures) {
      const Figure figure = FigureOf(series.key);
      const Series* old = old_row == nullptr ? nullptr : old_row->Find(series.key);
      if (old == nullptr || old->rounds.empty() || series.rounds.empty() || figure.table.empty()) {
        continue;
      }
      const Verdict verdict = JudgeDifference(old->rounds, series.rounds);
      if (verdict != Verdict::kBeyondNoise) {
        ++(verdict == Verdict::kWithinNoise ? within_noise : undecided);
        continue;
      }
      notable.rows.push_back({Words(row.phase), row.target, Words(figure.title),
                              Cell(old, figure.unit), Cell(&series, figure.unit),
                              Change(*old, series)});
    }
  }

  const std::size_t beyond_noise = notable.rows.size() - 1;
  if (beyond_noise + within_noise + undecided == 0) {
    throw std::runtime_error("the two runs have no phase and target in common");
  }
  std::string text = ChangesOfMethod(before, after);
  if (beyond_noise > 0) text += "Beyond noise\n" + LayOut(notable) + '\n';
  text +=
      fmt::format("{} figures differ beyond noise, and {} do not.\n", beyond_noise, within_noise);
  if (undecided > 0) {
    text += fmt::format("{} have too few rounds to tell: each run needs four.\n", undecided);
  }
  return text;
}

}  // namespace gemel::bench
