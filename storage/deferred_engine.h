#pragma once

#include <memory>

#include "storage/open_engine.h"

namespace gemel::storage {

/// As OpenEngine, for a database that most users never touch. Nothing is opened until it is used,
/// and a folder that is missing reads as empty until the first write makes it.
std::unique_ptr<Engine> OpenEngineWhenNeeded(const EngineOptions& options);

}  // namespace gemel::storage
