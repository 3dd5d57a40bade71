// Each stage is a function that checks its operand and adds steps to a pipeline, and a row of the
// table in pipeline.cc.
#pragma once

#include <memory>
#include <string_view>

#include "document_layer/aggregate/pipeline.h"
#include "document_layer/context.h"
#include "document_layer/error.h"

namespace gemel::document {

// select.cc
void CompileMatch(bson::Value operand, Pipeline& pipeline);
void CompileSort(bson::Value operand, Pipeline& pipeline);
void CompileSkip(bson::Value operand, Pipeline& pipeline);
void CompileLimit(bson::Value operand, Pipeline& pipeline);
void CompileSample(bson::Value operand, Pipeline& pipeline);
void CompileDocuments(bson::Value operand, Pipeline& pipeline);
// geo_near.cc
void CompileGeoNear(bson::Value operand, Pipeline& pipeline);
// reshape.cc
void CompileProject(bson::Value operand, Pipeline& pipeline);
void CompileAddFields(bson::Value operand, Pipeline& pipeline);
void CompileUnset(bson::Value operand, Pipeline& pipeline);
void CompileReplaceRoot(bson::Value operand, Pipeline& pipeline);
void CompileReplaceWith(bson::Value operand, Pipeline& pipeline);
void CompileRedact(bson::Value operand, Pipeline& pipeline);
// unwind.cc
void CompileUnwind(bson::Value operand, Pipeline& pipeline);
// group.cc
void CompileGroup(bson::Value operand, Pipeline& pipeline);
void CompileCount(bson::Value operand, Pipeline& pipeline);
void CompileSortByCount(bson::Value operand, Pipeline& pipeline);
// buckets.cc
void CompileBucket(bson::Value operand, Pipeline& pipeline);
void CompileBucketAuto(bson::Value operand, Pipeline& pipeline);
// lookup.cc and graph_lookup.cc
void CompileLookup(bson::Value operand, Pipeline& pipeline);
void CompileGraphLookup(bson::Value operand, Pipeline& pipeline);
// branches.cc
void CompileUnionWith(bson::Value operand, Pipeline& pipeline);
void CompileFacet(bson::Value operand, Pipeline& pipeline);
// windows.cc and densify.cc
void CompileSetWindowFields(bson::Value operand, Pipeline& pipeline);
void CompileFill(bson::Value operand, Pipeline& pipeline);
void CompileDensify(bson::Value operand, Pipeline& pipeline);
// output.cc
void CompileOut(bson::Value operand, Pipeline& pipeline);
void CompileMerge(bson::Value operand, Pipeline& pipeline);

/// The step of a $match. If it has a search, it must become the pipeline's query.
Step MatchStep(const std::shared_ptr<Query>& match);

inline bson::Document RequireDocument(bson::Value value, Code code, std::string_view what) {
  if (!value.is_document()) Fail(code, "{} must be a document, not {}", what, value.type_name());
  return value.document();
}

inline std::string_view RequireString(bson::Value value, Code code, std::string_view what) {
  if (!value.is_string()) Fail(code, "{} must be a string, not {}", what, value.type_name());
  return value.string();
}

/// For a stage that was given a pipeline but no collection.
inline void RequireDocumentsFirst(bson::Value stages, std::string_view stage) {
  const bson::Value first = stages.is_array() ? stages.document().First().value : bson::Value();
  if (first.is_document() && first.document().First().name == "$documents") return;
  Fail(Code::kFailedToParse, "{} needs a collection or $documents", stage);
}

/// Fails unless `text` is a path that an expression could read.
inline Path FieldPathOf(std::string_view text) {
  SplitFieldPath(text);
  return Path(text);
}

/// Whether this is written as "$path" or as {$operator: ...}.
inline bool IsPathOrOperator(bson::Value written) {
  return (written.is_string() && written.string().starts_with('$')) ||
         (written.is_document() && written.document().First().name.starts_with('$'));
}

/// For Step::open. A `Kind` is a stage that is made of its input, the compiled plan and the
/// context.
template <class Kind, class Plan>
auto Opener(Plan plan, Context& context) {
  return [plan = std::make_shared<Plan>(std::move(plan)), &context](
             StagePtr input, const Demand& /*demand*/) -> StagePtr {
    return std::make_unique<Kind>(std::move(input), *plan, context);
  };
}

/// A stage that must see all of its input before it gives anything.
class BlockingStage : public Stage {
 protected:
  BlockingStage(std::string_view name, StagePtr input, Context& context)
      : Stage(name, std::move(input)), context_(context) {}

  Context& context() const { return context_; }

  /// Takes a step from the budget, or returns false if it is time to yield.
  bool Spend() {
    context_.budget.Spend();
    return context_.budget.left() >= 0;
  }

 private:
  virtual void Absorb(bson::Document document) = 0;
  /// If it works for long, it spends and yields by itself.
  virtual Pull Emit(Row& row) = 0;

  Pull Produce(Row& row) final {
    while (!input_ended_) {
      const Pull pull = input().Next(row);
      if (pull == Pull::kYield) return pull;
      input_ended_ = pull == Pull::kEnd;
      if (!input_ended_) Absorb(row.document);
    }
    if (context_.budget.spent()) return Pull::kYield;
    const Pull pull = Emit(row);
    context_.budget.Spend();
    return pull;
  }

  Context& context_;
  bool input_ended_ = false;
};

}  // namespace gemel::document
