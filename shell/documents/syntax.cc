#include "shell/documents/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "document_layer/bson/builder.h"
#include "shell/mistake.h"
#include "shell/script/escapes.h"
#include "shell/script/lexemes.h"
#include "shell/script/vocabulary.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

namespace bson = document::bson;
using enum Expression::Kind;
using Kind = Lexeme::Kind;

// More than a server accepts, so that it is the server that says so.
constexpr int kMostDepth = 250;
constexpr const char* kUseMongosh =
    "for whole programs, run `gemel serve` and connect with mongosh";

constexpr std::string_view kDeclarations[] = {"var", "let", "const"};
constexpr std::string_view kControlFlow[] = {"for", "while", "do",     "if",     "switch",
                                             "try", "throw", "return", "typeof", "await"};

Expression Constant(std::size_t offset, bson::Value value) {
  return {.kind = kConstant, .offset = offset, .constant = bson::OwnedValue(value)};
}

/// Makes `inner` the first part of a new expression.
Expression Around(Expression inner, Expression::Kind kind, std::size_t offset,
                  std::string_view name = {}) {
  Expression outer{kind, offset, std::string(name)};
  outer.parts.push_back(std::move(inner));
  return outer;
}

class Parser {
 public:
  explicit Parser(std::string_view source)
      : source_(source), scanner_(source, Language::kDocuments), next_(scanner_.NextSolid()) {}

  Expression ParseStatement() {
    if (next_.Is(".")) {
      throw SyntaxError(next_.offset, "a statement cannot begin with a dot",
                        "to go on in the next line, end the line before it with the dot");
    }
    const bool declares = next_.kind == Kind::kWord && IsOneOf(next_.text, kDeclarations);
    if (declares) {
      Take();
    } else {
      RefuseUnknownVerb();
    }
    Expression statement = ParseSum(0);
    if (declares || next_.Is("=")) {
      if (statement.kind != kName) {
        throw NotSupported(statement.offset, "assigning to anything but a name");
      }
      Expect("=");
      statement = Around(ParseSum(0), kAssignment, statement.offset, statement.name);
    }
    Accept(";");
    if (next_.kind != Kind::kEnd) throw Unexpected("the end of the statement");
    return statement;
  }

 private:
  // Whatever is not known as CQL or HBase comes here, and so do their typing mistakes.
  void RefuseUnknownVerb() const {
    if (next_.kind != Kind::kWord || next_.Is("new") || next_.Is("function") ||
        IsOneOf(next_.text, kControlFlow)) {
      return;
    }
    Scanner ahead = scanner_;
    const Lexeme second = ahead.NextSolid();
    const bool selects_all =
        second.Is("*") && wide_column::ToLower(ahead.NextSolid().text) == "from";
    if (selects_all || second.kind == Kind::kWord || second.kind == Kind::kText) {
      throw SyntaxError(next_.offset, "no statement begins with this word",
                        "`help` lists the kinds of statements");
    }
  }

  Lexeme Take() {
    if (!next_.is_closed) throw SyntaxError(next_.offset, "this is never closed");
    taken_until_ = next_.end();
    return std::exchange(next_, scanner_.NextSolid());
  }

  bool Accept(std::string_view symbol) {
    const bool is_there = next_.Is(symbol);
    if (is_there) Take();
    return is_there;
  }

  void Expect(std::string_view symbol) {
    if (!Accept(symbol)) throw Unexpected(symbol);
  }

  Mistake Unexpected(std::string_view expected, std::string hint = {}) const {
    const bool is_over = next_.kind == Kind::kEnd;
    return SyntaxError(
        is_over ? taken_until_ : next_.offset,
        fmt::format("expected {}{}", expected, is_over ? ", but the statement ends" : " here"),
        std::move(hint));
  }

  int Deeper(int depth) const {
    if (depth == kMostDepth) throw SyntaxError(next_.offset, "this is nested too deeply");
    return depth + 1;
  }

