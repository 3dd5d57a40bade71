// How a command is told where its data lives: --target URI, or else the data folder --dir.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/target.h"

namespace gemel::app {

/// AddTargetOptions in command_line.h fills it in.
struct TargetOptions {
  std::optional<std::string> uri;
  std::string folder = "./gemel-data";
  /// "documents", "columns", or empty if the user did not say.
  std::string layer;
  /// The database or keyspace. Empty if the user did not say, or said it in the URI.
  std::string database;
};

enum class IfNoFolder { kCreate, kFail };

/// The URI's server. Or else the layers of the folder, opened in this process until the last target
/// is gone: the one that --layer names, or the documents and then the columns.
std::vector<client::Target> OpenTargets(const TargetOptions& options, IfNoFolder if_no_folder);

inline client::Target OpenTarget(const TargetOptions& options, IfNoFolder if_no_folder) {
  return OpenTargets(options, if_no_folder).front();
}

}  // namespace gemel::app
