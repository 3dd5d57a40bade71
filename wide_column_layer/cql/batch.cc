#include "wide_column_layer/cql/batch.h"

#include <algorithm>

#include "wide_column_layer/cql/conditions.h"
#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

template <class Predicate>
bool Any(std::span<const BoundWrite> writes, Predicate holds) {
  return std::ranges::any_of(writes, holds, &BoundWrite::statement);
}

void CheckBatch(std::span<const BoundWrite> writes, BatchKind kind, bool has_timestamp) {
  const bool has_conditions = Any(writes, &Modification::is_conditional);
  const bool has_counters = Any(writes, [](auto* write) { return write->table().has_counters; });
  const bool has_others = Any(writes, [](auto* write) { return !write->table().has_counters; });
  if (has_timestamp && (has_conditions || kind == BatchKind::kCounter)) {
    throw Invalid("Cannot provide custom timestamp for a conditional or counter BATCH");
  }
  if (has_timestamp && (has_counters || Any(writes, &Modification::has_own_timestamp))) {
    throw Invalid(
        "Timestamp must be set either on BATCH or individual statements, and not for counters");
  }
  if (has_others && (has_counters || kind == BatchKind::kCounter)) {
    throw Invalid("Counter and non-counter mutations cannot exist in the same batch");
  }
  if (has_counters && kind == BatchKind::kLogged) {
    throw Invalid("Cannot include a counter statement in a logged batch");
  }
  if (has_conditions &&
      Any(writes, [&](auto* write) { return &write->table() != &writes[0].statement->table(); })) {
    throw Invalid("Batch with conditions cannot span multiple tables");
  }
}

}  // namespace

std::optional<Timestamp> EvaluateTimestamp(const std::optional<Term>& timestamp, Scope& scope) {
  if (!timestamp || timestamp->IsUnset(scope)) return std::nullopt;
  const Value value = timestamp->Evaluate(scope);
  if (!value || value->empty()) throw Invalid("Invalid null value of timestamp");
  return ToInteger(*value);
}

void ExecuteWrites(Node& node, std::span<const BoundWrite> writes, const BatchOptions& options,
                   const Request& request, Result& result) {
  if (options.kind) CheckBatch(writes, *options.kind, options.timestamp.has_value());
  if (request.consistency == Consistency::kSerial ||
      request.consistency == Consistency::kLocalSerial) {
    throw Invalid("SERIAL is not a level for writes: set it as the serial consistency");
  }
  // The order of conditional writes is the server's to decide, whatever time the client gives.
  std::optional<Conditions> conditions;
  std::optional<Timestamp> timestamp = options.timestamp ? options.timestamp : request.timestamp;
  if (Any(writes, &Modification::is_conditional)) {
    conditions.emplace(node, writes[0].statement->table(), options.kind.has_value());
    timestamp.reset();
  }
  if (!timestamp) timestamp = node.NextTimestamp();

  const auto for_each_write = [&](auto visit) {
    for (const auto& [statement, values] : writes) {
      Scope scope{node, values};
      const std::vector<BoundValue> with_json = statement->ValuesWithJson(scope);
      if (!with_json.empty()) scope.values = with_json;
      visit(*statement, scope);
    }
  };
  if (conditions) {
    for_each_write([&](const Modification& write, Scope& scope) { conditions->Add(write, scope); });
    if (!conditions->Check(result)) return;
  }
  Mutation mutation;
  for_each_write([&](const Modification& write, Scope& scope) {
    // Under conditions, deleting a partition or a range spares what the same batch writes there.
    const bool comes_first = conditions && write.deletes_range();
    write.AddTo(mutation, *timestamp - (comes_first ? 1 : 0), scope);
  });
  std::vector<const Table*> tables_with_views;
  for (const auto& [write, values] : writes) {
    if (write->views().empty() || std::ranges::count(tables_with_views, &write->table()) > 0)
      continue;
    UpdateViews(node, *tables_with_views.emplace_back(&write->table()), write->views(), mutation);
  }
  node.Write(mutation, request.consistency);
}

BatchStatement::BatchStatement(const syntax::Batch& batch, Binder& binder) : kind_(batch.kind) {
  if (batch.with.ttl) throw Invalid("Global TTL on the BATCH statement is not supported");
  std::vector<BoundWrite> writes;
  writes.reserve(batch.statements.size());
  for (const syntax::Modification& statement : batch.statements) {
    writes.push_back(
        {statements_.emplace_back(std::make_unique<Modification>(statement, binder)).get()});
  }
  CheckBatch(writes, kind_, batch.with.timestamp.has_value());
  if (statements_.empty()) return;
  if (batch.with.timestamp) {
    timestamp_ = binder.Bind(*batch.with.timestamp, {"[timestamp]", Native(TypeKind::kBigint)});
  }
}

std::unique_ptr<Job> BatchStatement::Execute(Node& node, const Request& request,
                                             Result& result) const {
  std::vector<BoundWrite> writes;
  writes.reserve(statements_.size());
  for (const auto& statement : statements_) writes.push_back({statement.get(), request.values});
  Scope scope{node, request.values};
  ExecuteWrites(node, writes, {kind_, EvaluateTimestamp(timestamp_, scope)}, request, result);
  return nullptr;
}

}  // namespace gemel::wide_column
