// Turns CSV rows into records, in two passes: the first surveys the columns, the second reads them.
#include <algorithm>

#include "base/text.h"
#include "transfer/field_paths.h"
#include "transfer/read/column.h"
#include "transfer/read/csv_layout.h"
#include "transfer/read/csv_rows.h"
#include "transfer/read/text_input.h"

namespace gemel::transfer {
namespace {

using RejectLine = decltype(RecordHandler::reject);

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
    ForEachRow(input, handler.reject, [&](const CsvRow& row, std::size_t line) {
      if (line == total_line_) return;
      handler.Offer(line, [&] {
        arena.Reset();
        for (std::size_t i = 0; i < values.size(); ++i) {
          values[i] = i < row.cells().size() ? ValueOf(row.cells()[i], i, arena) : bson::Value();
        }
        return nester_.Build(values, record);
      });
    });
  }

 private:
  /// Visits each row below the header that has something in it, and the right number of cells.
  template <class Visit>
  void ForEachRow(TextInput& input, const RejectLine& reject, const Visit& visit) const {
    input.Peek(layout_.head_size);
    input.Consume(layout_.head_size);
    CsvRow row;
    std::size_t scanned_in_vain = 0;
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
        if (row.Extent() > 0 && Fits(row, input.line(), reject)) visit(row, input.line());
        input.Consume(row.size());
      }
    }
  }

  bool Fits(const CsvRow& row, std::size_t line, const RejectLine& reject) const {
    const bool is_long = row.Extent() > columns_.size();
    const bool is_short = row.cells().size() < fewest_cells_;
    if (!is_long && !is_short) return true;
    reject(line,
           fmt::format("this row has {} cells, and the header has {}. {}", row.cells().size(),
                       columns_.size(),
                       is_long ? "Put quotes around a cell that holds the separator"
                               : "If its last cells are meant to be empty, use --short-rows"));
    return false;
  }

  /// A separator at the end of the header adds a column with no name, which rows need not have.
  std::size_t CountRequiredCells() const {
    if (options_.allows_short_rows) return 0;
    std::size_t count = layout_.names.size();
    while (count > 0 && layout_.names[count - 1] == fmt::format("column_{}", count)) --count;
    return count;
  }

  static bool HasApostrophe(const CsvCell& cell) {
    return cell.text.starts_with('\'') && NeedsApostrophe(cell.text);
  }

  bool IsMarkedAsText(const CsvCell& cell) const {
    return HasApostrophe(cell) ||
           (cell.is_quoted && layout_.quotes_mark_text && !NeedsQuotes(cell.text));
  }

  bson::Value ValueOf(const CsvCell& cell, std::size_t index, bson::Arena& arena) const {
    const Column& column = columns_[index];
    if (!IsMarkedAsText(cell)) return column.Read(cell.text, arena);
    const std::string_view text = cell.text.substr(HasApostrophe(cell) ? 1 : 0);
    return column.has_given_type() && !text.empty() ? column.Read(text, arena) : text;
  }

  /// What the cells say about their columns. It is nothing for one that is marked as text.
  void GatherTexts(const CsvRow& row, std::size_t line,
                   std::vector<std::string_view>& texts) const {
    texts.clear();
    for (const CsvCell& cell : row.cells()) {
      if (texts.size() == columns_.size()) break;
      if (!IsStrictUtf8(cell.text)) throw BadFile(line, kNotUtf8);
      const bool is_silent = IsMarkedAsText(cell) && !columns_[texts.size()].has_given_type();
      texts.emplace_back(is_silent ? std::string_view() : cell.text);
    }
  }

  template <class Texts>
  void SurveyRow(const Texts& texts, std::size_t line) {
    for (std::size_t i = 0; i < texts.size(); ++i) columns_[i].Survey(texts[i], line);
  }

  // A row that is labelled as a total is held back, until it is known whether it is the last.
  void Survey(TextInput& input, const Notify& notify) {
    std::vector<std::string_view> texts;
    std::vector<std::string> held;
    std::size_t held_line = 0;
    const RejectLine ignore = [](std::size_t, std::string_view) {};
    ForEachRow(input, ignore, [&](const CsvRow& row, std::size_t line) {
      SurveyRow(held, held_line);
      held.clear();
      GatherTexts(row, line, texts);
      const auto label = std::ranges::find_if_not(texts, &std::string_view::empty);
      if (label == texts.end() || !MeansTotal(*label)) return SurveyRow(texts, line);
      held.assign(texts.begin(), texts.end());
      held_line = line;
    });
    if (held.empty()) return;

    for (std::size_t i = 0; i < held.size(); ++i) {
      if (columns_[i].IsSum(held[i])) total_line_ = held_line;
    }
    if (!total_line_) SurveyRow(held, held_line);
    notify(fmt::format("line {}: {}", held_line,
                       total_line_ ? "left out a row of totals"
                                   : "this row is called a total, but adds up no column, so it is "
                                     "loaded as a record"));
  }

  const ReadOptions& options_;
  CsvLayout layout_;
  RowNester nester_;
  std::size_t fewest_cells_ = CountRequiredCells();
  std::vector<Column> columns_;
  std::optional<std::size_t> total_line_;
};

}  // namespace

std::unique_ptr<Reader> MakeCsvReader(TextInput& input, const ReadOptions& options,
                                      const Notify& notify) {
  return std::make_unique<CsvReader>(input, options, notify);
}

}  // namespace gemel::transfer
