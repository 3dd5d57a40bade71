#pragma once

#include <string>

namespace gemel::app {

/// `gemel check`. Prints what it finds in a data folder, and returns whether that is sound.
bool CheckAndPrint(const std::string& folder);

}  // namespace gemel::app
