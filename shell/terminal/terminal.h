// Runs statements from a script or from the keyboard. Results go to standard output, and errors and
// warnings to standard error.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "shell/interpreter.h"
#include "shell/statements.h"

namespace gemel::shell {

class Terminal {
 public:
  /// Once `is_interrupted` is set, no further statement or page is begun. Both must outlive it.
  Terminal(Interpreter& interpreter, const std::atomic<bool>& is_interrupted)
      : interpreter_(interpreter), is_interrupted_(is_interrupted) {}

  /// Shows every page of each result. Returns whether all went well. Unless it `keeps_going`, it
  /// stops at the first statement that fails.
  bool RunScript(std::string_view name, std::string_view script, bool keeps_going);

  /// Until `exit` or Ctrl-D. The history is not kept if `history_file` is empty.
  /// `is_cancelled` is set by Ctrl-C, which drops the rest of what was pasted, and is cleared here.
  void Converse(const std::string& history_file, std::atomic<bool>& is_cancelled);

  /// A statement has asked to leave, or the program was interrupted.
  bool is_over() const { return has_left_ || is_interrupted_; }

 private:
  /// `script` is empty for the keyboard.
  Outcome Perform(const Statement& statement, std::string_view script);
  std::string Prompt(bool goes_on) const;

  Interpreter& interpreter_;
  const std::atomic<bool>& is_interrupted_;
  bool has_left_ = false;
};

}  // namespace gemel::shell
