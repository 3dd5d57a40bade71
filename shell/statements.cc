#include "shell/statements.h"

#include <algorithm>

#include "base/text.h"
#include "shell/script/lexemes.h"
#include "shell/script/vocabulary.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using Kind = Lexeme::Kind;
using wide_column::ToLower;

constexpr std::size_t kLongestPrompt = 100;
// A line that ends with one of these goes on.
constexpr std::string_view kUnfinishing[] = {",", ".", "=", "=>", "+", "-", "*", "/", "\\"};

std::string WithPlainLineEnds(std::string_view script) {
  std::string plain;
  for (script = WithoutByteOrderMark(script); !script.empty();) {
    plain.append(TakeLine(script)).push_back('\n');
  }
  return plain;
}

/// Such as "cqlsh:shop>", "rs0 [direct: primary] test>", "hbase(main):001:0>" or ">". 0 if none.
std::size_t PromptSize(std::string_view text) {
  const std::string_view start = text.substr(0, kLongestPrompt);
  const std::size_t end = start.find_first_of(">\n");
  if (end == std::string_view::npos || start[end] != '>') return 0;
  const std::string_view prompt = start.substr(0, end);
  const bool names_member = prompt.find(" [") != std::string_view::npos || prompt.starts_with('[');
  const std::string_view marks = prompt.starts_with("hbase") ? "():"
                                 : names_member              ? "-:[] "
                                                             : "-:@";
  const bool fits = std::ranges::all_of(prompt, [&](char c) {
    return wide_column::IsWordCharacter(c) || marks.find(c) != std::string_view::npos;
  });
  return fits && !prompt.starts_with("--") ? end + 1 : 0;
}

/// The prompt of a statement's later lines: "..." or "hbase(main):002:1*". 0 if none.
std::size_t LaterPromptSize(std::string_view text) {
  const std::size_t indent = std::min(text.find_first_not_of(' '), text.size());
  const std::string_view rest = text.substr(indent, kLongestPrompt);
  const std::string_view word = rest.substr(0, rest.find_first_of(" \n"));
  // Dots with no code after them stand for something left out. To skip them could empty a filter.
  const Lexeme next =
      Scanner(text.substr(0, text.find('\n')), Language::kShell, indent + word.size()).NextSolid();
  const bool is_dots = word.starts_with("...") &&
                       word.find_first_not_of('.') == std::string_view::npos &&
                       next.kind != Kind::kEnd;
  const bool is_of_hbase = (word.starts_with("hbase:") || word.starts_with("hbase(")) &&
                           (word.ends_with('*') || word.ends_with('>'));
  return is_dots || is_of_hbase ? indent + word.size() : 0;
}

/// Reads one statement, from its first character on.
class StatementReader {
 public:
  StatementReader(std::string_view script, std::size_t start)
      : script_(script),
        language_(LanguageOf(script.substr(start, kEnoughToJudge))),
        scanner_(script, language_, start) {}

  /// Returns where the statement ends.
  std::size_t ReadInto(Statement& statement) {
    for (Lexeme lexeme = scanner_.Next(); lexeme.kind != Kind::kEnd; lexeme = scanner_.Next()) {
      if (lexeme.kind == Kind::kLineEnd && EndsAtLineEnd()) return lexeme.end();
      statement.text += lexeme.kind == Kind::kSpace && lexeme.text != "\t" ? " " : lexeme.text;
      if (lexeme.kind == Kind::kLineEnd) SkipLaterPrompt(scanner_, lexeme);
      if (lexeme.is_blank()) continue;
      if (lexeme.Is(";") && EndsAtSemicolon()) return lexeme.end();
      Note(lexeme);
    }
    statement.is_whole = false;
    return script_.size();
  }

 private:
  // One line may hold a whole script.
  static constexpr std::size_t kEnoughToJudge = 500;

