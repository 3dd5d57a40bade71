#include "app/console.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

namespace gemel::app {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> was_interrupted = false;

}  // namespace

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {
  for (const int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int) { was_interrupted = true; });
  // Under nohup a hang-up is meant to be ignored.
  if (std::signal(SIGHUP, [](int) { was_interrupted = true; }) == SIG_IGN) {
    std::signal(SIGHUP, SIG_IGN);
  }
}

void Console::Show(const std::string& text) const {
  std::fprintf(stderr, is_terminal_ ? "\r\033[K%s" : "%s\n", text.c_str());
}

void Console::Clear() const {
  if (is_terminal_) Show("");
}

const std::atomic<bool>& Console::interrupted() { return was_interrupted; }

void Console::ThrowIfInterrupted() {
  if (was_interrupted) throw std::runtime_error("interrupted");
}

}  // namespace gemel::app
