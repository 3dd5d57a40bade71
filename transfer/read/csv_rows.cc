#include "transfer/read/csv_rows.h"

#include <algorithm>
#include <array>
#include <climits>

#include "base/text.h"
#include "transfer/read/column.h"

namespace gemel::transfer {
namespace {

constexpr auto kFormulaSigns =
    std::to_array<std::string_view>({"=", "+", "-", "@", "＝", "＋", "－", "＠"});

bool EndsLine(char symbol) { return symbol == '\n' || symbol == '\r'; }
bool IsPadding(char symbol, char separator) {
  return (symbol == ' ' || symbol == '\t') && symbol != separator;
}

}  // namespace

CsvRow::Outcome CsvRow::Scan(std::string_view text, char separator, bool is_all) {
  cells_.clear();
  unescaped_.Reset();
  for (size_ = 0;; ++size_) {
    SkipPadding(text, separator);
    if (size_ < text.size() && text[size_] == '"') {
      const Outcome outcome = ScanQuoted(text, separator, is_all);
      if (outcome != Outcome::kWhole) return outcome;
    } else {
      ScanBare(text, separator);
    }
    if (size_ == text.size()) return is_all ? Outcome::kWhole : Outcome::kNeedsMore;
    if (text[size_] != separator) break;
  }
  size_ += text.substr(size_).starts_with("\r\n") ? 2 : 1;
  return Outcome::kWhole;
}

// A row that is too wide for any header is refused anyway, so one cell stands for all the rest.
void CsvRow::Add(CsvCell cell) {
  if (cells_.size() <= kMostColumns) {
    cells_.push_back(cell);
  } else if (!cell.text.empty()) {
    cells_.back() = cell;
  }
}

void CsvRow::SkipPadding(std::string_view text, char separator) {
  while (size_ < text.size() && IsPadding(text[size_], separator)) ++size_;
}

void CsvRow::ScanBare(std::string_view text, char separator) {
  const std::size_t start = size_;
  std::size_t end = start;
  while (end < text.size() && text[end] != separator && !EndsLine(text[end])) ++end;
  size_ = end;
  while (end > start && IsPadding(text[end - 1], separator)) --end;
  Add({text.substr(start, end - start)});
}

CsvRow::Outcome CsvRow::ScanQuoted(std::string_view text, char separator, bool is_all) {
  const std::size_t open = size_;
  std::size_t close = text.find('"', open + 1);
  bool has_escapes = false;
  while (close != std::string_view::npos && text.substr(close).starts_with(R"("")")) {
    has_escapes = true;
    close = text.find('"', close + 2);
  }
  if (close == std::string_view::npos) {
    size_ = text.size();
    return is_all ? Outcome::kUnclosedQuote : Outcome::kNeedsMore;
  }

  std::string_view inside = text.substr(open + 1, close - open - 1);
  size_ = close + 1;
  SkipPadding(text, separator);
  if (size_ < text.size() && text[size_] != separator && !EndsLine(text[size_])) {
    const auto ends_cell = [&](char symbol) { return symbol == separator || EndsLine(symbol); };
    if (std::ranges::any_of(inside, ends_cell)) return Outcome::kUnclosedQuote;
    size_ = open;  // The quotes are part of the text, as in: "Weird Al" Yankovic
    ScanBare(text, separator);
    return Outcome::kWhole;
  }

  if (has_escapes) {
    std::string& plain = unescaped_.NewBuffer();
    for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) plain += inside[i];
    inside = plain;
  }
  Add({inside, true});
  return Outcome::kWhole;
}

std::size_t CsvRow::CountFilledCells() const {
  return std::ranges::count_if(cells_, [](const CsvCell& cell) { return !cell.text.empty(); });
}

std::size_t CsvRow::Extent() const {
  std::size_t extent = cells_.size();
  while (extent > 0 && cells_[extent - 1].text.empty()) --extent;
  return extent;
}

bool NeedsQuotes(std::string_view text) {
  static constexpr auto kIsSpecial = [] {
    std::array<bool, 1 << CHAR_BIT> table{};
    for (const std::string_view symbols : {kSeparators, std::string_view("\"\r\n")}) {
      for (const char symbol : symbols) table[symbol] = true;
    }
    return table;
  }();
  return std::ranges::any_of(text, [](unsigned char symbol) { return kIsSpecial[symbol]; });
}

bool NeedsApostrophe(std::string_view text) {
  // Text that looks as if it had been marked needs a mark too.
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  // A spreadsheet may drop the spaces and control characters before a sign.
  const std::string_view visible(
      std::ranges::find_if(text, [](unsigned char symbol) { return symbol > ' '; }), text.end());
  const auto begins = [&](std::string_view sign) { return visible.starts_with(sign); };
  return std::ranges::any_of(kFormulaSigns, begins) || (NeedsQuotes(text) && SpellsValue(text));
}

}  // namespace gemel::transfer
