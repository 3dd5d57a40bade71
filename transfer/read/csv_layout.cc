#include "transfer/read/csv_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "transfer/read/csv_rows.h"
#include "transfer/read/text_input.h"

namespace gemel::transfer {
namespace {

constexpr std::size_t kSampleBytes = std::size_t{1} << 20;
constexpr std::size_t kSampleRows = 200;

struct SampleRow {
  CsvRow row;
  std::size_t line = 0;
  std::size_t end = 0;  // Its offset in the text.
  bool precedes_gap = false;
};

/// The first rows from `first_line` on that are neither empty nor broken.
std::vector<SampleRow> Sample(std::string_view text, char separator, std::size_t first_line) {
  std::vector<SampleRow> rows;
  std::string_view rest = text;
  for (std::size_t line = 1, tries = 0; !rest.empty() && tries < kSampleRows;) {
    SampleRow sample{.line = line};
    auto outcome = CsvRow::Outcome::kUnclosedQuote;
    if (line >= first_line) outcome = sample.row.Scan(rest, separator, text.size() < kSampleBytes);
    if (outcome == CsvRow::Outcome::kNeedsMore) break;
    const bool is_whole = outcome == CsvRow::Outcome::kWhole;
    const bool is_empty = is_whole && sample.row.Extent() == 0;
    if (line >= first_line && !is_empty) ++tries;

    const std::size_t left = rest.size() - (is_whole ? sample.row.size() : 1);
    for (; rest.size() > left; ++line) TakeLine(rest);
    sample.end = text.size() - rest.size();
    if (is_empty && !rows.empty()) rows.back().precedes_gap = true;
    if (is_whole && !is_empty) rows.push_back(std::move(sample));
  }
  return rows;
}

// The right separator cuts the most rows to one width. Between two that do, take the wider.
char FindSeparator(std::string_view text, std::size_t first_line) {
  char best = ',';
  std::pair<std::size_t, std::size_t> best_rows_and_width;
  for (const char separator : kSeparators) {
    std::map<std::size_t, std::size_t> rows_by_width;
    for (const SampleRow& sample : Sample(text, separator, first_line)) {
      const std::size_t width = sample.row.cells().size();
      const std::pair rows_and_width(++rows_by_width[width], width);
      if (width > 1 && rows_and_width > best_rows_and_width) {
        best = separator;
        best_rows_and_width = rows_and_width;
      }
    }
  }
  return best;
}

/// Among the rows that are more than a line of prose, if there are two such.
std::size_t Median(std::span<const SampleRow> rows, std::size_t (CsvRow::*measure)() const) {
  std::vector<std::size_t> sizes;
  for (const SampleRow& sample : rows) {
    if (sample.row.Extent() > 1) sizes.push_back((sample.row.*measure)());
  }
  if (sizes.size() < 2) return 1;
  std::ranges::sort(sizes);
  return sizes[(sizes.size() - 1) / 2];
}

bool LooksLikeData(const CsvRow& row) {
  // Years make good column names, but fractions do not, and neither do numbers alone.
  std::size_t numbers = 0;
  for (const CsvCell& cell : row.cells()) {
    auto numeral = ReadNumeral(cell.text, DecimalMark::kPoint);
    if (!numeral) numeral = ReadNumeral(cell.text, DecimalMark::kComma);
    if (numeral && numeral->width != NumberWidth::kInteger) return true;
    numbers += numeral ? 1 : 0;
  }
  return numbers == row.CountFilledCells();
}

// Titles and notes above a table fill fewer cells than its rows do.
std::size_t FindHeader(std::span<const SampleRow> rows) {
  const std::size_t usually_filled = Median(rows, &CsvRow::CountFilledCells);
  const std::size_t usual_extent = Median(rows, &CsvRow::Extent);
  const auto is_of_table = [&](const SampleRow& sample) {
    const std::size_t filled = sample.row.CountFilledCells();
    return 2 * filled > usually_filled && sample.row.cells().size() >= usual_extent &&
           !(sample.precedes_gap && filled < usually_filled);
  };
  const auto header = std::ranges::find_if(rows, is_of_table);
  return header == rows.end() || LooksLikeData(header->row) ? 0 : header - rows.begin();
}

std::vector<std::string> ColumnNames(const SampleRow& header, const Notify& notify) {
  if (header.row.cells().size() > kMostColumns) {
    throw BadFile(header.line, fmt::format("there are more than {} columns", kMostColumns));
  }
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const CsvCell& cell : header.row.cells()) {
    std::string_view given = cell.text;
    if (given.starts_with('\'') && NeedsApostrophe(given)) given.remove_prefix(1);
    if (!IsStrictUtf8(given) || given.find('\0') != std::string_view::npos) {
      throw BadFile(header.line, kNotUtf8);
    }
    const std::string position = std::to_string(names.size() + 1);
    std::string name = given.empty() ? "column_" + position : std::string(given);
    while (!taken.insert(name).second) name += "_" + position;
    if (!given.empty() && name != given) {
      notify(fmt::format("line {}: a second column {} is loaded as {}", header.line, Shown(given),
                         Shown(name)));
    }
    names.push_back(name);
  }
  return names;
}

bool HasBareCell(const SampleRow& sample) {
  return std::ranges::any_of(sample.row.cells(), [](const CsvCell& cell) {
    return !cell.is_quoted && !cell.text.empty();
  });
}

}  // namespace

CsvLayout FindCsvLayout(TextInput& input, const ReadOptions& options, const Notify& notify) {
  constexpr std::string_view kHint = "sep=";  // Excel's way to name the separator.
  const std::string_view text = input.Peek(kSampleBytes);
  std::string_view below_first = text;
  const std::string_view first = TakeLine(below_first);
  const bool has_hint = first.starts_with(kHint) && first.size() == kHint.size() + 1;
  const std::size_t first_line = options.header_line.value_or(has_hint ? 2 : 1);

  CsvLayout layout{.head_size = has_hint ? text.size() - below_first.size() : 0};
  if (options.separator) {
    layout.separator = *options.separator;
  } else if (has_hint) {
    layout.separator = first.back();
  } else {
    layout.separator = options.format == Format::kTsv ? '\t' : FindSeparator(text, first_line);
  }
  layout.names = options.columns;
  if (std::set(layout.names.begin(), layout.names.end()).size() < layout.names.size()) {
    throw BadFile("--columns has one name twice");
  }
  if (!options.columns.empty() && !options.header_line) return layout;

  const std::vector<SampleRow> rows = Sample(text, layout.separator, first_line);
  if (rows.empty() && Trimmed(text).empty()) return layout;
  if (rows.empty()) throw BadFile(first_line, "there is no header from here on");
  const std::size_t index = options.header_line ? 0 : FindHeader(rows);
  const SampleRow& header = rows[index];
  if (!options.header_line && LooksLikeData(header.row)) {
    throw BadFile(header.line, fmt::format("this looks like data. Add a line of column names above "
                                           "it, or import it with --columns or --header {}",
                                           header.line));
  }
  if (index > 0) {
    notify(fmt::format("took line {} as the header, and left out the lines above", header.line));
  }
  if (layout.names.empty()) layout.names = ColumnNames(header, notify);
  layout.head_size = header.end;
  layout.quotes_mark_text =
      HasBareCell(header) && std::ranges::any_of(std::span(rows).subspan(index + 1), HasBareCell);
  return layout;
}

}  // namespace gemel::transfer
