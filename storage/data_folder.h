// A folder that holds both databases:
//
//   gemel.json      {"format": 3, "engines": {"documents": "lmdb", "columns": "rocksdb"},
//                    "files": ["columns/CURRENT", "documents/data.mdb"]}
//   documents/      the document layer's engine files
//   columns/        the wide-column layer's
//
// An engine that finds no files makes new ones. So the manifest lists a file of each engine that
// has been made, and one that has been lost cannot pass for an empty database.
//
// Everything is checked before anything is written, so a refusal changes nothing.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"
#include "storage/checking.h"

namespace gemel::storage {

/// Raised whenever stored bytes change their meaning, together with a migration and a new folder in
/// tests/formats.
inline constexpr int kFormatVersion = 3;

struct EngineChoice {
  /// The layer's name, which is also its subfolder.
  std::string_view layer;
  /// What the user asked for, if anything. It must match what the folder records.
  std::optional<EngineKind> requested;
  /// For a new folder when nothing was asked for.
  EngineKind usual;
};

/// What gemel.json says.
struct Manifest {
  int format = kFormatVersion;
  std::map<std::string, EngineKind, std::less<>> engines;
  /// Relative to the folder.
  std::set<std::filesystem::path> files;
};

/// Holds the folder against other processes for as long as it lives.
class DataFolder {
 public:
  /// Makes the folder if it is missing or empty, unless it is only to be checked. Throws
  /// StorageError if it is in use, belongs to something else, has a newer format, has lost a file,
  /// or was made with another engine than the one requested.
  DataFolder(std::filesystem::path path, std::span<const EngineChoice> choices,
             Purpose purpose = Purpose::kUse);

  /// As it was when the folder was opened.
  const Manifest& manifest() const { return manifest_; }
  EngineKind EngineOf(std::string_view layer) const {
    return manifest_.engines.find(layer)->second;
  }
  std::filesystem::path FolderOf(std::string_view layer) const { return path_ / layer; }

  /// Turns a folder that has copies of this one's engines into a data folder.
  void WriteManifestInto(const std::filesystem::path& copy) const;

 private:
  void Initialise(std::span<const EngineChoice> choices);
  void CheckEngines(std::span<const EngineChoice> choices) const;
  void CheckFiles() const;

  std::filesystem::path path_;
  FileHandle lock_;
  Manifest manifest_;
};

/// Says that a file below a data folder has been made and synced, and must be there from now on.
/// It does nothing in a folder that has no manifest. Any thread may call it.
void ListInManifest(const std::filesystem::path& data_folder, const std::filesystem::path& file);

/// The same for the main file of an engine that has just been opened.
void ListInManifest(const std::filesystem::path& data_folder, const EngineOptions& engine);

}  // namespace gemel::storage
