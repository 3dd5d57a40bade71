// An outcome as lines of text.
#pragma once

#include <string>
#include <string_view>

#include "shell/outcome.h"
#include "shell/statements.h"

namespace gemel::shell {

/// Its results and its trace. Empty if it has none.
std::string LayOutResults(const Outcome& outcome);

/// The cause, and the statement's line with a caret under the place. With a `script`, it begins
/// with that name and the number of the line.
std::string LayOutFailure(const Failure& failure, const Statement& statement,
                          std::string_view script);

}  // namespace gemel::shell
