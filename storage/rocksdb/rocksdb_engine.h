#pragma once

#include "storage/open_engine.h"

namespace gemel::storage {

std::unique_ptr<Engine> OpenRocksdbEngine(const EngineOptions& options);
/// See OpenToCheck.
std::unique_ptr<Engine> OpenRocksdbToCheck(const EngineOptions& options);

}  // namespace gemel::storage
