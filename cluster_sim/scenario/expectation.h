#pragma once

#include <string_view>

#include "cluster_sim/script/answer.h"

namespace gemel::sim {

/// `expected` is what follows `expect`: an answer, or one of "anything but ANSWER", "less than N",
/// "more than N" and "mention of TEXT".
bool Meets(const Answer& answer, std::string_view expected);

}  // namespace gemel::sim