  Expression ParseOperations(int depth, std::string_view operators,
                             Expression (Parser::*parse_operand)(int)) {
    Expression result = (this->*parse_operand)(depth);
    while (next_.kind == Kind::kSymbol && operators.find(next_.text) != std::string_view::npos) {
      depth = Deeper(depth);
      const Lexeme sign = Take();
      result = Around(std::move(result), kArithmetic, sign.offset, sign.text);
      result.parts.push_back((this->*parse_operand)(depth));
    }
    return result;
  }

  Expression ParseSum(int depth) {
    return ParseOperations(Deeper(depth), "+-", &Parser::ParseProduct);
  }
  Expression ParseProduct(int depth) { return ParseOperations(depth, "*/%", &Parser::ParseSigned); }

  Expression ParseSigned(int depth) {
    if (!next_.Is("-") && !next_.Is("+")) return ParseChain(depth);
    const Lexeme sign = Take();
    return Around(ParseSigned(Deeper(depth)), kArithmetic, sign.offset, sign.text);
  }

  Expression ParseChain(int depth) {
    bool is_new = Accept("new");
    Expression chain = ParsePrimary(depth);
    for (;; depth = Deeper(depth)) {
      const std::size_t offset = next_.offset;
      if (Accept(".")) {
        if (next_.kind != Kind::kWord) throw Unexpected("a name");
        const Lexeme name = Take();
        chain = Around(std::move(chain), kMember, name.offset, name.text);
      } else if (Accept("[")) {
        chain = Around(std::move(chain), kIndex, offset);
        chain.parts.push_back(ParseSum(depth));
        Expect("]");
      } else if (const bool has_arguments = Accept("("); has_arguments || is_new) {
        const std::size_t callee = chain.offset;
        chain = Around(std::move(chain), kCall, callee, std::exchange(is_new, false) ? "new" : "");
        if (has_arguments) ParseList(")", [&] { chain.parts.push_back(ParseSum(depth)); });
      } else {
        return chain;
      }
    }
  }

  /// The last item may have a comma too.
  template <class ParseItem>
  void ParseList(std::string_view closing, ParseItem parse_item) {
    while (!Accept(closing)) {
      parse_item();
      if (!Accept(",") && !next_.Is(closing)) {
        throw Unexpected(fmt::format("a comma or {}", closing));
      }
    }
  }

  Expression ParsePrimary(int depth) {
    const std::size_t offset = next_.offset;
    if (SeesFunction()) return ParseFunction();
    if (next_.kind == Kind::kText) {
      return next_.text.starts_with('/')
                 ? ParseRegex()
                 : Constant(offset, Unescaped(Take(), Language::kDocuments));
    }
    if (SeesNumber()) return Constant(offset, NumberValue(TakeNumber()));
    if (next_.kind == Kind::kWord) {
      if (IsOneOf(next_.text, kControlFlow)) {
        throw NotSupported(offset, fmt::format("JavaScript's '{}'", next_.text), kUseMongosh);
      }
      return {kName, offset, std::string(Take().text)};
    }
    Expression made{next_.Is("{") ? kObject : kArray, offset};
    if (Accept("{")) {
      ParseList("}", [&] { made.parts.push_back(ParseField(depth)); });
    } else if (Accept("[")) {
      ParseList("]", [&] { made.parts.push_back(ParseSum(depth)); });
    } else if (Accept("(")) {
      made = ParseSum(depth);
      Expect(")");
    } else {
      throw Unexpected("a value");
    }
    return made;
  }

  Expression ParseField(int depth) {
    if (next_.kind != Kind::kWord && (next_.kind != Kind::kText || next_.text.starts_with('/'))) {
      throw Unexpected("the name of a field");
    }
    const Lexeme key = Take();
    const std::string name =
        key.kind == Kind::kText ? Unescaped(key, Language::kDocuments) : std::string(key.text);
    if (name.find('\0') != std::string::npos) {
      throw SyntaxError(key.offset, "a name cannot hold a zero byte");
    }
    if (!Accept(":")) {
      const bool needs_quotes = next_.Is(".") || next_.Is("-");
      throw Unexpected(
          "a colon",
          needs_quotes ? "a name with a dot or a hyphen needs quotes, as in \"address.city\"" : "");
    }
    return Around(ParseSum(depth), kField, key.offset, name);
  }

