#include "transfer/read/csv_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "transfer/read/column.h"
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

using Rows = std::span<const SampleRow>;

/// Among the rows that are more than a line of prose, if there are two such.
std::size_t Median(Rows rows, std::size_t (CsvRow::*measure)() const) {
  std::vector<std::size_t> sizes;
  for (const SampleRow& sample : rows) {
    if (sample.row.Extent() > 1) sizes.push_back((sample.row.*measure)());
  }
  if (sizes.size() < 2) return 1;
  std::ranges::sort(sizes);
  return sizes[(sizes.size() - 1) / 2];
}

bool HasBareCell(const SampleRow& sample) {
  return std::ranges::any_of(sample.row.cells(), [](const CsvCell& cell) {
    return !cell.is_quoted && !cell.text.empty();
  });
}

std::optional<Numeral> ReadAnyNumeral(std::string_view text) {
  const std::optional<Numeral> numeral = ReadNumeral(text, DecimalMark::kPoint);
  return numeral ? numeral : ReadNumeral(text, DecimalMark::kComma);
}

bool IsYear(std::string_view text) {
  return text.size() == 4 && (text.starts_with("19") || text.starts_with("20")) &&
         ReadAnyNumeral(text);
}

bool IsWords(std::string_view text) {
  return !text.empty() && !ReadAnyNumeral(text) && !SpellsValue(text);
}

/// Whether the first row has others below it with something in the column, and all of that `fits`.
bool AllBelow(Rows rows, std::size_t column, bool (*fits)(std::string_view)) {
  bool has_any = false;
  for (const SampleRow& sample : rows.subspan(1)) {
    if (column >= sample.row.cells().size()) continue;
    const std::string_view text = sample.row.cells()[column].text;
    if (text.empty() || MeansNothing(text)) continue;
    if (!fits(text)) return false;
    has_any = true;
  }
  return has_any;
}

/// Whether the first row would be as much at home among those below it. Years, dates and a series
/// such as 1, 2, 3 do make good column names, over cells of another kind.
bool LooksLikeData(Rows rows) {
  const CsvRow& row = rows.front().row;
  const bool quotes_mark_text = HasBareCell(rows.front());
  const auto is_not_words = [](std::string_view text) { return !IsWords(text); };
  const auto is_other_value = [](std::string_view text) {
    return !ReadAnyNumeral(text) && !MeansNothing(text) && SpellsValue(text);
  };
  std::vector<std::int64_t> counts;  // The numbers that stand over others, but for years.
  std::size_t numbers = 0;
  for (std::size_t i = 0; i < row.cells().size(); ++i) {
    const auto& [text, is_quoted] = row.cells()[i];
    if (is_quoted && quotes_mark_text && !NeedsQuotes(text)) continue;
    if (is_other_value(text) && AllBelow(rows, i, is_other_value)) return true;
    const std::optional<Numeral> numeral = ReadAnyNumeral(text);
    if (!numeral) continue;
    ++numbers;
    if (numeral->width != NumberWidth::kInteger || (IsYear(text) && AllBelow(rows, i, IsYear))) {
      return true;
    }
    if (!IsYear(text) && AllBelow(rows, i, is_not_words))
      counts.push_back(std::stoll(numeral->text));
  }
  const auto breaks_series = [](std::int64_t a, std::int64_t b) { return a >= b || a + 1 != b; };
  return numbers == row.CountFilledCells() || counts.size() == 1 ||
         std::ranges::adjacent_find(counts, breaks_series) != counts.end();
}

/// Among words alone there are two signs of data: a cell that comes again in its column, in a row
/// that is no repeat of the whole, and an address of mail or of the web.
bool WordsLookLikeData(Rows rows) {
  const auto& first = rows.front().row.cells();
  const auto is_address = [](std::string_view text) {
    const std::size_t at = text.find('@');
    return text.find("://") != std::string_view::npos ||
           (at > 0 && text.find('.', at) != std::string_view::npos);
  };
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (is_address(first[i].text) && AllBelow(rows, i, is_address)) return true;
    const auto has_it_again = [&](const SampleRow& sample) {
      const auto& cells = sample.row.cells();
      return i < cells.size() && cells[i].text == first[i].text &&
             !std::ranges::equal(cells, first, {}, &CsvCell::text, &CsvCell::text);
    };
    if (IsWords(first[i].text) && std::ranges::any_of(rows.subspan(1), has_it_again)) return true;
  }
  return false;
}

