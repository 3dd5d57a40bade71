#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace gemel::app {

struct TargetOptions;

/// Gives a command --target, --dir, --layer and --db, for OpenTarget.
void AddTargetOptions(CLI::App& command, TargetOptions& options);

/// Runs the command that the arguments name, and returns the exit status: 2 for wrong usage.
int RunCommandLine(int argc, char** argv);

}  // namespace gemel::app
