#include "shell/script/lexemes.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "server/server.h"
#include "shell/script/vocabulary.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using Kind = Lexeme::Kind;
using wide_column::ToLower;

// Slides and web pages are full of the later ones: no-break, thin, zero-width and ideographic.
constexpr auto kSpaces =
    std::to_array<std::string_view>({" ", "\t", "\r", "\f", "\v", "\u00a0", "\u2002", "\u2003",
                                     "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"});

struct Lookalike {
  std::string_view character;
  std::string_view advice;
};

constexpr std::string_view kSingleQuotes =
    "a word processor curled these quotes: type ' for ‘ and ’";
constexpr std::string_view kDoubleQuotes =
    "a word processor curled these quotes: type \" for “ and ”";
constexpr std::string_view kDashes = "a word processor lengthened a dash: type - for it";
constexpr Lookalike kLookalikes[] = {
    {"‘", kSingleQuotes}, {"’", kSingleQuotes}, {"“", kDoubleQuotes},
    {"”", kDoubleQuotes}, {"„", kDoubleQuotes}, {"–", kDashes},
    {"—", kDashes},       {"−", kDashes},       {"…", "… stands for something that was left out"}};

std::size_t SpaceSize(std::string_view text) {
  const auto* space = std::ranges::find_if(kSpaces, [&](auto s) { return text.starts_with(s); });
  return space == kSpaces.end() ? 0 : space->size();
}

const Lookalike* LookalikeAt(std::string_view text) {
  const auto* found =
      std::ranges::find_if(kLookalikes, [&](auto& l) { return text.starts_with(l.character); });
  return found == std::end(kLookalikes) ? nullptr : found;
}

// Names may be in any script.
bool ContinuesWord(std::string_view rest) {
  if (rest.empty()) return false;
  if (isascii(rest.front()) != 0) {
    return wide_column::IsWordCharacter(rest.front()) || rest.front() == '$';
  }
  return SpaceSize(rest) == 0 && LookalikeAt(rest) == nullptr;
}

Lexeme Through(Kind kind, std::string_view rest, std::string_view closing) {
  const std::size_t end = rest.find(closing, closing.size());
  if (end == std::string_view::npos) return {.kind = kind, .text = rest, .is_closed = false};
  return {kind, rest.substr(0, end + closing.size())};
}

/// A string or a regular expression with backslashes, which ends with its line at the latest.
Lexeme MeasureEscaped(std::string_view rest) {
  const char mark = rest.front();
  bool is_in_class = false;
  std::size_t at = 1;
  for (; at < rest.size() && (rest[at] != '\n' || mark == '`'); ++at) {
    if (rest[at] == '\\') {
      ++at;
    } else if (mark == '/' && (rest[at] == '[' || rest[at] == ']')) {
      is_in_class = rest[at] == '[';
    } else if (rest[at] == mark && !is_in_class) {
      return {Kind::kText, rest.substr(0, at + 1)};
    }
  }
  return {.kind = Kind::kText, .text = rest.substr(0, at), .is_closed = false};
}

bool IsQuote(const Lexeme& lexeme) {
  const Lookalike* curled = LookalikeAt(lexeme.text);
  return lexeme.kind == Kind::kText || (curled != nullptr && (curled->advice == kSingleQuotes ||
                                                              curled->advice == kDoubleQuotes));
}

// HBase's statements begin with a table's name in quotes. In CQL, DESCRIBE, TRUNCATE and DELETE may
// be followed by a name in double quotes too, but then not by a comma, or not without FROM.
bool IsOfHbase(const Lexeme& verb, Scanner rest) {
  if (!IsOneOf(verb.text, kHbaseVerbs)) return false;
  Lexeme argument = rest.NextSolid();
  if (verb.text == "list" && (argument.kind == Kind::kEnd || argument.Is(";"))) return true;
  if (argument.Is("(")) argument = rest.NextSolid();
  if (!IsQuote(argument)) return false;
  if (!argument.text.starts_with('"')) return true;
  Lexeme next = rest.NextSolid();
  if (verb.text == "delete") {
    if (!next.Is(",")) return false;
    while (next.kind != Kind::kEnd && ToLower(next.text) != "from") next = rest.NextSolid();
  } else if (!verb.text.starts_with("desc") && verb.text != "truncate") {
    return true;
  }
  return next.kind == Kind::kEnd;
}

}  // namespace

