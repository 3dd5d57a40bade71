#pragma once

namespace gemel::app {

/// Runs the command that the arguments name, and returns the exit status: 2 for wrong usage.
int RunCommandLine(int argc, char** argv);

}  // namespace gemel::app
