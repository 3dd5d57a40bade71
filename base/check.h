#pragma once

#include <source_location>

namespace gemel {

/// Prints the broken invariant and its place, then aborts.
[[noreturn]] void Abort(const char* broken_invariant,
                        std::source_location where = std::source_location::current());

/// States an invariant, in release builds too. Client input must never be able to break one.
inline void Check(bool holds, const char* invariant,
                  std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    Abort(invariant, where);
  }
}

}  // namespace gemel
