#pragma once

#include "storage/open_engine.h"

namespace gemel::storage {

std::unique_ptr<Engine> OpenMemoryEngine(const EngineOptions& options);

}  // namespace gemel::storage
