#include "wide_column_layer/cql/lexer.h"

#include <algorithm>
#include <array>

#include "wide_column_layer/types/strings.h"

namespace gemel::wide_column {
namespace {

using syntax::LiteralKind;
using Kind = Lexeme::Kind;

// A lexeme takes far more memory than its text, so their number has a limit of its own.
constexpr std::size_t kMaxLexemes = 1'000'000;

// Longer ones first.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"<=", ">=", "!=", "+=", "-=", "..", "(", ")", ",", "=", "?", "*", ".",
     ";",  ":",  "<",  ">",  "[",  "]",  "{", "}", "+", "-", "/", "%"});
constexpr auto kDurationUnits =
    std::to_array<std::string_view>({"mo", "ms", "us", "µs", "ns", "y", "w", "d", "h", "m", "s"});

CqlError ErrorAt(std::string_view source, std::size_t offset, std::string_view message) {
  const std::string_view before = source.substr(0, offset);
  return Error(ErrorCode::kSyntax, "line {}:{} {}", std::ranges::count(before, '\n') + 1,
               offset - (before.rfind('\n') + 1), message);
}

// Each ...Size function gives the size of that kind of lexeme at the start of `text`, or 0.

std::size_t SkipWhile(std::string_view text, std::size_t from, bool (*belongs)(char)) {
  while (from < text.size() && belongs(text[from])) ++from;
  return from;
}

// In a pattern, x stands for a hexadecimal digit and 9 for a decimal one.
std::size_t PatternSize(std::string_view text, std::string_view pattern) {
  const auto fits = [](char c, char wanted) {
    return wanted == 'x' ? IsHexDigit(c) : wanted == '9' ? IsDigit(c) : c == wanted;
  };
  return std::ranges::equal(text.substr(0, pattern.size()), pattern, fits) ? pattern.size() : 0;
}

std::size_t PlainDurationSize(std::string_view text) {
  std::size_t size = 0;
  while (true) {
    const std::size_t unit_at = SkipWhile(text, size, IsDigit);
    if (unit_at == size) return size;
    const std::string rest = ToLower(text.substr(unit_at, 3));
    const auto* unit =
        std::ranges::find_if(kDurationUnits, [&](auto symbol) { return rest.starts_with(symbol); });
    if (unit == kDurationUnits.end()) return size;
    size = unit_at + unit->size();
  }
}

std::size_t IsoDurationSize(std::string_view text) {
  if (!text.starts_with('P')) return 0;
  if (const std::size_t size = PatternSize(text, "P9999-99-99T99:99:99")) return size;
  const std::string_view word = text.substr(0, SkipWhile(text, 0, IsWordCharacter));
  const std::size_t first_count = word.starts_with("PT") ? 2 : 1;
  const bool fits = word.size() > first_count && IsDigit(word[first_count]) &&
                    !IsDigit(word.back()) &&
                    word.find_first_not_of("0123456789YMWDTHS", 1) == std::string_view::npos;
  return fits ? word.size() : 0;
}

struct Match {
  LiteralKind kind;
  std::size_t size;
};

Match MatchNumber(std::string_view text) {
  const std::size_t whole = SkipWhile(text, 0, IsDigit);
  std::size_t size = whole;
  // In m[1..2], the dots are not a decimal point.
  const std::string_view after = text.substr(size);
  if (size > 0 && after.starts_with('.') &&
      (!after.starts_with("..") || after.starts_with("..."))) {
    size = SkipWhile(text, size + 1, IsDigit);
  }
  if (size > 0 && size + 1 < text.size() && ToLower(text[size]) == 'e') {
    const std::size_t digits_at = size + (text[size + 1] == '+' || text[size + 1] == '-' ? 2 : 1);
    const std::size_t end = SkipWhile(text, digits_at, IsDigit);
    if (end > digits_at) size = end;
  }
  return {size == whole ? LiteralKind::kInteger : LiteralKind::kFloat, size};
}

