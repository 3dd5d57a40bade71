// Turns CSV rows into records, in two passes: the first surveys the columns, the second reads them.
#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "transfer/field_paths.h"
#include "transfer/read/column.h"
#include "transfer/read/csv_layout.h"
#include "transfer/read/csv_rows.h"
#include "transfer/read/text_input.h"

namespace gemel::transfer {
namespace {

using RejectLine = decltype(RecordHandler::reject);

/// The text of '=1, as export marks it, or of ="02134", by which others keep Excel off the zero.
std::optional<std::string_view> MarkedText(std::string_view cell) {
  constexpr std::string_view kOpening = "=\"";
  if (cell.starts_with('\'') && NeedsApostrophe(cell)) return cell.substr(1);
  if (!cell.starts_with(kOpening)) return std::nullopt;
  cell.remove_prefix(kOpening.size());
  if (cell.empty() || cell.find('"') != cell.size() - 1) return std::nullopt;
  return cell.substr(0, cell.size() - 1);
}

/// A total or a note. It is a record after all if any record follows it.
struct FootRow {
  std::string text;
  std::size_t line;
  bool is_total;
};

class CsvReader final : public Reader {
 public:
  CsvReader(TextInput& input, const ReadOptions& options, const Notify& notify)
      : options_(options),
        layout_(FindCsvLayout(input, options, notify)),
        nester_(layout_.names, options.nests_columns) {
    for (const std::string& name : layout_.names) columns_.emplace_back(name, options);
    Survey(input, notify);
    Column::Decide(columns_, layout_.separator, notify);
  }

  void Read(TextInput& input, const RecordHandler& handler) override {
    std::vector<bson::Value> values(columns_.size());
    bson::Arena arena;
    std::string record;
    ForEachRow(input, handler.reject, [&](const CsvRow& row, std::size_t line, std::size_t) {
      if (foot_lines_.contains(line) || RepeatsHeader(row)) return;
      handler.Offer(line, [&] {
        RequireFit(row);
        arena.Reset();
        for (std::size_t i = 0; i < values.size(); ++i) {
          values[i] = i < row.cells().size() ? ValueOf(row.cells()[i], i, arena) : bson::Value();
        }
        return nester_.Build(values, record);
      });
    });
  }

 private:
  /// Visits each row below the header that has something in it, with its line and the number of
  /// blank rows just above it.
  template <class Visit>
  void ForEachRow(TextInput& input, const RejectLine& reject, const Visit& visit) const {
    input.Peek(layout_.head_size);
    input.Consume(layout_.head_size);
    CsvRow row;
    std::size_t scanned_in_vain = 0;
    std::size_t gap = 0;
    for (bool is_all = false; !input.Peek(1).empty();) {
      const CsvRow::Outcome outcome = row.Scan(input.pending(), layout_.separator, is_all);
      if (outcome == CsvRow::Outcome::kNeedsMore) {
        is_all = !input.ReadMore();
      } else if (outcome == CsvRow::Outcome::kUnclosedQuote) {
        // The search for the quote ran over the lines below, which are now read again.
        scanned_in_vain += row.size();
        if (scanned_in_vain > TextInput::kMostPending) {
          throw BadFile(input.line(), "too many quotes are never closed");
        }
        reject(input.line(), "a quote is never closed");
        std::string_view rest = input.pending();
        input.Consume(TakeLineWithEnd(rest).size());
      } else {
        if (row.Extent() == 0) {
          ++gap;
        } else {
          visit(row, input.line(), std::exchange(gap, 0));
        }
        input.Consume(row.size());
      }
    }
  }

  bool Fits(const CsvRow& row) const {
    return row.Extent() <= columns_.size() && row.cells().size() >= fewest_cells_;
  }

  void RequireFit(const CsvRow& row) const {
    if (Fits(row)) return;
    throw BadRecord("this row has {} cell{}, and the header has {}. {}", row.cells().size(),
                    row.cells().size() == 1 ? "" : "s", columns_.size(),
                    row.Extent() > columns_.size()
                        ? "Put quotes around a cell that holds the separator"
                        : "If its last cells are meant to be empty, use --short-rows");
  }

  /// A separator at the end of the header adds a column with no name, which rows need not have.
  std::size_t CountRequiredCells() const {
    if (options_.allows_short_rows) return 0;
    std::size_t count = layout_.names.size();
    while (count > 0 && layout_.names[count - 1] == fmt::format("column_{}", count)) --count;
    return count;
  }

  bool HasNeedlessQuotes(const CsvCell& cell) const {
    return cell.is_quoted && layout_.quotes_mark_text && !NeedsQuotes(cell.text);
  }

