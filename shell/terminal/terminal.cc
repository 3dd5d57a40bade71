#include "shell/terminal/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <system_error>
#include <utility>

#include "shell/terminal/layout.h"
#include "shell/terminal/line_editor.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

constexpr std::string_view kSignsOfSecrets[] = {"passw",  "pwd",   "secret",    "auth(",
                                                "auth (", "login", "credential"};

/// It errs towards yes: a statement that is missing from the history does no harm.
bool MayHoldSecret(std::string_view statement) {
  const std::string lower = wide_column::ToLower(statement);
  const bool has_uri_with_user = lower.find('@', lower.find("://")) != std::string::npos;
  return has_uri_with_user || std::ranges::any_of(kSignsOfSecrets, [&](std::string_view sign) {
           return lower.find(sign) != std::string::npos;
         });
}

void Write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the results");
  }
}

}  // namespace

Outcome Terminal::Perform(const Statement& statement, std::string_view script) {
  Outcome outcome = interpreter_.Run(statement.text);
  for (const std::string& warning : outcome.warnings) fmt::print(stderr, "warning: {}\n", warning);
  Write(LayOutResults(outcome));
  if (outcome.failure) fmt::print(stderr, "{}", LayOutFailure(*outcome.failure, statement, script));
  has_left_ = outcome.asks_to_leave;
  return outcome;
}

bool Terminal::RunScript(std::string_view name, std::string_view script, bool keeps_going) {
  bool is_well = true;
  for (const Statement& statement : SplitStatements(script)) {
    if (is_over() || (!is_well && !keeps_going)) break;
    // A copy of a conversation asks for the pages that a script has shown already.
    if (statement.text == "it") continue;
    Outcome outcome = Perform(statement, name);
    while (outcome.has_more && !is_over()) outcome = Perform({"it", statement.line}, name);
    if (outcome.failure) is_well = false;
  }
  return is_well;
}

std::string Terminal::Prompt(bool goes_on) const {
  const std::string place = interpreter_.Whereabouts();
  const std::string prompt = place.empty() ? "gemel> " : fmt::format("gemel:{}> ", place);
  return goes_on ? fmt::format("{:>{}}", "... ", prompt.size()) : prompt;
}

void Terminal::Converse(const std::string& history_file, std::atomic<bool>& is_cancelled) {
  using enum LineEditor::Input::Kind;
  std::string typed;
  LineEditor editor(history_file, [&](std::string_view before, std::string_view word) {
    std::string so_far = typed + std::string(before);
    return interpreter_.Complete(so_far.erase(0, so_far.find_first_not_of(' ')), word);
  });
  while (!is_over()) {
    const LineEditor::Input input = editor.Read(Prompt(!typed.empty()));
    if (input.kind != kLine) {
      fmt::print(stderr, "\n");
      if (input.kind == kEnd && typed.empty()) return;
      typed.clear();
      continue;
    }
    typed += input.line;
    // What is pasted is taken whole, since its next line may go on with .sort() or the like.
    if (LineEditor::HasMoreInput()) continue;

    const std::vector<Statement> statements = SplitStatements(std::exchange(typed, ""));
    for (const Statement& statement : statements) {
      if (!statement.is_whole) typed = statement.text + '\n';
      if (!statement.is_whole || is_over()) break;
      editor.Remember(statement.text, /*for_the_file=*/!MayHoldSecret(statement.text));
      if (Perform(statement, "").has_more) Write("Type \"it\" for more\n");
      if (is_cancelled.exchange(false)) break;
    }
  }
}

}  // namespace gemel::shell