// The literal without quotes at the start of `text`, if there is one.
Match MatchLiteral(std::string_view text) {
  if (const std::size_t size = PatternSize(text, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")) {
    return {LiteralKind::kUuid, size};
  }
  if (text.starts_with("0x") || text.starts_with("0X")) {
    return {LiteralKind::kBlob, SkipWhile(text, 2, IsHexDigit)};
  }
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  text.remove_prefix(sign);
  Match match{LiteralKind::kDuration, std::max(PlainDurationSize(text), IsoDurationSize(text))};
  if (match.size == 0) match = MatchNumber(text);
  if (match.size > 0) match.size += sign;
  return match;
}

class Scanner {
 public:
  explicit Scanner(std::string_view source) : source_(source), rest_(source) {}

  Lexeme Next() {
    SkipSpaceAndComments();
    const std::size_t start = offset();
    Lexeme lexeme = rest_.empty() ? Lexeme() : Scan();
    lexeme.offset = start;
    return lexeme;
  }

 private:
  std::size_t offset() const { return source_.size() - rest_.size(); }
  CqlError Fail(std::string_view message) const { return ErrorAt(source_, offset(), message); }

  std::string_view Take(std::size_t size) {
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  // Takes everything up to `end`, and skips that.
  std::string_view TakeUntil(std::string_view end, std::string_view what) {
    const std::size_t size = rest_.find(end);
    if (size == std::string_view::npos) throw Fail(fmt::format("{} does not end", what));
    return Take(size + end.size()).substr(0, size);
  }

  void SkipSpaceAndComments() {
    while (true) {
      Take(SkipWhile(rest_, 0,
                     [](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }));
      if (rest_.starts_with("--") || rest_.starts_with("//")) {
        const std::size_t line_end = rest_.find_first_of("\r\n");
        if (line_end == std::string_view::npos) throw Fail("a comment must end with a line break");
        Take(line_end);
      } else if (rest_.starts_with("/*")) {
        Take(2);
        TakeUntil("*/", "a comment");
      } else {
        return;
      }
    }
  }

  std::string TakeQuoted() {
    const std::string_view mark = Take(1);
    std::string text(TakeUntil(mark, "a quotation"));
    while (rest_.starts_with(mark)) {
      text += Take(1);
      text += TakeUntil(mark, "a quotation");
    }
    return text;
  }

  Lexeme Scan() {
    if (rest_.front() == '\'') return {Kind::kLiteral, TakeQuoted()};
    if (rest_.front() == '"') return {Kind::kQuotedName, TakeQuoted()};
    if (rest_.starts_with("$$")) {
      Take(2);
      return {Kind::kLiteral, std::string(TakeUntil("$$", "a string"))};
    }
    if (const Match match = MatchLiteral(rest_); match.size > 0) {
      return {Kind::kLiteral, std::string(Take(match.size)), match.kind};
    }
    // As in Cassandra, -n and -i can only begin -NaN and -Infinity.
    const std::string start = ToLower(rest_.substr(0, 2));
    if (IsLetter(rest_.front()) || start == "-n" || start == "-i") return ScanWord();
    for (const std::string_view symbol : kSymbols) {
      if (rest_.starts_with(symbol)) return {Kind::kSymbol, std::string(Take(symbol.size()))};
    }
    throw Fail("no viable alternative at this character");
  }

  Lexeme ScanWord() {
    std::string word = ToLower(Take(SkipWhile(rest_, 1, IsWordCharacter)));
    if (word == "true" || word == "false") return {Kind::kLiteral, word, LiteralKind::kBoolean};
    if (word == "nan" || word == "-nan") return {Kind::kLiteral, "NaN", LiteralKind::kFloat};
    if (word == "infinity") return {Kind::kLiteral, "Infinity", LiteralKind::kFloat};
    if (word == "-infinity") return {Kind::kLiteral, "-Infinity", LiteralKind::kFloat};
    if (word.front() == '-') throw Fail("a name that starts with n or i needs a space after -");
    return {Kind::kWord, std::move(word)};
  }

  std::string_view source_;
  std::string_view rest_;
};

}  // namespace

Lexer::Lexer(std::string_view source) : source_(source) {
  constexpr std::size_t kTypicalLexemes = 32;
  lexemes_.reserve(kTypicalLexemes);
  Scanner scanner(source);
  do {
    if (lexemes_.size() == kMaxLexemes) {
      throw Invalid("A statement may have at most {} words and symbols", kMaxLexemes);
    }
    lexemes_.push_back(scanner.Next());
  } while (lexemes_.back().kind != Kind::kEnd);
}

const Lexeme& Lexer::Peek(std::size_t ahead) const {
  return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
}

Lexeme Lexer::Take() {
  if (Peek().kind == Kind::kEnd) return Peek();
  return std::move(lexemes_[next_++]);
}

bool Lexer::Sees(std::string_view text, std::size_t ahead) const {
  const Lexeme& lexeme = Peek(ahead);
  return (lexeme.kind == Kind::kWord || lexeme.kind == Kind::kSymbol) && lexeme.text == text;
}

bool Lexer::SeesName(std::size_t ahead) const {
  const Lexeme& lexeme = Peek(ahead);
  return lexeme.kind == Kind::kWord ? !IsReservedWord(lexeme.text)
                                    : lexeme.kind == Kind::kQuotedName && !lexeme.text.empty();
}

void Lexer::ExpectOne(std::string_view text) {
  if (!Accept(text)) throw Unexpected(Quote(text));
}

std::string Lexer::ExpectName() {
  if (!SeesName()) throw Unexpected("a name");
  return Take().text;
}

std::string Lexer::ExpectLiteral(LiteralKind kind, std::string_view description) {
  if (Peek().kind != Kind::kLiteral || Peek().literal != kind) throw Unexpected(description);
  return Take().text;
}

CqlError Lexer::Unexpected(std::string_view expected) const {
  const std::string found = Peek().kind == Kind::kEnd ? "the end" : Quote(Peek().text);
  return ErrorHere(fmt::format("expected {}, but found {}", expected, found));
}

CqlError Lexer::ErrorHere(std::string_view message) const {
  return ErrorAt(source_, Peek().offset, message);
}

}  // namespace gemel::wide_column
