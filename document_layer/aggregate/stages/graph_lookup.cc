// $graphLookup: a breadth-first search, where each level is one search of a join.
#include <unordered_set>

#include "document_layer/aggregate/expression.h"
#include "document_layer/aggregate/signature.h"
#include "document_layer/aggregate/stages/gathering.h"
#include "document_layer/aggregate/stages/join.h"
#include "document_layer/store/catalog.h"

namespace gemel::document {
namespace {

using bson::Value;

struct GraphPlan {
  Path as;
  ExpressionPtr start;
  Path connect_from;
  std::unique_ptr<Join> join;
  std::optional<Path> depth_path;
  std::int64_t max_depth = INT64_MAX;
  /// Unlike in $lookup, null does not connect to a missing field.
  Condition is_connected;
  Condition restriction;
};

class GraphLookup final : public GatheringStage {
 public:
  GraphLookup(StagePtr input, const GraphPlan& plan, Context& context)
      : GatheringStage("$graphLookup", std::move(input), plan.as, Location(40099), context),
        plan_(plan) {}

 private:
  void StartSearch(const Frame& frame) override {
    visited_.clear();
    values_.Reset();
    frontier_.clear();
    const Value start = plan_.start->Evaluate(frame);
    if (start.is_array()) {
      for (const Value element : start.elements()) frontier_.push_back(element);
    } else if (!start.missing()) {
      frontier_.push_back(start);
    }
    depth_ = 0;
    SearchFrontier();
  }

  void SearchFrontier() {
    plan_.join->Start(frontier_);
    frontier_.clear();
  }

  Pull NextFound(Row& row) override {
    for (;;) {
      const Pull pull = plan_.join->Next(row);
      if (pull == Pull::kEnd && !frontier_.empty() && depth_ < plan_.max_depth) {
        ++depth_;
        SearchFrontier();
      } else if (pull != Pull::kRow) {
        return pull;
      } else if (plan_.is_connected.Matches(row.document) &&
                 plan_.restriction.Matches(row.document) && visited_.insert(row.record).second) {
        Visit(row.document);
        return pull;
      }
    }
  }

  void Visit(bson::Document& document) {
    ForEachValue(document, plan_.connect_from, [this](Value value) {
      if (!value.missing()) frontier_.push_back(values_.Keep(value));
    });
    if (!plan_.depth_path) return;
    scratch_.Reset();
    document = WithNestedField(document, *plan_.depth_path, depth_, scratch_);
  }

  const GraphPlan& plan_;
  std::unordered_set<RecordId> visited_;
  std::int64_t depth_ = 0;
  std::vector<Value> frontier_;  // What the next level will look for.
  bson::Arena values_;
  bson::Arena scratch_;
};

std::int64_t ParseMaxDepth(Value written) {
  if (!written.is_number()) Fail(Location(40100), "maxDepth must be a number");
  if (written.ToInt64() < 0) Fail(Location(40101), "maxDepth must not be negative");
  if (!written.ExactInteger()) Fail(Location(40102), "maxDepth must be a whole number");
  return written.ToInt64();
}

}  // namespace

void CompileGraphLookup(Value operand, Pipeline& pipeline) {
  // clang-format off
  static constexpr Signature kGraphLookup{9, 40104, {{
      {"from", 9}, {"as", 40105}, {"startWith", 40105}, {"connectFromField", 40105},
      {"connectToField", 40105}, {"depthField"}, {"maxDepth"}, {"restrictSearchWithMatch"}}}};
  // clang-format on
  Context& context = pipeline.context();
  const bson::Document parts = kGraphLookup.Check("$graphLookup", operand);
  const auto path = [&](std::string_view name) {
    return FieldPathOf(RequireString(parts.Get(name), Location(40103), name));
  };
  const std::string_view from = RequireString(parts.Get("from"), Code::kFailedToParse, "from");
  CheckCollectionName(from);
  GraphPlan plan{
      .as = path("as"),
      .start = ParseExpression(parts.Get("startWith"), context),
      .connect_from = path("connectFromField"),
      .join = std::make_unique<Join>(from, path("connectToField"), context),
      .is_connected = {.kind = Condition::Kind::kExists, .path = path("connectToField")}};
  if (!parts.Get("depthField").missing()) plan.depth_path = path("depthField");
  if (const Value depth = parts.Get("maxDepth"); !depth.missing()) {
    plan.max_depth = ParseMaxDepth(depth);
  }
  if (const Value filter = parts.Get("restrictSearchWithMatch"); !filter.missing()) {
    plan.restriction =
        ParseFilter(RequireDocument(filter, Location(40185), "restrictSearchWithMatch"), context);
  }
  const Path as = plan.as;
  pipeline.Add(GatheringStep(Opener<GraphLookup>(std::move(plan), context), as));
}

}  // namespace gemel::document
