// A report as JSON, CSV and HTML. Names and descriptions are users' text, and stay text in each.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bench/compare.h"
#include "bench/embedded_files.h"
#include "bench/report/statistics.h"
#include "bench/report/tables.h"

namespace gemel::bench {
namespace {

using Json = nlohmann::ordered_json;

// A file's name need not be UTF-8.
std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Json JsonOf(const Series& series) {
  if (series.rounds.empty()) return nullptr;
  const auto [median, low, high] = Summarize(series.rounds);
  return {{"median", median}, {"low", low}, {"high", high}, {"rounds", series.rounds}};
}

Json JsonOf(const Report& report) {
  Json json{{"workload", report.workload}};
  for (const Fact& fact : report.method) json["method"][fact.name] = fact.value;
  for (const TargetFacts& target : report.targets) {
    json["targets"].push_back({{"name", target.name},
                               {"description", target.description},
                               {"terms", target.terms},
                               {"warm_up_rounds", target.warm_up_rounds}});
  }
  for (const Figure& figure : FiguresIn(report)) {
    json["units"][std::string(figure.key)] = UnitName(figure.unit);
  }
  for (const Row& row : report.rows) {
    Json figures;
    for (const Series& series : row.figures) figures[series.key] = JsonOf(series);
    json["results"].push_back({{"phase", row.phase}, {"target", row.target}, {"figures", figures}});
  }
  return json;
}

// A spreadsheet would run a cell that starts like a formula.
std::string CsvText(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

/// JSON that cannot end the script element around it. It holds a < only inside its strings.
std::string ForScriptElement(const Json& json) {
  std::string text;
  for (const char& letter : Dump(json, -1)) {
    text += letter == '<' ? "\\u003c" : std::string_view(&letter, 1);
  }
  return text;
}

std::string_view PageFile(std::string_view name) {
  return std::ranges::find(ReportPageFiles(), name, &EmbeddedFile::name)->text;
}

}  // namespace

std::string ToJson(const Report& report) { return Dump(JsonOf(report), 2) + '\n'; }

Report ReportFromJson(std::string_view text, std::string_view source) try {
  const Json json = Json::parse(text);
  Report report{.workload = json.at("workload")};
  for (const auto& [name, value] : json.at("method").items())
    report.method.push_back({name, value});
  for (const Json& target : json.at("targets")) {
    report.targets.push_back({target.at("name"), target.at("description"), target.at("terms"),
                              target.at("warm_up_rounds")});
  }
  for (const Json& result : json.at("results")) {
    Row& row = report.rows.emplace_back(Row{result.at("phase"), result.at("target")});
    for (const auto& [key, series] : result.at("figures").items()) {
      row.figures.push_back({key});
      if (!series.is_null()) series.at("rounds").get_to(row.figures.back().rounds);
    }
  }
  return report;
} catch (const Json::exception& error) {
  throw std::runtime_error(
      fmt::format("{} is not what gemel bench --json writes: {}", source, error.what()));
}

std::string ToCsv(const Report& report) {
  std::string text = "workload,phase,target,figure,unit,median,low,high,rounds\n";
  for (const Row& row : report.rows) {
    for (const Series& series : row.figures) {
      std::string values = ",,";
      if (!series.rounds.empty()) {
        const auto [median, low, high] = Summarize(series.rounds);
        values = fmt::format("{:.6g},{:.6g},{:.6g}", median, low, high);
      }
      text += fmt::format("{},{},{},{},{},{},{}\n", CsvText(report.workload), CsvText(row.phase),
                          CsvText(row.target), CsvText(series.key),
                          UnitName(FigureOf(series.key).unit), values, series.rounds.size());
    }
  }
  return text;
}

std::string ToHtml(const Report& report) {
  Json json = JsonOf(report);
  for (const Table& table : TablesOf(report)) {
    json["tables"].push_back({{"title", table.title}, {"rows", table.rows}});
  }
  return fmt::format(
      fmt::runtime(PageFile("report.html")), fmt::arg("style", PageFile("report.css")),
      fmt::arg("chart_library", ChartLibraryFiles().front().text),
      fmt::arg("report", ForScriptElement(json)), fmt::arg("script", PageFile("report.js")));
}

std::string ComparisonJson(const Comparison& comparison) {
  Json json{{"records", comparison.records},
            {"record_bytes", comparison.record_bytes},
            {"summed_field", comparison.summed_field},
            {"writes_per_sync", kWritesPerSync}};
  for (const ComparedRun& run : comparison.runs) {
    const auto figure = [&](std::string_view phase, std::string_view key) {
      return comparison.FigureOf(run, phase, key);
    };
    const auto count = [&](std::string_view phase, std::string_view key) {
      const std::optional<double> value = figure(phase, key);
      return value ? Json(static_cast<std::int64_t>(*value)) : Json();
    };
    Json entry{{"layer", run.layer},
               {"engine", run.engine},
               {"seconds", figure(kWholeRound, "seconds").value()},
               {"bytes_written", count(kWholeRound, "bytes_written")},
               {"bytes_used", count(kWholeRound, "bytes_stored")}};
    for (const std::string& phase : comparison.Phases()) {
      // The flush is a single operation.
      entry["phases"][phase] = {
          {"operations", phase == kFlushPhase ? Json(1) : count(phase, "operations")},
          {"seconds", figure(phase, "seconds").value()},
          {"bytes_written", count(phase, "bytes_written")}};
    }
    json["runs"].push_back(entry);
  }
  for (const Row& row : comparison.report.rows) {
    if (!comparison.baseline || row.target != comparison.baseline->Name()) continue;
    const auto figure = [&](std::string_view key) { return row.Find(key)->rounds.front(); };
    json["baseline"][row.phase] = {{"operations", static_cast<std::int64_t>(figure("operations"))},
                                   {"seconds", figure("seconds")}};
  }
  return Dump(json, 2) + '\n';
}

}  // namespace gemel::bench
