// A transcript is a conversation with a database, as text:
//
//   # A comment.
//   > a request
//   >   which goes on in indented lines
//   the answer, in one or more lines
//   > wait 3s
//
// Only the comments and requests are written. The answers are recorded from a real server, and
// Gemel must give the same ones.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "validate/dialect.h"

namespace gemel::validate {

struct Step {
  int line = 0;
  /// The comments and blank lines before the request, and the request's own lines, as written.
  std::string source;
  std::string request;
  std::string answer;
};

struct Transcript {
  std::vector<Step> steps;
  std::string closing_comments;
};

/// Throws std::runtime_error, naming the line, if `text` is not a transcript.
Transcript ParseTranscript(std::string_view text);

/// The inverse of ParseTranscript.
std::string FormatTranscript(const Transcript& transcript);

/// The file itself, or the .txt files below the folder in order of name.
std::vector<std::filesystem::path> FindTranscripts(const std::filesystem::path& file_or_folder);

struct ReplayHooks {
  std::function<void(std::chrono::milliseconds)> wait;
  std::function<void()> after_each_step = [] {};
};

/// Sends every request, cleans up, and returns the transcript with the answers that came back.
Transcript Replay(Transcript transcript, Dialect& dialect, const ReplayHooks& hooks);

/// One paragraph for each step whose answers differ; empty if none does.
std::string DescribeDifferences(std::string_view file, const Transcript& expected,
                                const Transcript& actual);

}  // namespace gemel::validate
