#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::shell {

struct Statement {
  /// Without a copied prompt.
  std::string text;
  /// Where it begins, from 1.
  std::size_t line = 0;
};

/// Cuts a script into the statements that Interpreter::Run takes.
std::vector<Statement> SplitStatements(std::string_view script);

}  // namespace gemel::shell
