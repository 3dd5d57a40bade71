#include "shell/hbase/syntax.h"

#include <fmt/core.h>

#include <utility>

#include "shell/mistake.h"
#include "shell/script/escapes.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using enum RubyValue::Kind;
using wide_column::ParseNumber;

constexpr int kMostDepth = 10;

bool HasLeadingZero(std::string_view digits) {
  return digits.size() > 1 && digits[0] == '0' && wide_column::IsDigit(digits[1]);
}

/// Whether Ruby would print the number as it was typed. It stores 1.50 as 1.5, and 1e3 as 1000.0.
bool IsPlainNumber(const std::string& text) {
  if (const auto whole = ParseNumber<std::int64_t>(text)) return std::to_string(*whole) == text;
  const std::optional<double> number = ParseNumber<double>(text);
  return number && text.find('.') != std::string::npos &&
         (text == fmt::format("{}", *number) || text == fmt::format("{}.0", *number));
}

class RubyParser {
 public:
  explicit RubyParser(std::string_view source) : scanner_(source, Language::kHbase) { Take(); }

  RubyCall ParseCall() && {
    call_.verb = Take().text;
    const bool has_parentheses = Accept("(");
    while (next_.kind != Lexeme::Kind::kEnd && !next_.Is(")") && !next_.Is(";")) {
      ParseArgument();
      if (!Accept(",")) break;
    }
    if (has_parentheses && !Accept(")")) throw Unexpected("a comma or )");
    Accept(";");
    if (next_.kind != Lexeme::Kind::kEnd) throw Unexpected("a comma or the end of the statement");
    return std::move(call_);
  }

 private:
  Lexeme Take() {
    const Lexeme taken = std::exchange(next_, scanner_.NextSolid());
    while (next_.Is("\\")) next_ = scanner_.NextSolid();  // It joins two lines.
    return taken;
  }

  bool Accept(std::string_view symbol) {
    const bool is_there = next_.Is(symbol);
    if (is_there) Take();
    return is_there;
  }

  Mistake Unexpected(std::string_view expected) const {
    return SyntaxError(next_.offset, fmt::format("expected {} here", expected));
  }

  void ParseArgument() {
    RubyValue value = ParseValue(0);
    if (!Accept("=>")) {
      if (has_bare_hash_) throw Unexpected("=>");
      return call_.arguments.push_back(std::move(value));
    }
    if (!std::exchange(has_bare_hash_, true)) call_.arguments.push_back({kHash, value.offset});
    call_.arguments.back().items.push_back(std::move(value));
    call_.arguments.back().items.push_back(ParseValue(0));
  }

  RubyValue ParseValue(int depth) {
    if (depth == kMostDepth) throw SyntaxError(next_.offset, "this is nested too deeply");
    const std::size_t offset = next_.offset;
    if (next_.kind == Lexeme::Kind::kText) return {kString, offset, TakeString()};
    if (Accept("[")) return ParseItems({kList, offset}, "]", depth);
    if (Accept("{")) return ParseItems({kHash, offset}, "}", depth);

    std::string word = Accept("-") ? "-" : "";
    if (next_.kind != Lexeme::Kind::kWord) throw Unexpected("a value");
    if (HasLeadingZero(next_.text)) {
      throw SyntaxError(offset, "Ruby reads a number that begins with 0 as octal",
                        "leave the zero out, or put the digits in quotes");
    }
    word += Take().text;
    if (wide_column::IsDigit(word.back()) && Accept(".")) word.append(".").append(Take().text);
    return {kWord, offset, word};
  }

  RubyValue ParseItems(RubyValue whole, std::string_view closing, int depth) {
    while (!Accept(closing)) {
      whole.items.push_back(ParseValue(depth + 1));
      if (whole.kind == kHash) {
        if (!Accept("=>")) throw Unexpected("=>");
        whole.items.push_back(ParseValue(depth + 1));
      }
      if (!Accept(",") && !next_.Is(closing)) {
        throw Unexpected(fmt::format("a comma or {}", closing));
      }
    }
    return whole;
  }

  std::string TakeString() {
    if (next_.text.starts_with('\'') && next_.text.find("\\x") != std::string_view::npos) {
      call_.warnings = {
          R"(in single quotes \x41 is four characters, as in HBase. For a byte, write "\x41")"};
    }
    return Unescaped(Take(), Language::kHbase);
  }

  Scanner scanner_;
  Lexeme next_;
  RubyCall call_;
  bool has_bare_hash_ = false;
};

}  // namespace

const std::string& RubyValue::AsBytes() const {
  if (kind == kString || text == "true" || text == "false" || IsPlainNumber(text)) return text;
  throw InvalidInput(offset, "a string is needed here", kind == kWord ? "text needs quotes" : "");
}

std::int64_t RubyValue::AsNumber(std::int64_t least, std::int64_t most) const {
  const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw InvalidInput(offset,
                     fmt::format("a whole number from {} to {} is needed here", least, most));
}

bool RubyValue::AsTruth() const {
  const std::string word = wide_column::ToLower(text);
  if (word != "true" && word != "false") throw InvalidInput(offset, "true or false is needed here");
  return word == "true";
}

std::vector<std::string> RubyValue::AsStrings() const {
  if (kind != kList) return {AsBytes()};
  std::vector<std::string> strings;
  strings.reserve(items.size());
  for (const RubyValue& item : items) strings.push_back(item.AsBytes());
  return strings;
}

RubyCall ParseRuby(std::string_view statement) { return RubyParser(statement).ParseCall(); }

}  // namespace gemel::shell
