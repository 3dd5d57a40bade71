#pragma once

#include <string_view>

namespace gemel {

/// A file that the build has put inside the program: see cmake/EmbedFiles.cmake.
struct EmbeddedFile {
  /// Its path below the folder that it was taken from, such as "cql/paging.txt".
  std::string_view name;
  std::string_view text;
};

}  // namespace gemel