  void SkipLaterPrompt(Scanner& scanner, const Lexeme& line_end) const {
    scanner.MoveTo(line_end.end() + LaterPromptSize(script_.substr(line_end.end())));
  }

  void Note(const Lexeme& lexeme) {
    if (lexeme.is_opening()) awaited_ += lexeme.Is("(") ? ')' : lexeme.Is("[") ? ']' : '}';
    // No further line can mend the wrong bracket, so then none is waited for.
    if (lexeme.is_closing()) {
      awaited_.resize(awaited_.ends_with(lexeme.text) ? awaited_.size() - 1 : 0);
    }
    if (lexeme.kind == Kind::kWord && language_ == Language::kCql) {
      const std::string word = ToLower(lexeme.text);
      if (verb_.empty()) verb_ = word;
      if (word == "batch" && ToLower(last_.text) == "apply") is_batch_applied_ = true;
    }
    last_ = lexeme;
  }

  bool EndsAtSemicolon() const {
    if (language_ == Language::kCql) return verb_ != "begin" || is_batch_applied_;
    return awaited_.empty();
  }

  bool EndsAtLineEnd() {
    // cqlsh asks for no semicolon after these.
    if (language_ == Language::kCql) return verb_ == "desc" || verb_ == "describe";
    if (language_ == Language::kShell || !last_.is_closed) return true;
    if (!awaited_.empty() || (last_.kind == Kind::kSymbol && IsOneOf(last_.text, kUnfinishing))) {
      return false;
    }
    return language_ != Language::kDocuments || !IsFollowedByDot();
  }

  bool IsFollowedByDot() {
    if (next_dot_ > last_.offset) return true;
    Scanner ahead(script_, language_, last_.end());
    Lexeme lexeme = ahead.Next();
    for (; lexeme.is_blank(); lexeme = ahead.Next()) {
      if (lexeme.kind == Kind::kLineEnd) SkipLaterPrompt(ahead, lexeme);
    }
    if (lexeme.Is(".")) next_dot_ = lexeme.offset;
    return lexeme.Is(".");
  }

  std::string_view script_;
  Language language_;
  Scanner scanner_;
  Lexeme last_;
  /// The brackets that would close those that are open, innermost last.
  std::string awaited_;
  std::string verb_;
  bool is_batch_applied_ = false;
  /// Spares looking ahead again from each blank line before it.
  std::size_t next_dot_ = 0;
};

/// Past the prompts, spaces, comments and stray semicolons that come before a statement.
std::size_t FindStart(std::string_view script, std::size_t from) {
  Scanner scanner(script, Language::kShell, from);
  for (bool may_be_prompt = from == 0 || script[from - 1] == '\n';;) {
    const Lexeme lexeme = scanner.Next();
    if (lexeme.kind == Kind::kLineEnd) may_be_prompt = true;
    if ((lexeme.is_blank() && lexeme.is_closed) || lexeme.Is(";")) continue;
    const std::size_t prompt = may_be_prompt ? PromptSize(script.substr(lexeme.offset)) : 0;
    if (prompt == 0) return lexeme.offset;
    scanner.MoveTo(lexeme.offset + prompt);
    may_be_prompt = false;
  }
}

}  // namespace

std::vector<Statement> SplitStatements(std::string_view script) {
  const std::string plain = WithPlainLineEnds(script);
  std::vector<Statement> statements;
  std::size_t line = 1;
  std::size_t counted = 0;
  for (std::size_t start = FindStart(plain, 0); start < plain.size();) {
    line += std::count(&plain[counted], &plain[start], '\n');
    counted = start;
    Statement& statement = statements.emplace_back(Statement{.line = line});
    const std::size_t end = StatementReader(plain, start).ReadInto(statement);
    // The spaces at the end of an open string belong to it.
    if (statement.is_whole) statement.text = std::string(Trimmed(statement.text));
    if (statement.text.ends_with('\n')) statement.text.pop_back();
    start = FindStart(plain, end);
  }
  return statements;
}

}  // namespace gemel::shell
