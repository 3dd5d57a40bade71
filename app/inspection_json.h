#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "server/inspection.h"

namespace gemel::app {

/// An array with an object for each node. docs/shell.md lists the fields.
nlohmann::ordered_json JsonOf(const std::vector<server::NodeInspection>& nodes);

}  // namespace gemel::app
