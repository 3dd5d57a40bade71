// What $indexOfArray, $indexOfBytes and $indexOfCP share.
#pragma once

#include "document_layer/aggregate/operators/operator.h"

namespace gemel::document {

inline constexpr std::int32_t kNotFound = -1;

struct SearchRange {
  std::size_t start;
  std::size_t end;
};

/// Reads the third and fourth operands, which may be left out.
inline SearchRange SearchRangeOf(const Call& call) {
  const auto position = [&](std::size_t operand, std::size_t if_absent) -> std::size_t {
    if (operand >= call.size()) return if_absent;
    const std::int32_t at = call.AsInt32(call[operand], 40096);
    call.Require(at >= 0, 40097, "a position of at least 0", at);
    return at;
  };
  return {position(2, 0), position(3, SIZE_MAX)};
}

}  // namespace gemel::document
