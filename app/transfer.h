#pragma once

#include "app/command_line.h"

namespace gemel::app {

/// `gemel import` and `gemel export`.
void AddTransferCommands(CLI::App& program);

}  // namespace gemel::app