  bool SeesNumber() const {
    const std::string_view rest = source_.substr(next_.offset + (next_.Is(".") ? 1 : 0));
    return !rest.empty() && wide_column::IsDigit(rest.front());
  }

  // The scanner cuts 1.5e-3 into several lexemes, so this reads the source itself.
  double TakeNumber() {
    const std::size_t offset = next_.offset;
    std::string digits;
    const bool is_hexadecimal = wide_column::ToLower(source_.substr(offset, 2)) == "0x";
    const auto belongs = [&] {
      const bool is_exponent_sign = (next_.Is("-") || next_.Is("+")) && !is_hexadecimal &&
                                    wide_column::ToLower(digits.back()) == 'e';
      return next_.offset == taken_until_ &&
             (next_.kind == Kind::kWord || next_.Is(".") || is_exponent_sign);
    };
    for (digits = Take().text; belongs();) digits += Take().text;
    std::erase(digits, '_');
    if (digits.size() > 1 && digits[0] == '0' && wide_column::IsDigit(digits[1])) {
      throw SyntaxError(offset, "JavaScript may read a number that begins with 0 as octal",
                        "leave the zero out, or put the digits in quotes");
    }

    double number = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] =
        is_hexadecimal ? std::from_chars(digits.data() + 2, end, number, std::chars_format::hex)
                       : std::from_chars(digits.data(), end, number);
    if (error != std::errc() || stop != end) throw SyntaxError(offset, "this is not a number");
    return number;
  }

  Expression ParseRegex() {
    const Lexeme literal = Take();
    std::string flags(next_.kind == Kind::kWord && next_.offset == literal.end() ? Take().text
                                                                                 : "");
    std::erase(flags, 'g');  // It asks for every match, and a query asks only whether there is one.
    std::ranges::sort(flags);
    const std::string_view pattern = literal.text.substr(1, literal.text.size() - 2);
    if (flags.find_first_not_of("imsux") != std::string::npos) {
      throw SyntaxError(literal.end(), "the flags of a regular expression are i, m, s, u and x");
    }
    if (pattern.find('\0') != std::string_view::npos) {
      throw SyntaxError(literal.offset, "a regular expression cannot hold a zero byte");
    }
    bson::Arena arena;
    return Constant(literal.offset, arena.MakeRegex({pattern, flags}));
  }

  /// `function ...`, `x => ...` or `(x, y) => ...`
  bool SeesFunction() const {
    if (next_.Is("function")) return true;
    Scanner ahead = scanner_;
    if (next_.Is("(")) {
      Lexeme parameter = ahead.NextSolid();
      while (parameter.kind == Kind::kWord || parameter.Is(",")) parameter = ahead.NextSolid();
      if (!parameter.Is(")")) return false;
    } else if (next_.kind != Kind::kWord) {
      return false;
    }
    return ahead.NextSolid().Is("=>");
  }

  Expression ParseFunction() {
    const std::size_t start = next_.offset;
    int open = 0;
    while (open > 0 ||
           !(next_.is_closing() || next_.Is(",") || next_.Is(";") || next_.kind == Kind::kEnd)) {
      if (next_.kind == Kind::kEnd) throw Unexpected("the end of the function");
      open += next_.is_opening() ? 1 : next_.is_closing() ? -1 : 0;
      Take();
    }
    return Constant(start, {bson::Type::kCode, source_.substr(start, taken_until_ - start)});
  }

  std::string_view source_;
  Scanner scanner_;
  Lexeme next_;
  std::size_t taken_until_ = 0;
};

}  // namespace

Expression ParseJavascript(std::string_view statement) {
  return Parser(statement).ParseStatement();
}

bson::Value NumberValue(double number) {
  const bool is_int = number >= INT32_MIN && number <= INT32_MAX && number == std::trunc(number) &&
                      !(number == 0 && std::signbit(number));
  return is_int ? bson::Value(static_cast<std::int32_t>(number)) : bson::Value(number);
}

}  // namespace gemel::shell
