// The stages that look at one document and make another of it.
#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/aggregate/limits.h"
#include "document_layer/aggregate/stages/stages.h"
#include "document_layer/arguments.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;

Step Reshaping(std::string_view name, Context& context, const Transform& reshape) {
  const Transform checked = [reshape, &context](Document document) {
    return CheckIntermediate(reshape(document), context);
  };
  const auto open = [name, checked](StagePtr input, const Demand& /*demand*/) {
    return MakeTransform(std::move(input), name, checked);
  };
  return {.open = open, .keeps_rows = true, .transform = checked};
}

Step ProjectionStep(std::string_view name, Projection compiled, Pipeline& pipeline) {
  const auto projection = std::make_shared<Projection>(std::move(compiled));
  Step step = Reshaping(name, pipeline.context(),
                        [projection](Document input) { return projection->Apply(input); });
  step.preserves = [projection](std::string_view field) { return projection->Preserves(field); };
  if (const NeededFields kept = projection->included_fields()) {
    step.replaces_document = true;
    step.reads.fields.insert(kept->begin(), kept->end());
  }
  return step;
}

struct RedactPlan {
  static constexpr std::string_view kKeep = "keep";
  static constexpr std::string_view kPrune = "prune";
  static constexpr std::string_view kDescend = "descend";

  /// Is evaluated with $$CURRENT at each level in turn.
  ExpressionPtr verdict;
  Variables::Slot current;
};

class Redact final : public Stage {
 public:
  Redact(StagePtr input, const RedactPlan& plan, Context& context)
      : Stage("$redact", std::move(input)), plan_(plan), context_(context) {}

 private:
  Pull Produce(Row& row) override {
    for (;;) {
      if (const Pull pull = input().Next(row); pull != Pull::kRow) return pull;
      arena_.Reset();
      const Value kept = Visit(row.document, {row.document, arena_, context_});
      if (kept.missing()) continue;
      row.document = kept.document();
      return Pull::kRow;
    }
  }

  /// What is left of a value; missing if nothing is.
  Value Visit(Value value, const Frame& frame) {
    if (value.is_array()) {
      ArrayResult elements(frame);
      for (const Value element : value.elements()) {
        if (const Value kept = Visit(element, frame); !kept.missing()) elements.Push(kept);
      }
      return elements.Finish();
    }
    if (!value.is_document()) return value;
    context_.variables.Set(plan_.current, value);
    const Value verdict = plan_.verdict->Evaluate(frame);
    if (verdict.IsIdenticalTo(RedactPlan::kKeep)) return value;
    if (verdict.IsIdenticalTo(RedactPlan::kPrune)) return {};
    if (!verdict.IsIdenticalTo(RedactPlan::kDescend)) {
      Fail(Location(17053), "$redact needs $$KEEP, $$PRUNE or $$DESCEND");
    }
    bson::Builder fields(arena_.NewBuffer());
    for (const bson::Field& field : value.document()) {
      fields.Add(field.name, Visit(field.value, frame));
    }
    return fields.Finish();
  }

  const RedactPlan& plan_;
  Context& context_;
  bson::Arena arena_;
};

}  // namespace

void CompileProject(Value operand, Pipeline& pipeline) {
  const Document fields = RequireDocument(operand, Location(15969), "$project");
  if (fields.empty()) Fail(Location(51272), "$project needs a field");
  pipeline.Add(
      ProjectionStep("$project", Projection::ForProject(fields, pipeline.context()), pipeline));
}

void CompileAddFields(Value operand, Pipeline& pipeline) {
  const Document fields = RequireDocument(operand, Location(40272), "$addFields");
  Step step =
      ProjectionStep("$addFields", Projection::ForAddFields(fields, pipeline.context()), pipeline);
  for (const auto& [path, value, bytes] : fields) {
    if (!value.is_document() || IsPathOrOperator(value)) step.overwrites.push_back(path);
  }
  pipeline.Add(std::move(step));
}

void CompileUnset(Value operand, Pipeline& pipeline) {
  bson::Builder exclusion(pipeline.context().constants.NewBuffer());
  const auto exclude = [&](Value path, Code otherwise) {
    exclusion.Add(FieldPathOf(RequireString(path, otherwise, "a path of $unset")).text(), 0);
  };
  if (!operand.is_array()) {
    exclude(operand, Location(31002));
  } else {
    if (operand.document().empty()) Fail(Location(31119), "$unset needs a path");
    for (const Value path : operand.elements()) exclude(path, Location(31120));
  }
  CompileProject(exclusion.Finish(), pipeline);
}

void CompileReplaceRoot(Value operand, Pipeline& pipeline) {
  Arguments arguments(RequireDocument(operand, Location(40229), "$replaceRoot"), "$replaceRoot");
  arguments.Take("newRoot");
  arguments.Finish();
  CompileReplaceWith(arguments.Require("newRoot"), pipeline);
}

void CompileReplaceWith(Value operand, Pipeline& pipeline) {
  Context& context = pipeline.context();
  const std::shared_ptr<const Expression> root = ParseExpression(operand, context);
  const auto arena = std::make_shared<bson::Arena>();
  Step step = Reshaping("$replaceRoot", context, [root, arena, &context](Document input) {
    arena->Reset();
    return RequireDocument(root->Evaluate({input, *arena, context}), Location(40228),
                           "the new root");
  });
  step.replaces_document = true;
  pipeline.Add(std::move(step));
}

void CompileRedact(Value operand, Pipeline& pipeline) {
  Variables& variables = pipeline.context().variables;
  const Variables::Scope scope(variables);
  variables.DeclareConstant("KEEP", RedactPlan::kKeep);
  variables.DeclareConstant("PRUNE", RedactPlan::kPrune);
  variables.DeclareConstant("DESCEND", RedactPlan::kDescend);
  const Variables::Slot current = variables.Declare("CURRENT");
  RedactPlan plan{ParseExpression(operand, pipeline.context()), current};
  pipeline.Add(
      {.open = Opener<Redact>(std::move(plan), pipeline.context()), .reads = {.everything = true}});
}

}  // namespace gemel::document
