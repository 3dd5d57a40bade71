// Just enough of the three languages to tell where a string, a comment or a statement ends, and
// which language a statement is in.
#pragma once

#include <cstddef>
#include <string_view>

#include "shell/outcome.h"

namespace gemel::shell {

struct Lexeme {
  /// kText is a string, a quoted name or a regular expression.
  enum class Kind { kSpace, kLineEnd, kComment, kWord, kText, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  std::string_view text;
  std::size_t offset = 0;
  /// False for a text or a comment that lacks its end.
  bool is_closed = true;

  bool Is(std::string_view symbol) const { return kind != Kind::kText && text == symbol; }
  bool is_opening() const { return Is("(") || Is("[") || Is("{"); }
  bool is_closing() const { return Is(")") || Is("]") || Is("}"); }
  bool is_blank() const { return kind <= Kind::kComment; }
  std::size_t end() const { return offset + text.size(); }
};

/// Never fails: a character that belongs nowhere is a symbol. A copy goes on by itself, which is
/// how to look ahead.
class Scanner {
 public:
  Scanner(std::string_view source, Language language, std::size_t offset = 0)
      : source_(source), language_(language), at_(offset) {}

  Lexeme Next();
  /// Skips spaces, the ends of lines and comments that are closed.
  Lexeme NextSolid();

  void MoveTo(std::size_t offset) { at_ = offset; }

 private:
  Lexeme Measure(std::string_view rest) const;
  Lexeme MeasureComment(std::string_view rest) const;
  Lexeme MeasureText(std::string_view rest) const;

  std::string_view source_;
  Language language_;
  std::size_t at_;
  /// After a value a slash divides. Elsewhere it begins a regular expression.
  bool follows_value_ = false;
};

/// Judges by the first line of a statement.
Language LanguageOf(std::string_view statement);

/// The first of the characters that word processors put in place of ', ", - and ..., or nothing.
struct Typography {
  std::size_t offset;
  std::string_view advice;
};
std::optional<Typography> FindTypography(std::string_view text);

}  // namespace gemel::shell
