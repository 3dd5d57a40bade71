#include "wide_column_layer/cql/selection.h"

#include <algorithm>

#include "wide_column_layer/types/json.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

constexpr std::string_view kPage = "One page of the result";

bool ReadsRow(const Term& term) {
  return term.kind == Term::Kind::kColumn || term.kind == Term::Kind::kCellTimes;
}

bool HasAggregate(const Term& term) {
  return term.kind == Term::Kind::kAggregate || std::ranges::any_of(term.arguments, HasAggregate);
}

}  // namespace

void CollectColumns(const Term& term, const Table& table, std::vector<const Column*>& columns) {
  if (ReadsRow(term)) columns.push_back(&table.columns[term.index]);
  for (const Term& argument : term.arguments) CollectColumns(argument, table, columns);
}

Selection::Selection(const syntax::Select& select, const Table& table, Binder& binder) {
  std::vector<ColumnSpec> specs;
  const auto add = [&](Term term, std::string name) {
    CollectColumns(term, table, columns_);
    specs.push_back({table.keyspace, table.name, std::move(name), term.type});
    selectors_.push_back(std::move(term));
  };
  for (const auto& [expression, alias] : select.selectors) {
    Term term = binder.BindSelector(expression);
    add(std::move(term), alias ? *alias : binder.NameOf(expression));
  }
  if (select.selectors.empty()) {
    for (const Column& column : table.columns) {
      add({.kind = Term::Kind::kColumn, .type = column.type, .index = column.position},
          column.name);
    }
  }

  is_grouped_ = !select.group_by.empty() || std::ranges::any_of(selectors_, HasAggregate);
  if (is_grouped_) {
    for (Term& selector : selectors_) ExtractAggregates(selector);
  }
  if (select.json) {
    for (const ColumnSpec& spec : specs) json_keys_.push_back(JsonKeyOfName(spec.name) + ": ");
    specs = {{table.keyspace, table.name, "[json]", Native(TypeKind::kText)}};
  }
  metadata_ = std::make_shared<Metadata>(std::move(specs));
}

// Moves whatever looks at single rows into aggregates_, and leaves a reference to its result.
void Selection::ExtractAggregates(Term& term) {
  if (!ReadsRow(term) && term.kind != Term::Kind::kAggregate) {
    for (Term& argument : term.arguments) ExtractAggregates(argument);
    return;
  }
  Term aggregate = std::exchange(
      term, {.kind = Term::Kind::kAggregated, .type = term.type, .index = aggregates_.size()});
  if (ReadsRow(aggregate)) {
    aggregate = {.arguments = {std::move(aggregate)}, .make_accumulator = MakeFirst};
  } else if (aggregate.arguments.empty()) {
    aggregate.arguments.push_back({.constant = ""});  // count(*) counts something never null.
  } else if (HasAggregate(aggregate.arguments[0])) {
    throw Invalid("Aggregate functions cannot be used as arguments of aggregate functions");
  }
  aggregates_.push_back(std::move(aggregate));
}

void Selection::AppendRow(Scope& scope, std::string& rows) const {
  if (json_keys_.empty()) {
    for (const Term& selector : selectors_) {
      AppendBytes(rows, selector.Evaluate(scope));
      CheckComputedSize(rows.size(), kPage);
    }
    return;
  }
  std::string json = "{";
  for (std::size_t i = 0; i < selectors_.size(); ++i) {
    if (i > 0) json += ", ";
    json.append(json_keys_[i]).append(ToJson(*selectors_[i].type, selectors_[i].Evaluate(scope)));
    CheckComputedSize(rows.size() + json.size(), kPage);
  }
  AppendBytes(rows, json += '}');
}

Selection::Group Selection::StartGroup() const {
  Group group;
  group.reserve(aggregates_.size());
  for (const Term& aggregate : aggregates_) group.push_back(aggregate.make_accumulator());
  return group;
}

void Selection::AddToGroup(Group& group, Scope& scope) const {
  for (std::size_t i = 0; i < group.size(); ++i) {
    group[i]->Add(aggregates_[i].arguments[0].Evaluate(scope));
  }
}

void Selection::AppendGroup(const Group& group, Scope& scope, std::string& rows) const {
  std::vector<OwnedValue> totals;
  totals.reserve(group.size());
  for (const auto& accumulator : group) totals.push_back(accumulator->Total());
  scope.aggregated = totals;
  AppendRow(scope, rows);
  scope.aggregated = {};
}

}  // namespace gemel::wide_column
