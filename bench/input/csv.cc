// Turns CSV rows into records: finds the header, names the columns and gives each column one type.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <set>
#include <span>

#include "bench/input/csv_rows.h"
#include "bench/input/records.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace bson = document::bson;

namespace {

constexpr std::array kWordsForNothing{"", "-", "na", "n/a", "#n/a", "nan", "null", "none"};

bool IsWord(const std::string& cell, const char* word) {
  return strcasecmp(cell.c_str(), word) == 0;
}

template <class T>
std::optional<T> ParseWhole(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// The number or truth value that a cell spells, or a missing value.
bson::Value ParseCell(std::string cell, char separator) {
  if (IsWord(cell, "true") || IsWord(cell, "false")) return IsWord(cell, "true");
  // A code such as 007 would lose its zeros.
  if (cell.size() > 1 && cell[0] == '0' && std::isdigit(static_cast<unsigned char>(cell[1])) != 0) {
    return {};
  }
  if (const auto integer = ParseWhole<std::int64_t>(cell)) return *integer;
  // Spreadsheets separate with semicolons where the comma is the decimal mark.
  if (separator == ';') std::ranges::replace(cell, ',', '.');
  const auto real = ParseWhole<double>(cell);
  return real && std::isfinite(*real) ? bson::Value(*real) : bson::Value();
}

bool MeansNothing(const std::string& cell) {
  return std::ranges::any_of(kWordsForNothing, [&](auto word) { return IsWord(cell, word); });
}

/// The narrowest type that holds both the cells so far and this one.
bson::Type Widen(bson::Type so_far, const std::string& cell, char separator) {
  using enum bson::Type;
  if (so_far == kString || MeansNothing(cell)) return so_far;
  const bson::Value value = ParseCell(cell, separator);
  if (value.missing()) return kString;
  if (so_far == kMissing || so_far == value.type()) return value.type();
  return so_far != kBool && value.is_number() ? kDouble : kString;
}

bson::Value ValueOf(const std::string& cell, bson::Type type, char separator) {
  if (type == bson::Type::kString || type == bson::Type::kMissing) {
    return cell.empty() ? bson::Value() : bson::Value(cell);
  }
  const bson::Value value = ParseCell(cell, separator);
  return type == bson::Type::kDouble && !value.missing() ? value.ToDouble() : value;
}

// Titles and notes above a table fill far fewer cells than its rows do.
std::size_t FindHeader(std::span<const CsvRow> rows) {
  constexpr std::size_t kSampleRows = 50;
  const auto sample = rows.first(std::min(rows.size(), kSampleRows));
  const std::size_t fullest =
      std::ranges::max_element(sample, {}, &CsvRow::CountFilledCells)->CountFilledCells();
  const auto is_table_row = [&](const CsvRow& row) { return 2 * row.CountFilledCells() > fullest; };
  return std::ranges::find_if(sample, is_table_row) - sample.begin();
}

// Years make good column names, but fractions do not, and neither do numbers alone.
void RejectDataAsHeader(const CsvRow& header, char separator) {
  std::size_t numbers = 0;
  bool has_fraction = false;
  for (const std::string& cell : header.cells) {
    const bson::Value value = ParseCell(cell, separator);
    numbers += value.is_number() ? 1 : 0;
    has_fraction |= value.type() == bson::Type::kDouble;
  }
  if (has_fraction || numbers == header.CountFilledCells()) {
    throw InputError(header.line, "this looks like data. Add a line of column names above it.");
  }
}

std::vector<std::string> ColumnNames(const CsvRow& header) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const std::string& cell : header.cells) {
    const std::string position = std::to_string(names.size() + 1);
    std::string name = cell.empty() ? "column_" + position : cell;
    while (!taken.insert(name).second) name += "_" + position;
    names.push_back(name);
  }
  return names;
}

void FitToHeader(CsvRow& row, std::size_t width) {
  while (row.cells.size() > width && row.cells.back().empty()) row.cells.pop_back();
  if (row.cells.size() > width) {
    throw InputError(row.line, fmt::format("this row has {} cells, and the header has {}. Put "
                                           "quotes around a cell that holds the separator.",
                                           row.cells.size(), width));
  }
}

// A column of numbers with one odd cell is kept whole, as text, and the user is told of the cell.
bson::Type ColumnType(std::span<const CsvRow> rows, std::size_t column, char separator,
                      const Notify& notify) {
  bson::Type type = bson::Type::kMissing;
  const CsvRow* first_text_row = nullptr;
  std::size_t numbers = 0;
  for (const CsvRow& row : rows) {
    if (column >= row.cells.size()) continue;
    type = Widen(type, row.cells[column], separator);
    if (type == bson::Type::kString && first_text_row == nullptr) first_text_row = &row;
    numbers += ParseCell(row.cells[column], separator).is_number() ? 1 : 0;
  }
  if (first_text_row != nullptr && 2 * numbers > rows.size()) {
    notify(fmt::format("line {}: {} is not a plain number, so column {} is loaded as text",
                       first_text_row->line, bson::ToText(first_text_row->cells[column]),
                       column + 1));
  }
  return type;
}

}  // namespace

Records ParseCsv(std::string_view text, const Notify& notify) {
  CsvRows table = SplitCsv(text);
  if (table.rows.empty()) return {};
  const std::size_t header_index = FindHeader(table.rows);
  const CsvRow& header = table.rows[header_index];
  if (header_index > 0) {
    notify(fmt::format("took line {} as the header, and left out the lines above", header.line));
  }
  RejectDataAsHeader(header, table.separator);
  const std::vector<std::string> names = ColumnNames(header);

  const std::span rows = std::span(table.rows).subspan(header_index + 1);
  for (CsvRow& row : rows) FitToHeader(row, names.size());
  const auto is_short = [&](const CsvRow& row) { return row.cells.size() < names.size(); };
  if (const auto row = std::ranges::find_if(rows, is_short); row != rows.end()) {
    notify(fmt::format("line {}: a row with fewer cells than the header lacks the last fields",
                       row->line));
  }

  std::vector<bson::Type> types(names.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    types[i] = ColumnType(rows, i, table.separator, notify);
  }

  Records records;
  for (const CsvRow& row : rows) {
    bson::Builder fields(records.emplace_back());
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      fields.Add(names[i], ValueOf(row.cells[i], types[i], table.separator));
    }
    CheckRecord(fields.Finish().bytes(), row.line);
  }
  return records;
}

}  // namespace gemel::bench
