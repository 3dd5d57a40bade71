#include <csignal>
#include <cstdio>
#include <exception>

#include "app/bus_errors.h"
#include "app/command_line.h"

int main(int argc, char** argv) {
  // A reader that went away or a limit on file size should be an error, not the end of the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  gemel::app::ExplainBusErrors();
  try {
    return gemel::app::RunCommandLine(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gemel: %s\n", error.what());
    return 1;
  }
}
