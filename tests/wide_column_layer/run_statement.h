#pragma once

#include <string>
#include <utility>
#include <vector>

#include "wide_column_layer/database.h"
#include "wide_column_layer/types/notation.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"

namespace gemel::wide_column {

using Rows = std::vector<std::string>;

/// Every page's rows, with commas between the values. Counts the turns that it gives up.
inline Rows RunStatement(Database& database, const std::string& text, std::int32_t page_size,
                         int& pauses) {
  const StatementPtr statement = database.Compile(text, "ks");
  Rows rows;
  Result result;
  do {
    const OwnedValue paging_state = std::exchange(result, {}).paging_state;
    const auto job = database.Execute(
        *statement, {.page_size = page_size, .paging_state = paging_state}, result);
    while (job && !job->Advance(result)) ++pauses;
    for (NotationReader values(result.rows); !values.empty();) {
      rows.push_back(Join(result.metadata->columns(), ",", [&](const ColumnSpec& column) {
        return FormatLiteral(*column.type, values.ReadBytes());
      }));
    }
  } while (result.paging_state);
  return rows;
}

}  // namespace gemel::wide_column
