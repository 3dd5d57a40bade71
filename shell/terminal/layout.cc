#include "shell/terminal/layout.h"

#include <fmt/core.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>

#include "base/wording.h"

namespace gemel::shell {
namespace {

// A longer cell overflows, so that it does not widen all the others.
constexpr std::size_t kMostColumnWidth = 60;
// How much of a long line is shown on each side of an error.
constexpr std::size_t kContextBytes = 70;

/// How many of a terminal's columns valid UTF-8 takes.
std::size_t WidthOf(std::string_view text) {
  std::size_t width = 0;
  for (std::size_t next = 0; next < text.size();) {
    UChar32 code = 0;
    U8_NEXT_UNSAFE(text, next, code);
    const int east_asian = u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
    if ((U_GET_GC_MASK(code) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0) continue;
    width += east_asian == U_EA_WIDE || east_asian == U_EA_FULLWIDTH ? 2 : 1;
  }
  return width;
}

std::string LayOutTable(const Table& table) {
  std::vector<std::size_t> widths;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    std::size_t width = WidthOf(table.columns[column]);
    for (const std::vector<std::string>& row : table.rows) {
      width = std::max(width, WidthOf(row[column]));
    }
    widths.push_back(std::min(width, kMostColumnWidth));
  }
  std::string text;
  const auto add_row = [&](const std::vector<std::string>& cells) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      text.append(" ").append(cells[column]);
      if (column + 1 == cells.size()) break;
      text.append(widths[column] - std::min(widths[column], WidthOf(cells[column])), ' ')
          .append(" |");
    }
    text += '\n';
  };
  add_row(table.columns);
  for (const std::size_t width : widths) text.append(width + 2, '-').push_back('+');
  text.back() = '\n';
  std::ranges::for_each(table.rows, add_row);
  return text;
}

/// It has only the columns that some line has a use for.
Table TableOfTrace(const std::vector<TraceLine>& trace) {
  const bool has_times = std::ranges::any_of(
      trace, [](const TraceLine& line) { return line.microseconds.has_value(); });
  const bool has_nodes =
      std::ranges::any_of(trace, [](const TraceLine& line) { return !line.node.empty(); });
  const auto row = [&](std::string time, std::string node, std::string activity) {
    std::vector<std::string> cells;
    if (has_times) cells.push_back(std::move(time));
    if (has_nodes) cells.push_back(std::move(node));
    cells.push_back(std::move(activity));
    return cells;
  };
  Table table{row("µs", "node", "trace")};
  for (const auto& [node, microseconds, activity] : trace) {
    table.rows.push_back(row(microseconds ? std::to_string(*microseconds) : "", node, activity));
  }
  return table;
}

std::string PointAt(std::string_view statement, std::size_t offset) {
  std::string_view before = statement.substr(0, offset);
  before.remove_prefix(before.rfind('\n') + 1);
  const bool is_cut = before.size() > kContextBytes;
  if (is_cut) before.remove_prefix(before.size() - kContextBytes);
  while (!before.empty() && U8_IS_TRAIL(before.front())) before.remove_prefix(1);
  const std::string_view after = statement.substr(offset, statement.find('\n', offset) - offset);

  const auto shown = [](std::string text) {
    std::ranges::replace(text, '\t', ' ');
    return Printable(text);
  };
  const std::string lead = shown((is_cut ? "..." : "") + std::string(before));
  return fmt::format("  {}{}\n  {}^\n", lead, shown(Shortened(after, kContextBytes)),
                     std::string(WidthOf(lead), ' '));
}

}  // namespace

std::string LayOutResults(const Outcome& outcome) {
  std::string text;
  for (const std::string& document : outcome.documents) text.append(document).push_back('\n');
  if (outcome.table) text += LayOutTable(*outcome.table);
  if (!outcome.message.empty()) text.append(outcome.message).push_back('\n');
  if (!outcome.trace.empty()) text += '\n' + LayOutTable(TableOfTrace(outcome.trace)) + '\n';
  return text;
}

std::string LayOutFailure(const Failure& failure, const Statement& statement,
                          std::string_view script) {
  const std::size_t offset = std::min(failure.offset.value_or(0), statement.text.size());
  std::string text;
  if (!script.empty()) {
    const std::size_t line =
        statement.line + std::count(statement.text.begin(), statement.text.begin() + offset, '\n');
    text = fmt::format("{}:{}: ", Printable(script), line);
  }
  text += fmt::format("{}: {}\n", failure.name, failure.message);
  if (failure.offset) text += PointAt(statement.text, offset);
  if (!failure.hint.empty()) text += fmt::format("hint: {}\n", failure.hint);
  return text;
}

}  // namespace gemel::shell
