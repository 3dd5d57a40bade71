// Loads files into a collection or a table.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/random.h"
#include "transfer/layers/destination.h"
#include "transfer/read/reader.h"

namespace gemel::transfer {

struct ImportOptions {
  /// Files, folders, or "-" for standard input.
  std::vector<std::string> paths;
  Place place;
  ReadOptions read;
  /// What the user says that some columns of a CSV or XML file hold.
  std::map<std::string, CellType> types;
  /// If there are any, the other fields of a record are left out.
  std::vector<std::string> fields;
  OnDuplicate on_duplicate = OnDuplicate::kReject;

  // For tables.
  /// For a new one: see TableDesigner::Design.
  std::string key;
  wide_column::Consistency consistency = wide_column::Consistency::kLocalQuorum;
};

struct ImportListener {
  Notify notify;
  /// Hears of each record that is not loaded, and each file that cannot be read to its end.
  std::function<void(const std::string&)> complain;
  /// Is called often, with the share of the file that has been read. It may throw to stop the run.
  std::function<void(const std::string& file, double share)> progress;
};

struct ImportResult : Tally {
  std::size_t broken_files = 0;
};

/// Counts in `result` as it goes, so that this still says how far it came if the server fails.
void Import(const client::Target& target, const ImportOptions& options,
            const ImportListener& listener, const Clock& clock, Random& random,
            ImportResult& result);

}  // namespace gemel::transfer
