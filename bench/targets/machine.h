// What Linux says of this machine and this process.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gemel::bench {

/// The number on the line "label: number" of a file in /proc. Nothing if there is none.
std::optional<double> KernelNumber(const char* file, std::string_view label);

/// Its processor, cores, memory and kernel.
std::string DescribeMachine();

}  // namespace gemel::bench
