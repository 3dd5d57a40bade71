// From users' files to what is stored.
#pragma once

#include <string>
#include <vector>

#include "media/xml.h"

namespace gemel::media {

struct Entry {
  /// The file's path, as it was given.
  std::string name;
  /// The file, byte for byte.
  std::string original;
  /// Its description: MPEG-7 in UTF-8.
  std::string xml;
};

/// Describes X3D, and takes MPEG-7 as it is. Refuses what either model could not store.
Entry MakeEntry(const std::string& path, std::string bytes, const Notify& notify);

/// MakeEntry for a file on disk. Notes and refusals start with its path.
Entry ReadEntry(const std::string& path, const Notify& notify);

/// Runs `work`, and starts its notes and refusals with `path`.
void AboutFile(const std::string& path, const Notify& notify,
               const std::function<void(const Notify&)>& work);

/// By its extension.
bool IsNamedAsMedia(const std::string& path);

/// What the file is stored as.
std::string NameOfFile(const std::string& path);

/// The files themselves, and those below the folders that are named as X3D or XML. In order, and
/// each once.
std::vector<std::string> MediaFilesIn(const std::vector<std::string>& paths);

}  // namespace gemel::media
