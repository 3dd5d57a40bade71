// Cuts CSV text into cells (RFC 4180, and what spreadsheets really save). What they mean is left to
// column.h. Cells are views of the text, and remember their quotes, which libcsv's would not.
#pragma once

#include <string_view>
#include <vector>

#include "document_layer/bson/builder.h"
#include "transfer/records.h"

namespace gemel::transfer {

/// Those that a file is tried for.
inline constexpr std::string_view kSeparators = "\t;,|";

inline constexpr std::size_t kMostColumns = 16'384;  // As in Excel.

struct CsvCell {
  /// Without the spaces around it, unless they are inside quotes.
  std::string_view text;
  bool is_quoted = false;
};

class CsvRow {
 public:
  enum class Outcome { kWhole, kNeedsMore, kUnclosedQuote };

  /// Reads the row at the front of `text`, which is not empty. `is_all` if no text follows it.
  Outcome Scan(std::string_view text, char separator, bool is_all);

  const std::vector<CsvCell>& cells() const { return cells_; }
  /// How much of the text Scan has been over.
  std::size_t size() const { return size_; }

  std::size_t CountFilledCells() const;
  /// The number of cells, up to the last that is not empty.
  std::size_t Extent() const;

 private:
  Outcome ScanQuoted(std::string_view text, char separator, bool is_all);
  void ScanBare(std::string_view text, char separator);
  void Add(CsvCell cell);
  void SkipPadding(std::string_view text, char separator);

  std::vector<CsvCell> cells_;
  std::size_t size_ = 0;
  bson::Arena unescaped_;
};

/// Whether a cell with this text could not be written without quotes, whatever the separator.
bool NeedsQuotes(std::string_view text);

/// Whether text must be written after an apostrophe, by which spreadsheets too mark a cell as text:
/// it would run as a formula, or else be read back as something that it is not.
bool NeedsApostrophe(std::string_view text);

}  // namespace gemel::transfer
