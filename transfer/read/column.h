// Gives meaning to the cells of a CSV column, or to the texts at one place in an XML file.
//
// No cell can be judged alone. 90210 is a number unless 02134 turns up below it, and 01/02/2024 is
// in February only if 13/02/2024 does. So a column first surveys all of its cells, then decides,
// and only then reads them. It holds values if every cell spells one, and is otherwise text
// throughout, so that nothing is lost. Where the file leaves two readings open, the user must
// choose.
#pragma once

#include <array>
#include <span>
#include <string>

#include "document_layer/bson/builder.h"
#include "transfer/read/reader.h"

namespace gemel::transfer {

/// Whether a column might take the text for something other than text.
bool SpellsValue(std::string_view text);

class Column {
 public:
  Column(std::string name, const ReadOptions& options);

  /// If every value has quotes that it does not need, the column is text.
  void Survey(std::string_view cell, std::size_t line, bool has_needless_quotes = false);
  /// For a cell that is marked as text beyond doubt.
  void SurveyMarkedText() { has_marked_text_ = true; }

  /// Ends the survey of a file's columns, which learn from one another. `separator` is that of a
  /// CSV file. Throws BadFile if a column can be read in two ways.
  static void Decide(std::span<Column> columns, std::optional<char> separator,
                     const Notify& notify);

  /// Missing for an empty cell. The value points into `cell` or `arena`. Throws BadRecord.
  bson::Value Read(std::string_view cell, bson::Arena& arena) const;

  const std::string& name() const { return name_; }
  /// Whether the user, or the table that it goes into, has said what it holds.
  bool has_given_type() const { return given_type_.has_value(); }
  bool is_text() const { return is_text_; }
  /// Whether `cell` is the sum of those surveyed, give or take their rounding.
  bool IsSum(std::string_view cell) const;

 private:
  struct Example {
    std::string cell;
    std::size_t line;
  };

  /// What the cells say about two rival readings, which a DecimalMark or a DateOrder numbers.
  struct Evidence {
    std::array<std::size_t, 2> only{};
    std::optional<Example> first_of_second;
    std::optional<Example> ambiguous;

    void Weigh(bool fits_first, bool fits_second, bool differ, std::string_view cell,
               std::size_t line);
    bool is_contradictory() const { return only[0] > 0 && only[1] > 0; }
    template <class Reading>
    std::optional<Reading> Favoured() const;
  };

  bool SurveyNumber(std::string_view cell, std::size_t line);
  bool SurveyDate(std::string_view cell, std::size_t line);
  bool HoldsValues(std::optional<char> separator) const;
  void DecideAlone(std::optional<char> separator, const Evidence& all_marks,
                   const Evidence& all_orders, const Notify& notify);
  void FaceAmbiguity(const Example& example, std::string_view doubt, const Notify& notify);
  void ExplainText(const Notify& notify) const;
  void Tell(const Example& example, std::string_view what, const Notify& notify) const;
  bson::Value ReadAs(CellType type, std::string_view cell, bson::Arena& arena) const;
  bson::Value ReadAnyValue(std::string_view cell, bson::Arena& arena) const;

  std::string name_;
  const ReadOptions& options_;
  std::optional<CellType> given_type_;

  // The survey.
  std::size_t value_count_ = 0;
  std::size_t text_count_ = 0;
  bool has_bare_value_ = false;
  bool has_marked_text_ = false;
  std::optional<Example> first_text_;
  std::optional<Example> first_nothing_;
  std::optional<Example> first_fine_time_;
  std::string unit_;  // That all the texts have.
  /// Stays set while every number could be a spreadsheet's count of days.
  std::optional<Example> first_serial_;
  Evidence marks_;
  Evidence orders_;
  bool has_comma_ = false;
  std::array<NumberWidth, 2> widths_{};  // By mark, as are the sums.
  std::array<double, 2> sums_{};

  // The decision.
  bool is_text_ = true;
  DecimalMark mark_ = DecimalMark::kPoint;
  DateStyle date_style_;
};

}  // namespace gemel::transfer
