#include "base/check.h"

#include <fmt/core.h>

#include <cstdlib>

namespace gemel {

void Abort(const char* broken_invariant, std::source_location where) {
  fmt::print(stderr, "gemel: broken invariant at {}:{}: {}\n", where.file_name(), where.line(),
             broken_invariant);
  std::abort();
}

}  // namespace gemel
