#include "cluster_sim/scenario/step.h"

#include <algorithm>

#include "base/text.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::sim {
namespace {

using wide_column::ToLower;

void ReadPrefix(std::string_view prefix, Step& step) {
  Words words(prefix);
  std::string word = ToLower(words.Take("a node"));
  if (word != "at") {
    step.node = word;
    word = words.empty() ? "" : ToLower(words.Take("at"));
  }
  if (word == "at") {
    step.level = words.Take("a consistency level");
  } else if (!word.empty()) {
    throw BadCommand("write what comes before the colon as in: node1 at QUORUM");
  }
  if (!words.empty()) words.ExpectEnd();
  step.options = std::move(words);
}

/// `node` and `nodes` are commands, and `node1` is where one is sent.
bool StartsWithPrefix(std::string_view text) {
  const std::string lower = ToLower(text);
  const std::string_view first = std::string_view(lower).substr(0, lower.find_first_of(" :"));
  const std::string_view rest = std::string_view(lower).substr(first.size());
  return first.find_first_of("{(") == std::string_view::npos &&
         (first == "at" || rest.starts_with(':') || rest.starts_with(" at ") ||
          std::ranges::any_of(first, wide_column::IsDigit));
}

}  // namespace

void Step::RefusePrefix() const {
  if (level) throw BadCommand("'{}' has no consistency level", verb);
  if (node) throw BadCommand("'{}' does not go through a node", verb);
}

Step ParseStep(const Line& line) try {
  Step step{.line = line};
  std::string_view text = line.text;
  step.is_in_background = text.ends_with('&');
  if (step.is_in_background) text = Trimmed(text.substr(0, text.size() - 1));
  if (text.ends_with(';')) text = Trimmed(text.substr(0, text.size() - 1));

  constexpr std::string_view kTry = "try ";
  step.may_fail = text.starts_with(kTry);
  if (step.may_fail) text = Trimmed(text.substr(kTry.size()));

  if (StartsWithPrefix(text)) {
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos) throw BadCommand("a colon must come before the command");
    ReadPrefix(text.substr(0, colon), step);
    text = Trimmed(text.substr(colon + 1));
  }
  if (text.empty()) throw BadCommand("the command is missing");

  step.command = text;
  step.verb = ToLower(text.substr(0, text.find(' ')));
  step.arguments = Trimmed(text.substr(step.verb.size()));
  return step;
} catch (const BadCommand& error) {
  throw LineError(line.number, error.what());
}

}  // namespace gemel::sim
