// Figures as people read them, for the terminal and the HTML page alike.
#pragma once

#include <string>
#include <vector>

#include "bench/report/report.h"

namespace gemel::bench {

using Cells = std::vector<std::string>;

struct Table {
  std::string title;
  /// The first is the heading.
  std::vector<Cells> rows;
  /// So many columns hold names. The rest hold figures.
  std::size_t name_columns = 2;
};

/// Such as "12,345", "1.20 ms" or "86.0 MB".
std::string Format(double value, Unit unit);

/// A phase's name, with spaces for its underscores.
std::string Words(std::string_view name);

std::vector<Table> TablesOf(const Report& report);

/// Names are aligned left, and figures right.
std::string LayOut(const Table& table);

}  // namespace gemel::bench
