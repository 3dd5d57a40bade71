// Files that the build puts inside the program: see CMakeLists.txt.
#pragma once

#include <span>

#include "base/embedded_file.h"

namespace gemel::bench {

std::span<const EmbeddedFile> WorkloadFiles();
std::span<const EmbeddedFile> ReportPageFiles();
/// Chart.js, in one file.
std::span<const EmbeddedFile> ChartLibraryFiles();

}  // namespace gemel::bench
