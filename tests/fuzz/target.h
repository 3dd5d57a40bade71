// Fuzzing: feed a parser damaged input, and see that all it ever does is answer or refuse.
//
// Random bytes would die at the first check. So each target starts from seeds, which are good
// inputs made from the project's own tests, and the mutator (mutator.h) keeps most of their form.
// Whatever parses is also run, since most faults lie behind the parser.
//
// A target does not know the right answer. It finds crashes, broken invariants, hangs, exceptions
// of the wrong type and what the sanitizers see. Wrong answers are left to the transcripts.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::fuzz {

/// The product did what no input may make it do. This is no std::exception, so that none of the
/// product's handlers can swallow it.
struct Finding {
  std::string what;
};

using Inputs = std::vector<std::string>;

class Target {
 public:
  virtual ~Target() = default;

  /// The same on every run.
  virtual Inputs Seeds() const = 0;

  /// Starts from the same state each time. Whatever it throws is a fault.
  virtual void Run(std::string_view input) const = 0;
};

enum class Form {
  kText,
  /// Binary messages, with kFrameMark between them.
  kFrames,
};

inline constexpr std::string_view kFrameMark = "\xf5\xf5\xf5";

struct TargetKind {
  std::string_view name;
  std::unique_ptr<Target> (*make)();
  Form form = Form::kText;
  /// Values at the edges of the language's types.
  std::span<const std::string_view> extremes;
};

std::span<const TargetKind> TargetKinds();

std::unique_ptr<Target> MakeMongoWireTarget();
std::unique_ptr<Target> MakeCqlWireTarget();
std::unique_ptr<Target> MakeThriftTarget();

std::unique_ptr<Target> MakeQueryTarget();
std::unique_ptr<Target> MakeCqlTarget();
std::unique_ptr<Target> MakeHbaseTarget();

std::unique_ptr<Target> MakeShellTarget();
std::unique_ptr<Target> MakeScenarioTarget();

std::unique_ptr<Target> MakeX3dTarget();
std::unique_ptr<Target> MakeMpeg7Target();
std::unique_ptr<Target> MakeImportTarget();
std::unique_ptr<Target> MakeWorkloadTarget();

/// The texts of the project's files in `folder` or below whose names end so, in order of name.
Inputs ProjectFiles(std::string_view folder, std::string_view ending);

std::string ProjectPath(std::string_view relative_path);

}  // namespace gemel::fuzz
