// Cuts CQL into lexemes, and hands them to the parser one at a time.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "wide_column_layer/cql/syntax.h"
#include "wide_column_layer/error.h"

namespace gemel::wide_column {

struct Lexeme {
  enum class Kind { kWord, kQuotedName, kLiteral, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  /// A word is in lower case. Quotes are gone.
  std::string text;
  syntax::LiteralKind literal = syntax::LiteralKind::kString;
  std::size_t offset = 0;
};

class Lexer {
 public:
  /// Throws a syntax error if any of `source` is not a lexeme.
  explicit Lexer(std::string_view source);

  /// Past the end there is always a kEnd.
  const Lexeme& Peek(std::size_t ahead = 0) const;
  Lexeme Take();

  /// Whether a given keyword or symbol stands there.
  bool Sees(std::string_view text, std::size_t ahead = 0) const;
  /// Whether a name does: in quotes, or a word that is not reserved.
  bool SeesName(std::size_t ahead = 0) const;

  /// Takes all of the keywords or symbols, if they are what comes next.
  template <class... Texts>
  bool Accept(Texts... texts) {
    std::size_t count = 0;
    if (!(Sees(texts, count++) && ...)) return false;
    next_ += count;
    return true;
  }

  template <class... Texts>
  void Expect(Texts... texts) {
    (ExpectOne(texts), ...);
  }

  std::string ExpectName();
  std::string ExpectLiteral(syntax::LiteralKind kind, std::string_view description);

  /// A syntax error that points at the next lexeme.
  CqlError Unexpected(std::string_view expected) const;
  CqlError ErrorHere(std::string_view message) const;

 private:
  void ExpectOne(std::string_view text);

  std::string_view source_;
  std::vector<Lexeme> lexemes_;
  std::size_t next_ = 0;
};

}  // namespace gemel::wide_column
