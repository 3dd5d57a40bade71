#include "document_layer/query/regex.h"

#include <array>
#include <cctype>

#include "base/regex.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

constexpr std::size_t kMaxPatternSize = 32764;

std::uint32_t OptionOf(char flag) {
  switch (flag) {
    case 'i':
      return PCRE2_CASELESS;
    case 'm':
      return PCRE2_MULTILINE;
    case 's':
      return PCRE2_DOTALL;
    case 'x':
      return PCRE2_EXTENDED;
    case 'u':
      return PCRE2_UTF;
    default:
      Fail(Location(51108), "'{}' is not a flag of a regular expression", std::string(1, flag));
  }
}

std::string MessageOf(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

}  // namespace

struct Pattern::Compiled : StoppableRegex {
  using StoppableRegex::StoppableRegex;
};

Pattern::Pattern(bson::Regex regex) {
  if (regex.pattern.size() > kMaxPatternSize) {
    Fail(Location(51091), "a regular expression is longer than {} bytes", kMaxPatternSize);
  }
  std::uint32_t options = PCRE2_UTF;
  for (const char flag : regex.flags) options |= OptionOf(flag);
  compiled_ = std::make_unique<Compiled>(regex.pattern, options);
  if (const StoppableRegex::Fault* fault = compiled_->fault()) {
    Fail(Location(51091), "the regular expression is not valid: {}", MessageOf(fault->code));
  }
}

Pattern::~Pattern() = default;

int Pattern::Search(std::string_view text, std::size_t from) const {
  const int outcome = compiled_->Search(text, from);
  const bool not_utf8 = outcome <= PCRE2_ERROR_UTF8_ERR1 && outcome >= PCRE2_ERROR_UTF8_ERR21;
  if (outcome < PCRE2_ERROR_NOMATCH && !not_utf8) {
    Fail(Location(51156), "a regular expression could not finish: {}", MessageOf(outcome));
  }
  return outcome;
}

std::vector<std::optional<std::string_view>> Pattern::Find(std::string_view text,
                                                           std::size_t from) const {
  const int matched = Search(text, from);
  if (matched <= 0) return {};
  std::vector<std::optional<std::string_view>> groups(pcre2_get_ovector_count(compiled_->match()));
  const PCRE2_SIZE* edges = pcre2_get_ovector_pointer(compiled_->match());
  for (int group = 0; group < matched; ++group, edges += 2) {
    if (edges[0] != PCRE2_UNSET) groups[group] = text.substr(edges[0], edges[1] - edges[0]);
  }
  return groups;
}

std::string Pattern::AnchoredPrefix(bson::Regex regex) {
  constexpr auto kNowhere = std::string_view::npos;
  std::string_view rest = regex.pattern;
  if (!rest.starts_with('^') || rest.find('|') != kNowhere ||
      regex.flags.find_first_of("imx") != kNowhere) {
    return {};
  }
  std::string prefix;
  for (rest.remove_prefix(1); !rest.empty(); rest.remove_prefix(1)) {
    if (rest.size() > 1 && rest[0] == '\\' && std::ispunct(static_cast<unsigned char>(rest[1]))) {
      rest.remove_prefix(1);
    } else if (std::string_view("^$.+[").find(rest[0]) != kNowhere) {
      break;
    } else if (std::string_view("*?{(\\").find(rest[0]) != kNowhere) {
      // The last character may be optional, even across a comment or an empty quotation.
      while (!prefix.empty() && bson::ContinuesCharacter(prefix.back())) prefix.pop_back();
      if (!prefix.empty()) prefix.pop_back();
      break;
    }
    prefix += rest[0];
  }
  return prefix;
}

}  // namespace gemel::document
