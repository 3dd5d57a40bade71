#include "validate/differential.h"

#include <algorithm>
#include <utility>

namespace gemel::validate {
namespace {

std::string PrefixLines(std::string_view text, std::string_view first, std::string_view later) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string lines(first);
  for (const char letter : text) {
    lines += letter;
    if (letter == '\n') lines += later;
  }
  return lines + '\n';
}

Transcript AsTranscript(std::vector<std::string> requests) {
  Transcript transcript;
  for (std::string& request : requests) {
    transcript.steps.push_back({.line = static_cast<int>(transcript.steps.size()) + 1,
                                .source = PrefixLines(request, "> ", ">   "),
                                .request = std::move(request)});
  }
  return transcript;
}

}  // namespace

std::string FormatDifference(const Difference& difference) {
  return FormatTranscript(difference.expected) + "# Gemel answers instead:\n" +
         PrefixLines(difference.actual_answer, "# ", "# ");
}

Differential::Result Differential::Compare(const Transcript& transcript) const {
  Result result{.expected = referee_(transcript)};
  const std::vector<Step>& expected = result.expected.steps;
  const std::vector<Step> actual = candidate_(transcript).steps;

  const auto [step, other] =
      std::ranges::mismatch(expected, actual, {}, &Step::answer, &Step::answer);
  if (step != expected.end()) {
    result.difference = Shrink({{.steps = {expected.begin(), step + 1}}, other->answer});
  }
  return result;
}

// Tries without each half of the earlier steps, then each quarter, and so on down to single steps.
Difference Differential::Shrink(Difference difference) const {
  const auto deadline = std::chrono::steady_clock::now() + shrinking_time_;
  const auto earlier_steps = [&] { return std::ssize(difference.expected.steps) - 1; };

  for (auto run = (earlier_steps() + 1) / 2; run > 0; run = run == 1 ? 0 : (run + 1) / 2) {
    for (auto end = earlier_steps(); end > 0; end -= run) {
      if (std::chrono::steady_clock::now() >= deadline) return difference;
      Transcript shorter = difference.expected;
      const auto first = shorter.steps.begin();
      shorter.steps.erase(first + std::max(end - run, std::ptrdiff_t{0}), first + end);

      shorter = referee_(shorter);
      std::string answer = candidate_(shorter).steps.back().answer;
      if (answer != shorter.steps.back().answer)
        difference = {std::move(shorter), std::move(answer)};
    }
  }
  return difference;
}

Exploration Explore(
    const Differential& differential, Generator& generator, std::uint64_t first_seed,
    std::int64_t operations,
    const std::function<bool(std::uint64_t seed, const std::optional<Difference>&)>& report) {
  Exploration exploration;
  for (std::uint64_t seed = first_seed; exploration.operations < operations; ++seed) {
    SeededRandom random(seed);
    const auto [expected, difference] =
        differential.Compare(AsTranscript(generator.NextCase(random)));
    exploration.operations += std::ssize(expected.steps);
    for (const Step& step : expected.steps) ++exploration.outcomes[generator.Classify(step.answer)];
    if (!report(seed, difference)) break;
  }
  return exploration;
}

}  // namespace gemel::validate
