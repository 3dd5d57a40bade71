// `gemel check`: opens each engine of a data folder without changing it, which verifies its files,
// and has its layer go through what is in it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/findings.h"

namespace gemel::server {

struct CheckedPart {
  /// Its folder, such as "documents" or "ring/node2".
  std::string name;
  std::string_view engine;
  Findings findings;
};

/// Reports each part when it is done. Throws if this is no data folder, or is in use, or has lost
/// or damaged the files that say what is in it.
void CheckFolder(const std::filesystem::path& folder,
                 const std::function<void(const CheckedPart&)>& report);

}  // namespace gemel::server
