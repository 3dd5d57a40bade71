#include <algorithm>
#include <utility>

#include "wide_column_layer/cql/parser.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::wide_column {

using namespace syntax;
using enum Expression::Form;

namespace {

CqlError TooDeep() {
  return Error(ErrorCode::kSyntax, "The statement is nested more than {} deep", kMaxNesting);
}

// A chain such as 1 + 1 + 1 is parsed by a loop, but its tree is as deep as the chain is long.
template <class... Operands>
Expression Over(Expression::Form form, std::string text, Operands... operands) {
  Expression expression{.form = form, .text = std::move(text)};
  expression.height = std::max({operands.height...}) + 1;
  if (expression.height > kMaxNesting) throw TooDeep();
  (expression.operands.push_back(std::move(operands)), ...);
  return expression;
}

Expression WithHeight(Expression expression) {
  for (const Expression& operand : expression.operands) {
    expression.height = std::max(expression.height, operand.height + 1);
  }
  return expression;
}

}  // namespace

Parser::Nesting::Nesting(Parser& parser) : depth_(parser.depth_) {
  if (++depth_ > kMaxNesting) throw TooDeep();
}

Expression Parser::ParseExpression(Within within) {
  Expression sum = ParseProduct(within);
  while (in_.Sees("+") || in_.Sees("-")) {
    // In l = [1] + l, the value ends before the column.
    const bool column_follows = in_.SeesName(1) && !in_.Sees("(", 2) && !in_.Sees(".", 2);
    if (within == Within::kValue && column_follows) break;
    const char* function = in_.Take().text == "+" ? "_add" : "_subtract";
    sum = Over(kCall, function, std::move(sum), ParseProduct(within));
  }
  return sum;
}

Expression Parser::ParseProduct(Within within) {
  Expression product = ParseOperand(within);
  while (true) {
    const char* function = in_.Accept("*")   ? "_multiply"
                           : in_.Accept("/") ? "_divide"
                           : in_.Accept("%") ? "_modulo"
                                             : nullptr;
    if (function == nullptr) return product;
    product = Over(kCall, function, std::move(product), ParseOperand(within));
  }
}

Expression Parser::ParseOperand(Within within) {
  const Nesting nesting(*this);
  if (in_.Accept("-")) return Over(kCall, "_negate", ParseOperand(within));
  if (SeesTypeHint(within)) {
    in_.Expect("(");
    syntax::TypeName type = ParseType();
    in_.Expect(")");
    Expression hinted = Over(kTypeHint, "", ParseOperand(within));
    hinted.type = std::move(type);
    return hinted;
  }
  Expression primary = WithHeight(ParsePrimary(within));
  const bool takes_suffixes = primary.form == kColumn || primary.form == kCall;
  return within == Within::kSelector && takes_suffixes ? ParseSuffixes(std::move(primary))
                                                       : std::move(primary);
}

// Tells (int) -1 from (a) - 1, and (list<int>) [] from a tuple.
bool Parser::SeesTypeHint(Within within) const {
  if (!in_.Sees("(") || !(in_.SeesName(1) || in_.Sees("set", 1))) return false;
  if (in_.Sees("<", 2)) return true;
  const std::size_t close = in_.Sees(".", 2) ? 4 : 2;
  if (!in_.Sees(")", close)) return false;
  if (within == Within::kValue) return true;
  const std::size_t after = close + 1;
  return in_.Peek(after).kind == Lexeme::Kind::kLiteral ||
         (in_.SeesName(after) && !in_.Sees("as", after)) ||
         std::ranges::any_of(std::array{"null", "?", ":", "(", "[", "{"},
                             [&](const char* start) { return in_.Sees(start, after); });
}

bool Parser::SeesCall() const {
  const std::size_t name_at = in_.SeesName() && in_.Sees(".", 1) ? 2 : 0;
  return (in_.SeesName(name_at) || in_.Sees("token", name_at)) && in_.Sees("(", name_at + 1);
}

Expression Parser::ParsePrimary(Within within) {
  if (in_.Peek().kind == Lexeme::Kind::kLiteral) {
    Lexeme lexeme = in_.Take();
    return {.form = kLiteral, .text = std::move(lexeme.text), .literal = lexeme.literal};
  }
  if (SeesMarker()) return ParseMarker();
  if (in_.Accept("null")) return {kNull};
  if (in_.Accept("[")) return {.form = kList, .operands = ParseExpressionsUntil("]", within)};
  if (in_.Accept("{")) return ParseBraces(within);
  if (in_.Accept("(")) {
    if (in_.Sees(")")) throw in_.Unexpected("a value");
    return {.form = kTuple, .operands = ParseExpressionsUntil(")", within)};
  }
  if (SeesCall()) return ParseCall(within);
  if (within == Within::kValue) throw in_.Unexpected("a value");
  return {kColumn, in_.ExpectName()};
}

