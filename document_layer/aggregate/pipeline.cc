#include "document_layer/aggregate/pipeline.h"

#include "document_layer/aggregate/group.h"
#include "document_layer/aggregate/unwind.h"
#include "document_layer/context.h"
#include "document_layer/error.h"
#include "document_layer/plan/planner.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Value;

constexpr std::size_t kMaxStages = 1000;

bson::Document DocumentOperand(Value operand, std::string_view name, Code otherwise) {
  if (!operand.is_document()) Fail(otherwise, "{} takes a document", name);
  return operand.document();
}

bson::Document FilterOperand(Value operand) {
  return DocumentOperand(operand, "$match", Location(15959));
}

SortOrder SortOperand(Value operand, Context& context) {
  SortOrder order(DocumentOperand(operand, "$sort", Location(15973)), context.collator());
  if (order.empty()) Fail(Location(15976), "$sort needs a field");
  return order;
}

std::int64_t SkipOperand(Value operand) {
  const std::int64_t count = operand.ExactInteger().value_or(-1);
  if (count < 0) Fail(Location(5107200), "$skip takes a count");
  return count;
}

std::int64_t LimitOperand(Value operand) {
  const std::int64_t count = operand.ExactInteger().value_or(-1);
  if (count <= 0) Fail(Location(count == 0 ? 15958 : 5107201), "$limit takes a positive count");
  return count;
}

StagePtr Match(StagePtr input, Value operand, Context& context) {
  return MakeFilter(std::move(input), ParseFilter(FilterOperand(operand), context));
}

StagePtr Sort(StagePtr input, Value operand, Context& context) {
  return MakeSort(std::move(input), SortOperand(operand, context), std::nullopt, context);
}

StagePtr Skip(StagePtr input, Value operand, Context& /*context*/) {
  return MakeSkip(std::move(input), SkipOperand(operand));
}

StagePtr Limit(StagePtr input, Value operand, Context& /*context*/) {
  return MakeLimit(std::move(input), LimitOperand(operand));
}

Transform Project(Value operand, Context& context) {
  const bson::Document fields = DocumentOperand(operand, "$project", Location(15969));
  if (fields.empty()) Fail(Location(51272), "$project needs a field");
  return ToTransform(Projection::ForProject(fields, context));
}

Transform AddFields(Value operand, Context& context) {
  const bson::Document fields = DocumentOperand(operand, "$addFields", Location(40272));
  return ToTransform(Projection::ForAddFields(fields, context));
}

/// A stage has one of the two functions.
struct StageKind {
  std::string_view name;
  StagePtr (*attach)(StagePtr input, Value operand, Context& context) = nullptr;
  Transform (*transform)(Value operand, Context& context) = nullptr;
};

constexpr StageKind kStages[] = {
    {"$match", Match},
    {"$sort", Sort},
    {"$skip", Skip},
    {"$limit", Limit},
    {"$unwind", MakeUnwind},
    {"$group", MakeGroup},
    {"$project", nullptr, Project},
    {"$addFields", nullptr, AddFields},
    {"$set", nullptr, AddFields},
};

bson::Field FieldOfStage(Value stage) {
  if (!stage.is_document()) Fail(Code::kTypeMismatch, "each stage must be a document");
  if (stage.document().CountFields() != 1) Fail(Location(40323), "a stage must have one field");
  return stage.document().First();
}

const StageKind& KindOf(const bson::Field& stage) {
  const StageKind* kind = FindRow(kStages, stage.name);
  if (kind == nullptr) Unsupported(fmt::format("the pipeline stage {}", stage.name));
  return *kind;
}

}  // namespace

StagePtr PlanPipeline(bson::Document stages, const std::shared_ptr<Collection>& collection,
                      Value hint, Context& context) {
  std::vector<bson::Field> fields;
  for (const Value stage : bson::Elements(stages)) fields.push_back(FieldOfStage(stage));
  if (fields.size() > kMaxStages) {
    Fail(Location(7749501), "a pipeline has more than {} stages", kMaxStages);
  }
  auto next = fields.begin();
  const auto take = [&](std::string_view name) {
    return next != fields.end() && next->name == name ? (next++)->value : Value();
  };
  const Value filter = take("$match");
  auto query =
      std::make_shared<Query>(filter.missing() ? bson::Document() : FilterOperand(filter), context);
  if (const Value sort = take("$sort"); !sort.missing()) query->sort = SortOperand(sort, context);
  if (const Value skip = take("$skip"); !skip.missing()) query->skip = SkipOperand(skip);
  if (const Value limit = take("$limit"); !limit.missing()) query->limit = LimitOperand(limit);
  query->hint = hint;

  StagePtr rows = PlanQuery(query, collection, context);
  for (; next != fields.end(); ++next) {
    const StageKind& kind = KindOf(*next);
    rows = kind.attach != nullptr
               ? kind.attach(std::move(rows), next->value, context)
               : MakeTransform(std::move(rows), kind.name, kind.transform(next->value, context));
  }
  return rows;
}

Transform ParseUpdateStage(Value stage, Context& context) {
  const bson::Field field = FieldOfStage(stage);
  const StageKind& kind = KindOf(field);
  if (kind.transform == nullptr) Fail(Code::kInvalidOptions, "an update cannot use {}", kind.name);
  return kind.transform(field.value, context);
}

}  // namespace gemel::document
