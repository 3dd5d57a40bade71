// A signal handler may not allocate or lock, hence the system calls and fixed buffers.
#include "app/bus_errors.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace gemel::app {
namespace {

void Say(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

/// A line of /proc/self/maps is "BEGIN-END ... PATH". Empty unless it maps a file at `address`.
std::string_view FileAt(std::uintptr_t address, std::string_view line) {
  constexpr int kHexadecimal = 16;
  const std::size_t path_at = line.find('/');
  if (path_at == std::string_view::npos) return {};
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  const char* dash = std::from_chars(line.data(), &line[path_at], begin, kHexadecimal).ptr;
  std::from_chars(dash + 1, &line[path_at], end, kHexadecimal);
  return begin <= address && address < end ? line.substr(path_at) : std::string_view();
}

void OnBusError(int signal, siginfo_t* fault, void* /*context*/) {
  const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  std::array<char, PATH_MAX> line{};
  std::size_t size = 0;
  while (read(maps, &line[size], 1) == 1) {
    if (line[size] != '\n' && size + 1 < line.size()) {
      ++size;
      continue;
    }
    const std::string_view file =
        FileAt(reinterpret_cast<std::uintptr_t>(fault->si_addr), {line.data(), size});
    size = 0;
    if (file.empty()) continue;
    Say("gemel: ");
    Say(file);
    Say(" was cut short while in use, or its disk has failed\n");
    _exit(EXIT_FAILURE);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void ExplainBusErrors() {
  struct sigaction action{};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace gemel::app
