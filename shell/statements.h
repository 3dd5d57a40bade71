// Cuts a script into statements, as it was typed or copied from lecture notes.
//
// Each language ends a statement in its own way. CQL waits for a semicolon. JavaScript and Ruby
// stop at the end of a line, unless it leaves something open. The shell's own take one line.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::shell {

struct Statement {
  /// Without copied prompts. Its lines end with LF.
  std::string text;
  /// Where it begins, from 1.
  std::size_t line = 0;
  /// False if the script ended where a terminal would wait for another line.
  bool is_whole = true;
};

/// The statements that Interpreter::Run takes. The comments between them are left out.
std::vector<Statement> SplitStatements(std::string_view script);

}  // namespace gemel::shell
