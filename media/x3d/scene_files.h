// Finds and reads the other files that a scene names, each once.
//
// Only files below the scene's own folder are opened, once links are resolved. Many scenes were
// written on Windows or for a web server, so an address that names nothing as it stands is also
// tried with its backslashes as slashes, without its query, and in any case.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "media/x3d/node.h"

namespace gemel::media::x3d {

class SceneFiles {
 public:
  /// The scene must outlive this.
  SceneFiles(const Source& scene, Notify notify) : scene_(scene), notify_(std::move(notify)) {}

  struct Found {
    /// Null, after a note, if no address leads to an X3D file.
    const Source* source = nullptr;
    /// What follows the address's '#'.
    std::string fragment;
  };
  /// The first of the node's addresses that can be read. If there is none, and one of them is a
  /// damaged file, the scene is refused.
  Found Open(const Node& node);

 private:
  struct File {
    const Source* source = nullptr;
    /// Why it cannot be read, if it has no source.
    std::string fault;
  };

  // These give a path with no links in it, which is empty if there is no such file.
  std::string Locate(const std::string& address, const Source& from);
  std::string LocateInAnyCase(const std::string& relative_path, const std::string& start);

  const File& Read(const std::string& path);

  const Source& scene_;
  Notify notify_;
  std::string folder_;
  /// By canonical path.
  std::map<std::string, File> files_;
  std::deque<Source> other_sources_;
  std::size_t other_bytes_ = 0;
  /// For each folder that has been searched, its names by their lower case.
  std::map<std::string, std::map<std::string, std::string>> listings_;
};

}  // namespace gemel::media::x3d
