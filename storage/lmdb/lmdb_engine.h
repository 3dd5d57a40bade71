#pragma once

#include "storage/open_engine.h"

namespace gemel::storage {

std::unique_ptr<Engine> OpenLmdbEngine(const EngineOptions& options);
/// See OpenToCheck.
std::unique_ptr<Engine> OpenLmdbToCheck(const EngineOptions& options);

}  // namespace gemel::storage
