// What libFuzzer calls. It leaves flags with two dashes to us:
//
//   gemel-fuzz                                    lists the targets
//   gemel-fuzz --target=NAME --seeds=FOLDER       writes that target's seeds
//   gemel-fuzz --target=NAME FOLDER | FILE...     fuzzes with that corpus, or runs those inputs
#include <fmt/core.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <optional>

#include "fuzz/mutator.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

namespace gemel::fuzz {
namespace {

/// An input that computes for longer hangs. libFuzzer's own limit is by the wall clock, which says
/// little on a busy machine.
constexpr itimerval kMostProcessorTime{.it_value = {.tv_sec = 10}};

struct Chosen {
  const TargetKind* kind = nullptr;
  std::unique_ptr<Target> target;
};

/// libFuzzer passes nothing along to its callbacks.
Chosen& TheChosen() {
  static Chosen chosen;
  return chosen;
}

std::optional<std::string_view> FlagValue(std::span<char*> arguments, std::string_view flag) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(flag)) return argument.substr(flag.size());
  }
  return std::nullopt;
}

void Choose(std::span<char*> arguments) {
  const std::optional<std::string_view> name = FlagValue(arguments, "--target=");
  const auto kind = std::ranges::find(TargetKinds(), name.value_or(""), &TargetKind::name);
  if (kind == TargetKinds().end()) {
    if (name) fmt::print(stderr, "There is no target '{}'. These are all:\n", *name);
    for (const TargetKind& known : TargetKinds()) fmt::print("{}\n", known.name);
    std::exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  TheChosen() = {&*kind, kind->make()};
  if (const auto folder = FlagValue(arguments, "--seeds=")) {
    int number = 0;
    for (const std::string& seed : TheChosen().target->Seeds()) {
      std::ofstream(fmt::format("{}/seed-{}", *folder, ++number)) << seed;
    }
    std::exit(EXIT_SUCCESS);
  }
}

/// libFuzzer keeps the input of an abort.
[[noreturn]] void Report(const Finding& finding) {
  fmt::print(stderr, "FINDING: {}\n", finding.what);
  std::abort();
}

std::size_t MutateInto(std::span<char> room, std::string_view input, std::string_view donor,
                       Random& random) {
  return Mutate(*TheChosen().kind, input, donor, random).copy(room.data(), room.size());
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) try {
  std::signal(SIGVTALRM, [](int) { std::abort(); });
  Choose({*arguments, static_cast<std::size_t>(*count)});
  return 0;
} catch (const Finding& finding) {
  Report(finding);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  constexpr itimerval kNoLimit{};
  setitimer(ITIMER_VIRTUAL, &kMostProcessorTime, nullptr);
  TheChosen().target->Run({data, size});
  setitimer(ITIMER_VIRTUAL, &kNoLimit, nullptr);
  return 0;
} catch (const Finding& finding) {
  Report(finding);
}

/// libFuzzer's own changes use what the code compared the input with, but seldom leave text whole.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  SeededRandom random(seed);
  if (TheChosen().kind->form == Form::kFrames || random.OneIn(4)) {
    return LLVMFuzzerMutate(data, size, room);
  }
  return MutateInto({data, room}, {data, size}, {data, size}, random);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const char* data, std::size_t size,
                                                 const char* donor, std::size_t donor_size,
                                                 char* out, std::size_t room, unsigned seed) {
  SeededRandom random(seed);
  return MutateInto({out, room}, {data, size}, {donor, donor_size}, random);
}

}  // namespace gemel::fuzz
