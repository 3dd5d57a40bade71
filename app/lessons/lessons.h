// The scenarios in lessons/, which the build puts inside the program.
//
// A file is called NUMBER-NAME.txt. Its first line is its title, and it ends with a suggestion:
//
//   # Change: text that one of its commands has
//   #     to: other text
//   #   Then: what happens, and why, with the `answer` that an expectation now stumbles on.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/embedded_file.h"

namespace gemel::app {

struct Lesson {
  std::string_view name;
  std::string_view title;
  std::string_view script;
  /// The end of the script.
  std::string_view suggestion;

  /// The script with the suggested change made, and without the suggestion.
  std::string Changed() const;
};

/// In the order of their numbers.
std::vector<Lesson> Lessons();

std::span<const EmbeddedFile> LessonFiles();

}  // namespace gemel::app
