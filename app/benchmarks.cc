#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "app/commands.h"
#include "bench/compare.h"

namespace gemel::app {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;

/// Shows progress on standard error, in one line if that is a terminal. While it lives, Ctrl-C asks
/// the run to clean up and stop.
class Console {
 public:
  Console() {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      if (std::signal(signal, [](int) { interrupted = true; }) == SIG_IGN) {
        std::signal(signal, SIG_IGN);
      }
    }
  }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() {
    if (is_terminal_) Show("");
  }

  bench::Progress progress() const {
    return {[this](const std::string& text) { Show(text); }, interrupted};
  }

 private:
  void Show(const std::string& text) const {
    std::fprintf(stderr, is_terminal_ ? "\r\033[K%s" : "%s\n", text.c_str());
  }

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace

void Compare(const CompareOptions& options) {
  const auto notify = [](const std::string& note) { fmt::print(stderr, "gemel: {}\n", note); };
  const bench::Dataset dataset(options.path
                                   ? bench::ReadRecords(*options.path, notify)
                                   : bench::GenerateRecords(options.records, options.seed));
  const auto runs = bench::Compare(dataset, options.seed, Console().progress());
  fmt::print("{}", options.json ? ComparisonJson(dataset, runs) : ComparisonTable(dataset, runs));
}

void Bench(const bench::RaceOptions& options) {
  const auto contestants = bench::Race(options, Console().progress());
  fmt::print("{}", RaceTable(options, contestants));
}

}  // namespace gemel::app
