#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "app/live/json.h"

namespace gemel::app::live {

/// Runs a scenario as `gemel sim` does, on a cluster or engines of its own. Gives a frame for each
/// step: what was printed, the messages, and a picture of the cluster afterwards.
Json Play(std::string_view script, std::optional<std::uint64_t> seed);

}  // namespace gemel::app::live
