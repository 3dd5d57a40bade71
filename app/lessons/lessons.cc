#include "app/lessons/lessons.h"

#include "base/check.h"
#include "base/text.h"

namespace gemel::app {
namespace {

constexpr std::string_view kSuggestionOpening = "# Change: ";

/// Takes a line such as "# Change: x", and gives "x".
std::string_view TakeValue(std::string_view& text) {
  const std::string_view line = TakeLine(text);
  return Trimmed(line.substr(line.find(':') + 1));
}

}  // namespace

std::string Lesson::Changed() const {
  std::string_view rest = suggestion;
  const std::string_view before = TakeValue(rest);
  const std::string_view after = TakeValue(rest);

  std::string changed;
  int changes = 0;
  for (rest = script.substr(0, script.size() - suggestion.size()); !rest.empty();) {
    std::string line(TakeLineWithEnd(rest));
    const std::size_t place = line.starts_with('#') ? std::string::npos : line.find(before);
    if (place != std::string::npos) {
      line.replace(place, before.size(), after);
      ++changes;
    }
    changed += line;
  }
  Check(changes == 1, "a lesson's change fits one of its commands");
  return changed;
}

std::vector<Lesson> Lessons() {
  std::vector<Lesson> lessons;
  for (const auto& [file, script] : LessonFiles()) {
    const std::size_t name_begin = file.find('-') + 1;
    std::string_view rest = script;
    lessons.push_back({.name = file.substr(name_begin, file.rfind('.') - name_begin),
                       .title = Trimmed(TakeLine(rest).substr(1)),
                       .script = script,
                       .suggestion = script.substr(script.rfind(kSuggestionOpening))});
  }
  return lessons;
}

}  // namespace gemel::app
