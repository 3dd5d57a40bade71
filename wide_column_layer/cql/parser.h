// A recursive-descent parser for CQL: one function for each rule of the grammar.
//
// parser.cc has the statements that read and write, parse_expression.cc the values and types in
// them, and parse_schema.cc the statements that define and describe.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "wide_column_layer/cql/lexer.h"
#include "wide_column_layer/cql/syntax.h"

namespace gemel::wide_column {

/// Throws a syntax error unless `text` is exactly one statement.
syntax::Statement Parse(std::string_view text);

/// How deeply expressions and types may nest. Every later recursion over them relies on this.
inline constexpr int kMaxNesting = 200;

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text) {}

  syntax::Statement ParseStatement();

 private:
  /// Only a selector may mention columns.
  enum class Within { kValue, kSelector };

  /// Counts one level of nesting while it lives.
  class Nesting {
   public:
    explicit Nesting(Parser& parser);
    ~Nesting() { --depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    int& depth_;
  };

  /// One item or more, with `separator` between them.
  template <class ParseItem>
  auto Separated(std::string_view separator, ParseItem parse_item) {
    std::vector<decltype(parse_item())> items;
    do {
      items.push_back(parse_item());
    } while (in_.Accept(separator));
    return items;
  }

  // parser.cc
  syntax::QualifiedName ParseQualifiedName();
  std::vector<std::string> ParseNamesInParentheses();
  syntax::Select ParseSelect();
  void ParseSelectors(syntax::Select& select);
  syntax::Ordering ParseOrdering();
  std::vector<syntax::Relation> ParseWhere();
  syntax::Relation ParseRelation();
  void ParseComparison(syntax::Relation& relation);
  syntax::Target ParseTarget();
  syntax::Modification ParseModification();
  void ParseInsert(syntax::Modification& insert);
  void ParseUpdate(syntax::Modification& update);
  void ParseDelete(syntax::Modification& deletion);
  syntax::Assignment ParseAssignment();
  void ParseConditions(syntax::Modification& modification);
  syntax::Using ParseUsing(bool allows_ttl);
  syntax::Batch ParseBatch();

  // parse_expression.cc
  syntax::Expression ParseExpression(Within within = Within::kValue);
  syntax::Expression ParseProduct(Within within);
  syntax::Expression ParseOperand(Within within);
  syntax::Expression ParsePrimary(Within within);
  syntax::Expression ParseSuffixes(syntax::Expression operand);
  syntax::Expression ParseCall(Within within);
  syntax::Expression ParseBraces(Within within);
  std::vector<syntax::Expression> ParseExpressionsUntil(std::string_view closer, Within within);
  syntax::Expression ParseMarker();
  syntax::Expression ParseIntegerOrMarker();
  bool SeesMarker() const { return in_.Sees("?") || in_.Sees(":"); }
  bool SeesCall() const;
  bool SeesTypeHint(Within within) const;
  syntax::TypeName ParseType();

  // parse_schema.cc
  syntax::SchemaChange ParseCreate();
  syntax::SchemaChange ParseAlter();
  syntax::Describe ParseDescribe();
  std::optional<syntax::ObjectKind> AcceptObjectKind();
  syntax::SchemaChange ParseObject(bool is_new);
  syntax::CreateTable ParseCreateTable();
  syntax::SchemaChange ParseCreateIndex();
  syntax::CreateView ParseCreateView();
  syntax::ColumnDefinition ParseColumnDefinition();
  syntax::PrimaryKey ParsePrimaryKey();
  syntax::TableProperties ParseTableProperties();
  ByName<Property> ParseProperties();
  void ParseProperty(ByName<Property>& properties);
  std::string ParseConstant();

  Lexer in_;
  std::size_t marker_count_ = 0;
  int depth_ = 0;
};

}  // namespace gemel::wide_column
