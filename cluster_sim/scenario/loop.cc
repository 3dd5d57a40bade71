#include "cluster_sim/scenario/loop.h"

#include "base/text.h"

namespace gemel::sim {
namespace {

constexpr std::uint64_t kLargestNumber = 1'000'000;

BadCommand Misspelled() { return BadCommand("write it as in: for n in 1..100: COMMAND with <n>"); }

}  // namespace

Loop::Loop(const Step& step) try : line_(step.line.number), may_fail_(step.may_fail) {
  step.RefusePrefix();
  if (step.is_in_background) throw BadCommand("a loop cannot run in the background");
  const std::size_t colon = step.arguments.find(':');
  if (colon == std::string::npos) throw Misspelled();
  command_ = Trimmed(std::string_view(step.arguments).substr(colon + 1));

  Words words(step.arguments.substr(0, colon));
  name_ = words.Take("a name");
  if (words.Take("'in'") != "in") throw Misspelled();
  const std::string range = words.Take("a range, such as 1..100");
  words.ExpectEnd();
  const std::size_t dots = range.find("..");
  if (dots == std::string::npos) throw Misspelled();
  first_ = ParseNumber(range.substr(0, dots), 0, kLargestNumber);
  last_ = ParseNumber(range.substr(dots + 2), first_, kLargestNumber);
} catch (const BadCommand& error) {
  throw LineError(step.line.number, error.what());
}

Step Loop::StepFor(std::uint64_t number) const try {
  Step step = ParseStep({line_, Filled(number)});
  if (step.is_in_background) throw BadCommand("a loop cannot run in the background");
  step.may_fail |= may_fail_;
  return step;
} catch (const BadCommand& error) {
  throw LineError(line_, error.what());
}

std::string Loop::Filled(std::uint64_t number) const {
  const std::string plain = '<' + name_ + '>';
  const std::string remainder = '<' + name_ + '%';
  std::string text;
  for (std::string_view rest = command_; !rest.empty();) {
    if (rest.starts_with(plain)) {
      text += std::to_string(number);
      rest.remove_prefix(plain.size());
    } else if (rest.starts_with(remainder)) {
      rest.remove_prefix(remainder.size());
      const std::size_t end = rest.find('>');
      if (end == std::string_view::npos) throw BadCommand("{} has no > after it", remainder);
      text += std::to_string(number % ParseNumber(rest.substr(0, end), 1, kLargestNumber));
      rest.remove_prefix(end + 1);
    } else {
      text += rest.front();
      rest.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace gemel::sim
