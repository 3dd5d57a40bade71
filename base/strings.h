// What the standard library lacks for cutting up and comparing strings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gemel {

/// Empty parts are kept, so there is always one more than there are separators. The separator must
/// not be empty.
std::vector<std::string_view> Split(std::string_view text, std::string_view separator);

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

/// Only ASCII's letters have a case here.
bool EqualIgnoringCase(std::string_view left, std::string_view right);

}  // namespace gemel
