// explain, in the shape of MongoDB's classic engine. A write is planned and its documents are
// found, but nothing is changed.
#include "document_layer/commands/commands.h"
#include "document_layer/error.h"
#include "document_layer/plan/trial.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Value;

struct NamedVerbosity {
  std::string_view name;
  Verbosity verbosity;
};

constexpr NamedVerbosity kVerbosities[] = {{"queryPlanner", Verbosity::kQueryPlanner},
                                           {"executionStats", Verbosity::kExecutionStats},
                                           {"allPlansExecution", Verbosity::kAllPlansExecution}};

Verbosity ParseVerbosity(Value written) {
  if (written.missing()) return Verbosity::kAllPlansExecution;
  const NamedVerbosity* named = FindRow(kVerbosities, written.string());
  if (named == nullptr) Fail(Code::kBadValue, "there is no verbosity '{}'", written.string());
  return named->verbosity;
}

void AddPlan(bson::Builder& out, std::string_view name, const Stage& plan, bool with_counts) {
  bson::Builder stages = out.OpenDocument(name);
  plan.Explain(stages, with_counts);
}

// Gemel's own addition. All collections and indexes share one tree, so it has one depth.
void AddStorage(bson::Builder& statistics, const storage::Engine& engine) {
  for (const auto& [name, value] : engine.Statistics()) {
    if (name == "tree_depth") statistics.Add("treeDepth", Value::Integer(value));
    if (name == "table_files") statistics.Add("tableFiles", Value::Integer(value));
  }
}

}  // namespace

Task ExplainPlan(Request& request, std::unique_ptr<Cursor> cursor, Verbosity verbosity) {
  const bool with_counts = verbosity != Verbosity::kQueryPlanner;
  Stage& plan = *cursor->plan;
  TrialReport* trial = TrialReport::Of(plan);
  if (trial != nullptr) trial->KeepRunners();
  // Without counts, the plan still runs up to its first row: that is when a trial picks the winner.
  // A tailable one has no rival, and no end.
  if (!cursor->tail) {
    for (Row row; co_await NextRow(plan, row) && with_counts;) {
    }
  }
  request.reply.Add("explainVersion", "1");
  {
    bson::Builder planner = request.reply.OpenDocument("queryPlanner");
    planner.Add("namespace", cursor->FullName());
    AddPlan(planner, "winningPlan", plan, /*with_counts=*/false);
    bson::Builder rejected = planner.OpenArray("rejectedPlans");
    if (trial != nullptr) trial->ListRejected(plan, rejected);
  }
  if (!with_counts) co_return;
  const auto elapsed =
      std::chrono::floor<std::chrono::milliseconds>(request.state.clock.Now() - request.now);
  bson::Builder statistics = request.reply.OpenDocument("executionStats");
  statistics.Add("executionSuccess", true)
      .Add("nReturned", Value::Integer(plan.returned()))
      .Add("executionTimeMillis", Value::Integer(elapsed.count()))
      .Add("totalKeysExamined", Value::Integer(cursor->context.keys_examined))
      .Add("totalDocsExamined", Value::Integer(cursor->context.documents_examined));
  AddStorage(statistics, request.state.engine);
  AddPlan(statistics, "executionStages", plan, /*with_counts=*/true);
  if (verbosity != Verbosity::kAllPlansExecution) co_return;
  bson::Builder runners = statistics.OpenArray("allPlansExecution");
  if (trial != nullptr) trial->ListRunners(runners);
}

Task Explain(Request& request) {
  const bson::Document body =
      request.arguments.Require("explain", bson::Type::kDocument).document();
  const Value written_verbosity = request.arguments.Take("verbosity", bson::Type::kString);
  request.arguments.Finish();
  const Verbosity verbosity = ParseVerbosity(written_verbosity);
  const Command& command = FindCommand(body.First().name);
  if (command.plan == nullptr) Fail(Code::kIllegalOperation, "cannot explain {}", command.name);

  Request explained = request;
  explained.command = body.First();
  explained.arguments = Arguments(body, command.name);
  explained.arguments.Take("$db");
  TakeGenericArguments(explained);
  co_await ExplainPlan(request, command.plan(explained), verbosity);
  request.reply.Add("command", body);
}

}  // namespace gemel::document
