// Works out from the first rows of a CSV file how it is laid out.
#pragma once

#include <string>
#include <vector>

#include "transfer/read/reader.h"

namespace gemel::transfer {

struct CsvLayout {
  char separator = ',';
  /// Each is different, and none is empty. There are none in an empty file.
  std::vector<std::string> names;
  /// The size of the header, and of all above it.
  std::size_t head_size = 0;
  /// Whether the file is sparing with quotes, so that those around "90210" say that it is text.
  bool quotes_mark_text = false;
};

/// Consumes nothing. Throws BadFile.
CsvLayout FindCsvLayout(TextInput& input, const ReadOptions& options, const Notify& notify);

}  // namespace gemel::transfer
