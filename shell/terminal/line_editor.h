// Reads lines from a terminal through libedit, with history and completion.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct editline;
struct history;

namespace gemel::shell {

class LineEditor {
 public:
  /// Is given the line up to the word that is being typed, and that word.
  using Completer =
      std::function<std::vector<std::string>(std::string_view before, std::string_view word)>;

  /// The history is kept in `history_file`, unless that is empty.
  LineEditor(std::string history_file, Completer complete);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  struct Input {
    enum class Kind { kLine, kCancelled, kEnd };
    Kind kind;
    /// With its line break.
    std::string line;
  };
  Input Read(std::string prompt);

  /// Whether more has been pasted than has been read.
  static bool HasMoreInput();

  /// What is not `for_the_file` is forgotten when the program ends.
  void Remember(const std::string& statement, bool for_the_file);

 private:
  using History = std::unique_ptr<struct history, void (*)(struct history*)>;

  static LineEditor& Of(editline* editor);
  History LoadHistory() const;
  unsigned char Complete();

  std::string history_file_;
  Completer complete_;
  std::string prompt_;
  bool is_cancelled_ = false;
  History history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
};

}  // namespace gemel::shell
