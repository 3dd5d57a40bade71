#pragma once

#include <nlohmann/json_fwd.hpp>

namespace gemel::app::live {

using Json = nlohmann::ordered_json;

}  // namespace gemel::app::live