bool IsAllWords(const SampleRow& sample) {
  return std::ranges::all_of(sample.row.cells(), [](const CsvCell& cell) {
    return cell.text.empty() || MeansNothing(cell.text) || IsWords(cell.text);
  });
}

/// The columns in which the first row has words, and all below it values. None if it has a value.
std::size_t CountHeadedColumns(Rows rows) {
  constexpr std::size_t kFewestRows = 3;
  if (rows.size() < kFewestRows) return 0;
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows.front().row.cells().size(); ++i) {
    const std::string_view text = rows.front().row.cells()[i].text;
    if (text.empty() || MeansNothing(text)) continue;
    if (!IsWords(text)) return 0;
    if (AllBelow(rows, i, SpellsValue)) ++count;
  }
  return count;
}

// Most titles and notes above a table fill fewer cells than its rows do.
std::size_t SkipNarrowTitles(Rows rows) {
  const std::size_t usually_filled = Median(rows, &CsvRow::CountFilledCells);
  const std::size_t usual_extent = Median(rows, &CsvRow::Extent);
  const auto is_of_table = [&](const SampleRow& sample) {
    const std::size_t filled = sample.row.CountFilledCells();
    return 2 * filled > usually_filled && sample.row.cells().size() >= usual_extent &&
           !(sample.precedes_gap && filled < usually_filled);
  };
  const auto first = std::ranges::find_if(rows, is_of_table);
  return first == rows.end() ? 0 : first - rows.begin();
}

// The others are set apart from the table in some way, and are followed by a clear header.
std::size_t SkipWideTitles(Rows rows) {
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const SampleRow& above = rows[i - 1];
    const bool is_apart = above.row.Extent() > rows[i].row.cells().size() ||
                          (above.precedes_gap && !rows[i].precedes_gap) ||
                          StartsNote(above.row.cells().front().text);
    if (!is_apart) break;
    if (CountHeadedColumns(rows.subspan(i)) > 0) return i;
  }
  return 0;
}

/// Gives the header and the rows below it.
Rows FindHeader(Rows rows, const ReadOptions& options, const Notify& notify) {
  Rows table = rows.subspan(SkipNarrowTitles(rows));
  if (!options.allows_short_rows) table = table.subspan(SkipWideTitles(table));
  // A header that names few of its columns is like a title, but has data right below it.
  if (const Rows above = rows.first(rows.size() - table.size());
      !above.empty() && !above.back().precedes_gap && LooksLikeData(table)) {
    table = rows.last(table.size() + 1);
  }
  const std::size_t line = table.front().line;
  const bool is_all_words = std::ranges::all_of(table, IsAllWords);
  if (LooksLikeData(table) || (is_all_words && WordsLookLikeData(table))) {
    throw BadFile(line, fmt::format("this looks like data. Add a line of column names above it, or "
                                    "import it with --columns or --header {}",
                                    line));
  }
  // One word over numbers may well be a record's.
  if (CountHeadedColumns(table.subspan(1)) > 1) {
    throw BadFile(
        table[1].line,
        fmt::format("this looks like a second header, or a row of units. Remove it, or say "
                    "which is the header with --header {} or --header {}",
                    line, table[1].line));
  }
  if (table.size() < rows.size()) {
    notify(fmt::format("took line {} as the header, and left out the lines above (see --header)",
                       line));
  } else if (is_all_words) {
    notify(
        fmt::format("took line {} as the header, though every cell is words. If it is a record, "
                    "name the columns with --columns",
                    line));
  }
  return table;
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
  const Rows table = options.header_line ? rows : FindHeader(rows, options, notify);
  const SampleRow& header = table.front();
  if (layout.names.empty()) layout.names = ColumnNames(header, notify);
  layout.head_size = header.end;
  layout.quotes_mark_text =
      HasBareCell(header) && std::ranges::any_of(table.subspan(1), HasBareCell);
  return layout;
}

}  // namespace gemel::transfer