  /// As where files have been joined.
  bool RepeatsHeader(const CsvRow& row) const {
    const auto is_name = [&](const CsvCell& cell, const std::string& name) {
      return WithoutByteOrderMark(cell.text) == name && !HasNeedlessQuotes(cell);
    };
    return columns_.size() > 1 && std::ranges::equal(row.cells(), layout_.names, is_name);
  }

  bson::Value ValueOf(const CsvCell& cell, std::size_t index, bson::Arena& arena) const {
    const Column& column = columns_[index];
    const bool is_empty_text = cell.text.empty() && column.is_text() && HasNeedlessQuotes(cell);
    return is_empty_text ? cell.text
                         : column.Read(MarkedText(cell.text).value_or(cell.text), arena);
  }

  void SurveyRow(const CsvRow& row, std::size_t line) {
    if (!Fits(row)) return;
    for (std::size_t i = 0; i < std::min(row.cells().size(), columns_.size()); ++i) {
      const CsvCell& cell = row.cells()[i];
      if (!IsStrictUtf8(cell.text)) throw BadFile(line, kNotUtf8);
      const std::optional<std::string_view> marked = MarkedText(cell.text);
      if (marked && !columns_[i].has_given_type()) {
        columns_[i].SurveyMarkedText();
      } else {
        columns_[i].Survey(marked.value_or(cell.text), line, HasNeedlessQuotes(cell));
      }
    }
  }

  /// The cells point into `foot`.
  CsvRow RowOf(const FootRow& foot) const {
    CsvRow row;
    row.Scan(foot.text, layout_.separator, true);
    return row;
  }

  bool AddsUpAColumn(const CsvRow& row) const {
    for (std::size_t i = 0; i < std::min(row.cells().size(), columns_.size()); ++i) {
      if (columns_[i].IsSum(row.cells()[i].text)) return true;
    }
    return false;
  }

  /// A note is one cell of several words, which says what it is or else stands apart.
  bool IsNote(const CsvRow& row, std::string_view label, bool stands_apart) const {
    if (columns_.size() == 1 || !(stands_apart || StartsNote(label))) return false;
    return row.CountFilledCells() == 1 && label.find(' ') != std::string_view::npos &&
           !SpellsValue(label);
  }

  // Totals and notes are held back, until it is known whether they end the file.
  void Survey(TextInput& input, const Notify& notify) {
    constexpr std::size_t kMostFootRows = 50;
    std::vector<FootRow> foot;
    std::size_t last_gap = 0;
    bool has_repeated_header = false;
    const RejectLine ignore = [](std::size_t, std::string_view) {};
    ForEachRow(input, ignore, [&](const CsvRow& row, std::size_t line, std::size_t gap) {
      // In a file that is double-spaced, a gap says nothing.
      const bool stands_apart = gap > std::exchange(last_gap, gap) || !foot.empty();
      if (RepeatsHeader(row)) {
        if (std::exchange(has_repeated_header, true)) return;
        return notify(fmt::format("line {}: left out each row that repeats the header", line));
      }
      const CsvCell& label =
          *std::ranges::find_if_not(row.cells(), &std::string_view::empty, &CsvCell::text);
      const bool is_total = MeansTotal(label.text);
      if ((is_total || IsNote(row, label.text, stands_apart)) && !HasNeedlessQuotes(label) &&
          foot.size() < kMostFootRows) {
        return foot.push_back({std::string(input.pending().substr(0, row.size())), line, is_total});
      }
      for (const FootRow& held : foot) SurveyRow(RowOf(held), held.line);
      foot.clear();
      SurveyRow(row, line);
    });
    for (const FootRow& held : foot) LeaveOut(held, notify);
  }

  void LeaveOut(const FootRow& foot, const Notify& notify) {
    if (foot.is_total && !AddsUpAColumn(RowOf(foot))) {
      SurveyRow(RowOf(foot), foot.line);
      return notify(fmt::format(
          "line {}: this row is called a total, but adds up no column, so it is taken as a record",
          foot.line));
    }
    foot_lines_.insert(foot.line);
    notify(fmt::format("line {}: left out {}, {}", foot.line,
                       foot.is_total ? "a row of totals" : "a note below the table",
                       Shown(Trimmed(foot.text))));
  }

  const ReadOptions& options_;
  CsvLayout layout_;
  RowNester nester_;
  std::size_t fewest_cells_ = CountRequiredCells();
  std::vector<Column> columns_;
  std::set<std::size_t> foot_lines_;
};

}  // namespace

std::unique_ptr<Reader> MakeCsvReader(TextInput& input, const ReadOptions& options,
                                      const Notify& notify) {
  return std::make_unique<CsvReader>(input, options, notify);
}

}  // namespace gemel::transfer
