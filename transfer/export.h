// Writes a collection or a table to a file.
#pragma once

#include <string>
#include <vector>

#include "document_layer/bson/text.h"
#include "transfer/layers/destination.h"

namespace gemel::transfer {

struct ExportOptions {
  /// "-" is standard output.
  std::string path = "-";
  bool overwrites = false;
  Place place;
  /// Without one, that of the path's extension, or else JSON lines.
  std::optional<Format> format;
  bson::JsonForm json_form = bson::JsonForm::kRelaxed;
  std::optional<char> separator;
  /// All, if there are none.
  std::vector<std::string> fields;
  /// For a collection: a filter, in Extended JSON.
  std::string query;
  /// For a table.
  wide_column::Consistency consistency = wide_column::Consistency::kLocalQuorum;
};

/// Returns how many records it wrote. `progress` hears now and then how many have been read, and
/// may throw to stop the run. If anything fails, no file is made or changed.
std::size_t Export(const client::Target& target, const ExportOptions& options, const Notify& notify,
                   const std::function<void(std::size_t)>& progress);

}  // namespace gemel::transfer
