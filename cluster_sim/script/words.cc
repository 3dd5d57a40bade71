#include "cluster_sim/script/words.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/strings.h"

namespace gemel::sim {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr std::array kUnits{Unit{"us", 1us}, Unit{"ms", 1ms}, Unit{"s", 1s},
                            Unit{"m", 1min}, Unit{"h", 1h},   Unit{"d", 24h}};
constexpr Duration kLongestDuration = std::chrono::days(3650);

/// Takes a number off the front of `text`.
template <class Number>
std::optional<Number> TakeNumber(std::string_view& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

}  // namespace

Words::Words(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n";
  for (std::size_t at = text.find_first_not_of(kSpace); at < text.size();
       at = text.find_first_not_of(kSpace, at)) {
    std::optional<std::string> option;
    std::string word;
    for (; at < text.size() && kSpace.find(text[at]) == std::string_view::npos; ++at) {
      if (word.empty() && (text[at] == '\'' || text[at] == '"')) {
        const std::size_t close = text.find(text[at], at + 1);
        if (close == std::string_view::npos) throw BadCommand("a quote is never closed");
        word = text.substr(at + 1, close - at - 1);
        at = close;
      } else if (text[at] == '=' && !option) {
        option = std::exchange(word, {});
      } else {
        word += text[at];
      }
    }
    option ? AddOption(*option, std::move(word)) : Add(std::move(word));
  }
}

void Words::AddOption(const std::string& name, std::string value) {
  if (name.empty() || value.empty())
    throw BadCommand("write an option as name=value, with no spaces");
  if (!options_.emplace(name, std::move(value)).second)
    throw BadCommand("{}= is given twice", name);
}

std::string Words::Take(std::string_view what) {
  if (words_.empty()) throw BadCommand("{} is missing", what);
  std::string word = std::move(words_.front());
  words_.pop_front();
  return word;
}

std::optional<std::string> Words::TakeOption(std::string_view name) {
  const auto option = options_.find(name);
  if (option == options_.end()) return std::nullopt;
  return std::move(options_.extract(option).mapped());
}

std::string Words::TakeRest() {
  std::string rest;
  for (const std::string& word : std::exchange(words_, {}))
    rest += (rest.empty() ? "" : " ") + word;
  return rest;
}

void Words::ExpectEnd() const {
  if (!words_.empty()) throw BadCommand("'{}' is not expected here", words_.front());
  if (!options_.empty()) throw BadCommand("there is no option {}= here", options_.begin()->first);
}

std::vector<std::string> SplitAt(char separator, std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, std::string_view(&separator, 1));
  return {parts.begin(), parts.end()};
}

std::uint64_t ParseNumber(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::string_view rest = text;
  const auto number = TakeNumber<std::uint64_t>(rest);
  if (!number || !rest.empty() || *number < least || *number > most) {
    throw BadCommand("'{}' is not a whole number from {} to {}", text, least, most);
  }
  return *number;
}

Duration ParseDuration(std::string_view text) {
  std::string_view unit_name = text;
  const auto count = TakeNumber<double>(unit_name);
  const Unit* unit = FindNamed(kUnits, unit_name);
  if (!count || unit == nullptr || !(*count >= 0)) {
    throw BadCommand("'{}' is not a length of time, such as 90s. The units are {}", text,
                     NamesIn(kUnits));
  }
  if (*count * unit->length > kLongestDuration) throw BadCommand("{} is over ten years", text);
  return Duration(std::llround(*count * unit->length.count()));
}

double ParseChance(std::string_view text) {
  std::string_view rest = text;
  const auto percent = TakeNumber<double>(rest);
  if (!percent || rest != "%" || !(*percent >= 0 && *percent <= 100)) {
    throw BadCommand("'{}' is not a chance from 0% to 100%", text);
  }
  return *percent / 100;
}

bool ParseChoice(std::string_view text, std::string_view yes, std::string_view no) {
  if (text != yes && text != no) throw BadCommand("'{}' is neither {} nor {}", text, yes, no);
  return text == yes;
}

}  // namespace gemel::sim
