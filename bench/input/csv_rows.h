// Cuts CSV text into cells, as spreadsheets save it. What the cells mean is left to csv.cc.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::bench {

struct CsvRow {
  std::size_t line = 0;
  std::vector<std::string> cells;

  std::size_t CountFilledCells() const;
};

struct CsvRows {
  char separator = ',';
  /// Without the rows that are blank or hold only separators.
  std::vector<CsvRow> rows;
};

/// Finds the separator by trying each on the first lines. Throws InputError on a broken quote.
CsvRows SplitCsv(std::string_view text);

}  // namespace gemel::bench