Lexeme Scanner::MeasureComment(std::string_view rest) const {
  const bool has_slashes = language_ != Language::kHbase;
  const bool has_hashes = language_ == Language::kHbase || language_ == Language::kShell;
  const bool has_dashes = language_ == Language::kCql || language_ == Language::kShell;
  if (has_slashes && rest.starts_with("/*")) return Through(Kind::kComment, rest, "*/");
  if ((has_slashes && rest.starts_with("//")) || (has_hashes && rest.starts_with('#')) ||
      (has_dashes && rest.starts_with("--"))) {
    return {Kind::kComment, rest.substr(0, rest.find('\n'))};
  }
  return {};
}

Lexeme Scanner::MeasureText(std::string_view rest) const {
  const char first = rest.front();
  const bool is_quote = first == '\'' || first == '"';
  if (language_ == Language::kCql) {
    // A doubled quote reads as two strings side by side, which ends in the same place.
    if (is_quote) return Through(Kind::kText, rest, rest.substr(0, 1));
    return rest.starts_with("$$") ? Through(Kind::kText, rest, "$$") : Lexeme();
  }
  const bool is_of_javascript = first == '`' || (first == '/' && !follows_value_);
  return is_quote || (language_ == Language::kDocuments && is_of_javascript) ? MeasureEscaped(rest)
                                                                             : Lexeme();
}

Lexeme Scanner::Measure(std::string_view rest) const {
  if (rest.empty()) return {};
  if (rest.front() == '\n') return {Kind::kLineEnd, rest.substr(0, 1)};
  if (const std::size_t size = SpaceSize(rest)) return {Kind::kSpace, rest.substr(0, size)};
  if (const Lexeme comment = MeasureComment(rest); comment.kind != Kind::kEnd) return comment;
  if (const Lexeme text = MeasureText(rest); text.kind != Kind::kEnd) return text;
  if (const Lookalike* curled = LookalikeAt(rest)) {
    return {Kind::kSymbol, rest.substr(0, curled->character.size())};
  }
  if (rest.starts_with("=>")) return {Kind::kSymbol, rest.substr(0, 2)};
  std::size_t size = 0;
  while (ContinuesWord(rest.substr(size))) ++size;
  return {size > 0 ? Kind::kWord : Kind::kSymbol, rest.substr(0, std::max<std::size_t>(size, 1))};
}

Lexeme Scanner::Next() {
  Lexeme lexeme = Measure(source_.substr(at_));
  lexeme.offset = at_;
  at_ = lexeme.end();
  if (!lexeme.is_blank()) {
    follows_value_ =
        lexeme.kind == Kind::kSymbol ? lexeme.Is(")") || lexeme.Is("]") : !lexeme.Is("return");
  }
  return lexeme;
}

Lexeme Scanner::NextSolid() {
  Lexeme lexeme = Next();
  while (lexeme.is_blank() && lexeme.is_closed) lexeme = Next();
  return lexeme;
}

Language LanguageOf(std::string_view statement) {
  const std::string_view line = TakeLine(statement);
  Scanner scanner(line, Language::kShell);
  const Lexeme first = scanner.NextSolid();
  if (first.kind != Kind::kWord) return Language::kDocuments;
  if (IsOfHbase(first, scanner)) return Language::kHbase;

  const std::string word = ToLower(first.text);
  const Lexeme second = scanner.NextSolid();
  // Any of these words may also be the name of a variable.
  if (second.Is("=") || second.Is(".")) return Language::kDocuments;
  if (IsOneOf(word, kCqlVerbs)) return Language::kCql;
  // The name of a control may have a hyphen.
  const std::string_view name =
      line.substr(first.offset, line.find_first_of(" \t;", first.offset) - first.offset);
  const bool is_control = sim::FindNamed(server::Controls(), name) != nullptr;
  return is_control || IsOneOf(word, kShellVerbs) ? Language::kShell : Language::kDocuments;
}

std::optional<Typography> FindTypography(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const Lookalike* curled = LookalikeAt(text.substr(at))) {
      return Typography{at, curled->advice};
    }
  }
  return std::nullopt;
}

}  // namespace gemel::shell
