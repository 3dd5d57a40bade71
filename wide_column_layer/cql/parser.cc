#include "wide_column_layer/cql/parser.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "wide_column_layer/types/strings.h"

namespace gemel::wide_column {

using namespace syntax;

namespace {

constexpr auto kComparisons = std::to_array<std::pair<std::string_view, Operator>>({
    {"=", Operator::kEqual},
    {"!=", Operator::kNotEqual},
    {"<", Operator::kLess},
    {"<=", Operator::kLessOrEqual},
    {">", Operator::kGreater},
    {">=", Operator::kGreaterOrEqual},
    {"like", Operator::kLike},
});

constexpr std::string_view kNoUsingConsistency =
    "USING CONSISTENCY is gone from CQL: set the level in the driver, or with cqlsh's CONSISTENCY "
    "command";

// Setting a whole column leaves no room for any other change to it.
void CheckAssignmentsAgree(const std::vector<Assignment>& assignments) {
  std::map<std::string_view, bool> is_set_whole;
  for (const auto& [form, target, value] : assignments) {
    const bool sets_whole = form == Assignment::Form::kSet && !target.element && !target.field;
    const auto [earlier, is_first] = is_set_whole.emplace(target.column, sets_whole);
    if (!is_first && (sets_whole || earlier->second)) {
      throw Error(ErrorCode::kSyntax, "Multiple incompatible setting of column {}", target.column);
    }
  }
}

}  // namespace

Statement Parse(std::string_view text) { return Parser(text).ParseStatement(); }

Statement Parser::ParseStatement() {
  Statement statement;
  if (in_.Sees("select")) {
    statement.body = ParseSelect();
  } else if (in_.Sees("insert") || in_.Sees("update") || in_.Sees("delete")) {
    statement.body = ParseModification();
  } else if (in_.Accept("begin")) {
    statement.body = ParseBatch();
  } else if (in_.Accept("use")) {
    statement.body = Use{in_.ExpectName()};
  } else if (in_.Accept("truncate", "table") || in_.Accept("truncate", "columnfamily") ||
             in_.Accept("truncate")) {
    statement.body = Truncate{ParseQualifiedName()};
  } else if (in_.Accept("create")) {
    statement.body = ParseCreate();
  } else if (in_.Accept("alter")) {
    statement.body = ParseAlter();
  } else if (in_.Accept("drop")) {
    statement.body = ParseObject(false);
  } else if (in_.Accept("describe") || in_.Accept("desc")) {
    statement.body = ParseDescribe();
  } else if (in_.Sees("grant") || in_.Sees("revoke") || in_.Sees("list")) {
    throw Unsupported("roles and permissions");
  } else {
    throw in_.Unexpected("a statement");
  }

  while (in_.Accept(";")) {
  }
  if (in_.Peek().kind != Lexeme::Kind::kEnd) throw in_.Unexpected("the end of the statement");
  statement.marker_count = marker_count_;
  return statement;
}

QualifiedName Parser::ParseQualifiedName() {
  std::string first = in_.ExpectName();
  if (!in_.Accept(".")) return {.name = std::move(first)};
  return {std::move(first), in_.ExpectName()};
}

std::vector<std::string> Parser::ParseNamesInParentheses() {
  in_.Expect("(");
  auto names = Separated(",", [&] { return in_.ExpectName(); });
  in_.Expect(")");
  return names;
}

Select Parser::ParseSelect() {
  Select select;
  in_.Expect("select");
  ParseSelectors(select);
  in_.Expect("from");
  select.table = ParseQualifiedName();
  if (in_.Accept("using", "consistency")) throw in_.ErrorHere(kNoUsingConsistency);
  if (in_.Sees("where")) select.where = ParseWhere();
  if (in_.Accept("group", "by")) {
    select.group_by = Separated(",", [&] { return ParseExpression(Within::kSelector); });
  }
  if (in_.Accept("order", "by")) {
    select.order_by = Separated(",", [&] { return ParseOrdering(); });
    if (in_.Accept("ann", "of")) {
      select.nearest_to = ParseExpression();
      select.order_by.back().descending = !in_.Accept("asc") && in_.Accept("desc");
    }
  }
  if (in_.Accept("per", "partition", "limit")) select.per_partition_limit = ParseIntegerOrMarker();
  if (in_.Accept("limit")) select.limit = ParseIntegerOrMarker();
  select.allow_filtering = in_.Accept("allow", "filtering");
  return select;
}

void Parser::ParseSelectors(Select& select) {
  // JSON and DISTINCT are also good names for a column.
  const auto accept_modifier = [&](std::string_view word) {
    return !in_.Sees("from", 1) && !in_.Sees(",", 1) && !in_.Sees("as", 1) && in_.Accept(word);
  };
  select.json = accept_modifier("json");
  select.distinct = accept_modifier("distinct");
  if (in_.Accept("*")) return;
  select.selectors = Separated(",", [&] {
    Selector selector{ParseExpression(Within::kSelector)};
    if (in_.Accept("as")) selector.alias = in_.ExpectName();
    return selector;
  });
}

Ordering Parser::ParseOrdering() {
  Ordering ordering{in_.ExpectName()};
  ordering.descending = !in_.Accept("asc") && in_.Accept("desc");
  return ordering;
}

std::vector<Relation> Parser::ParseWhere() {
  in_.Expect("where");
  return Separated("and", [&] { return ParseRelation(); });
}

Relation Parser::ParseRelation() {
  const Nesting nesting(*this);
  Relation relation;
  if (in_.Accept("token")) {
    relation.form = Relation::Form::kToken;
    relation.columns = ParseNamesInParentheses();
  } else if (in_.Sees("(") && in_.SeesName(1) && (in_.Sees(",", 2) || in_.Sees(")", 2))) {
    relation.form = Relation::Form::kTuple;
    relation.columns = ParseNamesInParentheses();
  } else if (in_.Accept("(")) {
    relation = ParseRelation();
    in_.Expect(")");
    return relation;
  } else {
    relation.target = ParseTarget();
    if (relation.target.field) throw in_.ErrorHere("WHERE cannot restrict a field of a column");
  }
  ParseComparison(relation);

  const bool compares = relation.op <= Operator::kGreaterOrEqual;
  const bool is_tuple = relation.form == Relation::Form::kTuple;
  const bool is_plain = relation.form == Relation::Form::kColumn && !relation.target.element;
  if (!is_plain && !compares && !(is_tuple && relation.op == Operator::kIn)) {
    throw in_.ErrorHere("this operator needs a single column on its left");
  }
  return relation;
}

void Parser::ParseComparison(Relation& relation) {
  if (in_.Accept("is", "not", "null")) {
    relation.op = Operator::kIsNotNull;
  } else if (in_.Accept("in", "(")) {
    relation.op = Operator::kIn;
    relation.value = {.form = Expression::Form::kList,
                      .operands = ParseExpressionsUntil(")", Within::kValue)};
  } else if (in_.Accept("in")) {
    relation.op = Operator::kIn;
    relation.value = ParseMarker();
  } else if (in_.Accept("contains")) {
    relation.op = in_.Accept("key") ? Operator::kContainsKey : Operator::kContains;
    relation.value = ParseExpression();
  } else {
    const auto* comparison =
        std::ranges::find_if(kComparisons, [&](const auto& row) { return in_.Accept(row.first); });
    if (comparison == kComparisons.end()) throw in_.Unexpected("a comparison");
    relation.op = comparison->second;
    relation.value = ParseExpression();
  }
}

Target Parser::ParseTarget() {
  Target target{in_.ExpectName()};
  if (in_.Accept("[")) {
    target.element = ParseExpression();
    in_.Expect("]");
  } else if (in_.Accept(".")) {
    target.field = in_.ExpectName();
  }
  return target;
}

Modification Parser::ParseModification() {
  Modification modification;
  if (in_.Accept("insert")) {
    ParseInsert(modification);
  } else if (in_.Accept("update")) {
    ParseUpdate(modification);
  } else if (in_.Accept("delete")) {
    ParseDelete(modification);
  } else {
    throw in_.Unexpected("INSERT, UPDATE or DELETE");
  }
  return modification;
}

void Parser::ParseInsert(Modification& insert) {
  in_.Expect("into");
  insert.table = ParseQualifiedName();
  std::vector<std::string> columns;
  std::vector<Expression> values;
  if (in_.Accept("json")) {
    insert.json = SeesMarker() ? ParseMarker()
                               : Expression{Expression::Form::kLiteral,
                                            in_.ExpectLiteral(LiteralKind::kString, "a string")};
    insert.json_default_unset = !in_.Accept("default", "null") && in_.Accept("default", "unset");
  } else {
    columns = ParseNamesInParentheses();
    in_.Expect("values", "(");
    values = Separated(",", [&] { return ParseExpression(); });
    in_.Expect(")");
  }
  if (in_.Accept("if", "not", "exists")) insert.must_exist = false;
  insert.with = ParseUsing(true);

  if (columns.size() != values.size()) throw Invalid("Unmatched column names/values");
  for (std::size_t i = 0; i < columns.size(); ++i) {
    insert.assignments.push_back(
        {.target = {std::move(columns[i])}, .value = std::move(values[i])});
  }
}

void Parser::ParseUpdate(Modification& update) {
  update.verb = Modification::Verb::kUpdate;
  update.table = ParseQualifiedName();
  update.with = ParseUsing(true);
  in_.Expect("set");
  update.assignments = Separated(",", [&] { return ParseAssignment(); });
  CheckAssignmentsAgree(update.assignments);
  update.where = ParseWhere();
  ParseConditions(update);
}

void Parser::ParseDelete(Modification& deletion) {
  deletion.verb = Modification::Verb::kDelete;
  if (!in_.Sees("from")) {
    deletion.assignments =
        Separated(",", [&] { return Assignment{Assignment::Form::kDelete, ParseTarget()}; });
  }
  in_.Expect("from");
  deletion.table = ParseQualifiedName();
  deletion.with = ParseUsing(false);
  deletion.where = ParseWhere();
  ParseConditions(deletion);
}

Assignment Parser::ParseAssignment() {
  using enum Assignment::Form;
  Assignment assignment{.target = ParseTarget()};
  const bool is_whole = !assignment.target.element && !assignment.target.field;
  const auto expect_same_column = [&] {
    if (in_.ExpectName() == assignment.target.column) return;
    throw in_.ErrorHere("only expressions of the form X = X + <value> are supported");
  };

  if (is_whole && in_.Accept("+=")) {
    assignment.form = kAdd;
  } else if (is_whole && in_.Accept("-=")) {
    assignment.form = kSubtract;
  } else {
    in_.Expect("=");
    if (is_whole && in_.SeesName() && !SeesCall()) {
      expect_same_column();
      // In c = c -1, the minus sign is part of the number.
      const bool adds_negative =
          in_.Peek().literal == LiteralKind::kInteger && in_.Peek().text.starts_with('-');
      assignment.form = in_.Accept("-") ? kSubtract : kAdd;
      if (assignment.form == kAdd && !adds_negative) in_.Expect("+");
    }
  }
  assignment.value = ParseExpression();
  if (is_whole && assignment.form == kSet && in_.Accept("+")) {
    expect_same_column();
    assignment.form = kPrepend;
  }
  return assignment;
}

void Parser::ParseConditions(Modification& modification) {
  if (in_.Accept("if", "exists")) {
    modification.must_exist = true;
  } else if (in_.Accept("if")) {
    modification.conditions = Separated("and", [&] {
      Relation condition{.target = ParseTarget()};
      if (in_.Sees("like") || in_.Sees("is")) throw in_.Unexpected("a comparison");
      ParseComparison(condition);
      return condition;
    });
  }
}

Using Parser::ParseUsing(bool allows_ttl) {
  Using with;
  if (!in_.Accept("using")) return with;
  do {
    if (in_.Sees("consistency")) throw in_.ErrorHere(kNoUsingConsistency);
    if (allows_ttl && in_.Accept("ttl")) {
      with.ttl = ParseIntegerOrMarker();
    } else {
      in_.Expect("timestamp");
      with.timestamp = ParseIntegerOrMarker();
    }
  } while (allows_ttl && in_.Accept("and"));
  return with;
}

Batch Parser::ParseBatch() {
  Batch batch;
  if (in_.Accept("unlogged")) {
    batch.kind = BatchKind::kUnlogged;
  } else if (in_.Accept("counter")) {
    batch.kind = BatchKind::kCounter;
  }
  in_.Expect("batch");
  batch.with = ParseUsing(true);
  while (!in_.Accept("apply", "batch")) {
    batch.statements.push_back(ParseModification());
    in_.Accept(";");
  }
  return batch;
}

}  // namespace gemel::wide_column
