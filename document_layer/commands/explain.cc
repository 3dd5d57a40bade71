// explain, in the shape of MongoDB's classic engine. A write is planned and its documents are
// found, but nothing is changed.
#include "document_layer/commands/commands.h"
#include "document_layer/error.h"

namespace gemel::document {

using bson::Value;

Task ExplainPlan(Request& request, std::unique_ptr<Cursor> cursor, bool with_counts) {
  Stage& plan = *cursor->plan;
  // Without counts, the plan still runs up to its first row: that is when a trial picks the winner.
  for (Row row; co_await NextRow(plan, row) && with_counts;) {
  }
  request.reply.Add("explainVersion", "1");
  {
    bson::Builder planner = request.reply.OpenDocument("queryPlanner");
    planner.Add("namespace", cursor->FullName());
    bson::Builder winner = planner.OpenDocument("winningPlan");
    plan.Explain(winner, false);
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
  bson::Builder stages = statistics.OpenDocument("executionStages");
  plan.Explain(stages, true);
}

Task Explain(Request& request) {
  const bson::Document body =
      request.arguments.Require("explain", bson::Type::kDocument).document();
  const Value verbosity = request.arguments.Take("verbosity", bson::Type::kString);
  request.arguments.Finish();
  const bool with_counts = !verbosity.IsIdenticalTo("queryPlanner");
  if (with_counts && !verbosity.missing() && verbosity.string() != "executionStats" &&
      verbosity.string() != "allPlansExecution") {
    Fail(Code::kBadValue, "there is no verbosity '{}'", verbosity.string());
  }
  const Command& command = FindCommand(body.First().name);
  if (command.plan == nullptr) Fail(Code::kIllegalOperation, "cannot explain {}", command.name);

  Request explained = request;
  explained.command = body.First();
  explained.arguments = Arguments(body, command.name);
  explained.arguments.Take("$db");
  TakeGenericArguments(explained);
  co_await ExplainPlan(request, command.plan(explained), with_counts);
  request.reply.Add("command", body);
}

}  // namespace gemel::document