Expression Parser::ParseSuffixes(Expression operand) {
  while (in_.Sees(".") || in_.Sees("[")) {
    if (in_.Accept(".")) {
      operand = Over(kField, in_.ExpectName(), std::move(operand));
      continue;
    }
    in_.Expect("[");
    Expression from = in_.Sees("..") ? Expression() : ParseExpression();
    if (in_.Accept("..")) {
      Expression to = in_.Sees("]") ? Expression() : ParseExpression();
      operand = Over(kElementRange, "", std::move(operand), std::move(from), std::move(to));
    } else {
      operand = Over(kElement, "", std::move(operand), std::move(from));
    }
    in_.Expect("]");
  }
  return operand;
}

Expression Parser::ParseCall(Within within) {
  if (in_.Accept("cast", "(")) {
    Expression cast = Over(kCast, "", ParseExpression(within));
    in_.Expect("as");
    if (!NativeKindNamed(in_.Peek().text)) throw in_.Unexpected("a native type");
    cast.type = ParseType();
    in_.Expect(")");
    return cast;
  }
  if (within == Within::kSelector && in_.Accept("count", "(", "*", ")"))
    return {kCall, "count_rows"};

  std::string name = in_.Take().text;
  if (in_.Accept(".")) name = name == "system" ? in_.Take().text : name + '.' + in_.Take().text;
  in_.Expect("(");
  return {.form = kCall, .text = std::move(name), .operands = ParseExpressionsUntil(")", within)};
}

Expression Parser::ParseBraces(Within within) {
  Expression braces{kSet};
  if (in_.Accept("}")) return braces;
  if (in_.SeesName() && in_.Sees(":", 1)) braces.form = kUserValue;
  do {
    if (braces.form == kUserValue) {
      braces.fields.push_back(in_.ExpectName());
    } else {
      braces.operands.push_back(ParseExpression(within));
      if (braces.operands.size() == 1 && in_.Sees(":")) braces.form = kMap;
    }
    if (braces.form != kSet) {
      in_.Expect(":");
      braces.operands.push_back(ParseExpression(within));
    }
  } while (in_.Accept(","));
  in_.Expect("}");
  return braces;
}

std::vector<Expression> Parser::ParseExpressionsUntil(std::string_view closer, Within within) {
  if (in_.Accept(closer)) return {};
  auto expressions = Separated(",", [&] { return ParseExpression(within); });
  in_.Expect(closer);
  return expressions;
}

Expression Parser::ParseMarker() {
  if (!SeesMarker()) throw in_.Unexpected("'(' or a bind marker");
  const bool is_named = in_.Take().text == ":";
  return {.form = kMarker, .text = is_named ? in_.ExpectName() : "", .marker = marker_count_++};
}

Expression Parser::ParseIntegerOrMarker() {
  if (SeesMarker()) return ParseMarker();
  return {.form = kLiteral,
          .text = in_.ExpectLiteral(LiteralKind::kInteger, "an integer"),
          .literal = LiteralKind::kInteger};
}

syntax::TypeName Parser::ParseType() {
  using Form = syntax::TypeName::Form;
  const Nesting nesting(*this);
  const auto parse_arguments = [&](Form form, std::size_t count) {
    syntax::TypeName type{.form = form, .arguments = Separated(",", [&] { return ParseType(); })};
    if (count > 0 && type.arguments.size() != count)
      throw in_.Unexpected("another number of types");
    in_.Expect(">");
    return type;
  };

  if (in_.Accept("list", "<")) return parse_arguments(Form::kList, 1);
  if (in_.Accept("set", "<")) return parse_arguments(Form::kSet, 1);
  if (in_.Accept("map", "<")) return parse_arguments(Form::kMap, 2);
  if (in_.Accept("tuple", "<")) return parse_arguments(Form::kTuple, 0);
  if (in_.Accept("frozen", "<")) {
    syntax::TypeName frozen = parse_arguments(Form::kFrozen, 1);
    if (frozen.arguments.front().form != Form::kNative) return frozen;
    throw in_.ErrorHere("frozen<> is only allowed on collections, tuples and user-defined types");
  }
  if (in_.Accept("vector", "<")) {
    syntax::TypeName vector{.form = Form::kVector, .arguments = {ParseType()}};
    in_.Expect(",");
    const auto dimension =
        ParseNumber<int>(in_.ExpectLiteral(LiteralKind::kInteger, "a dimension"));
    vector.dimension = std::max(dimension.value_or(0), 0);
    in_.Expect(">");
    return vector;
  }
  if (in_.Peek().kind == Lexeme::Kind::kLiteral && in_.Peek().literal == LiteralKind::kString) {
    throw Unsupported("custom types named by a Java class");
  }
  // Before a dot, the name of a type is that of a keyspace.
  const bool is_native = in_.Peek().kind == Lexeme::Kind::kWord &&
                         NativeKindNamed(in_.Peek().text) && !in_.Sees(".", 1);
  return {is_native ? Form::kNative : Form::kUser, ParseQualifiedName()};
}

}  // namespace gemel::wide_column
