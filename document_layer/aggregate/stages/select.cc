// The stages that choose and order documents without changing them.
#include "base/random.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/aggregate/signature.h"
#include "document_layer/aggregate/stages/stages.h"
#include "document_layer/plan/sorter.h"

namespace gemel::document {
namespace {

using bson::Value;

bool AnyField(std::string_view /*name*/) { return true; }

/// The reads of $expr were noted while it was compiled.
void AddReads(const Condition& filter, Reads& reads) {
  if (filter.has_path()) return reads.AddPath(filter.path.text());
  reads.everything |= !filter.is_logical() && filter.name != "$expr";
  for (const Condition& child : filter.children) AddReads(child, reads);
}

/// Keeps the documents that draw the least random numbers.
class Sample final : public BlockingStage {
 public:
  Sample(StagePtr input, std::int64_t size, Context& context)
      : BlockingStage("$sample", std::move(input), context),
        sorter_(size, context.allow_disk_use) {}

 private:
  void Absorb(bson::Document document) override {
    sorter_.Add(context().random.Bytes(sizeof(std::uint64_t)), document.bytes());
  }

  Pull Emit(Row& row) override {
    const std::optional<Sorter::Item> item = sorter_.Next();
    if (item) row = {bson::Document(item->payload)};
    return item ? Pull::kRow : Pull::kEnd;
  }

  Sorter sorter_;
};

}  // namespace

Step MatchStep(const std::shared_ptr<Query>& match) {
  const auto open = [match](StagePtr input, const Demand& /*demand*/) {
    if (match->search != nullptr) Unsupported("$text or $geoNear with localField in $lookup");
    return MakeFilter(std::move(input), match->filter);
  };
  Step step{.open = open, .match = match};
  AddReads(match->filter, step.reads);
  return step;
}

void CompileMatch(Value operand, Pipeline& pipeline) {
  const auto match = std::make_shared<Query>(RequireDocument(operand, Location(15959), "$match"),
                                             pipeline.context());
  if (match->search != nullptr) {
    if (match->search->search == SearchKind::kNear) {
      Fail(Location(5626500), "$match cannot use {}; use $geoNear", match->search->name);
    }
    if (!pipeline.steps().empty()) Fail(Location(17313), "a $match with $text must come first");
    if (pipeline.place() == Pipeline::Place::kFacet)
      Fail(Location(40218), "$facet cannot use $text");
  }
  pipeline.Add(MatchStep(match));
}

void CompileSort(Value operand, Pipeline& pipeline) {
  Context& context = pipeline.context();
  const SortOrder order(RequireDocument(operand, Location(15973), "$sort"), context);
  if (order.empty()) Fail(Location(15976), "$sort needs a field");
  Step step{.open =
                [order, &context](StagePtr input, const Demand& demand) {
                  return MakeSort(std::move(input), order, demand.rows, demand.FieldsWith(),
                                  context);
                },
            .preserves = AnyField,
            .sort = order};
  for (const Path path : order.paths()) step.reads.AddPath(path.text());
  pipeline.Add(std::move(step));
}

void CompileSkip(Value operand, Pipeline& pipeline) {
  const std::int64_t count = operand.ExactInteger().value_or(-1);
  if (count < 0) Fail(Location(5107200), "$skip takes a count");
  if (count == 0) return;
  const auto open = [count](StagePtr input, const Demand& /*demand*/) {
    return MakeSkip(std::move(input), count);
  };
  pipeline.Add({.open = open, .skip = count});
}

void CompileLimit(Value operand, Pipeline& pipeline) {
  const std::int64_t count = operand.ExactInteger().value_or(-1);
  if (count <= 0) Fail(Location(count == 0 ? 15958 : 5107201), "$limit takes a positive count");
  const auto open = [count](StagePtr input, const Demand& /*demand*/) {
    return MakeLimit(std::move(input), count);
  };
  pipeline.Add({.open = open, .limit = count});
}

void CompileSample(Value operand, Pipeline& pipeline) {
  static constexpr Signature kSample{28745, 28748, {{{"size", 28749}}}};
  const Value size = kSample.Check("$sample", operand).Get("size");
  if (!size.is_number()) Fail(Location(28746), "the size of $sample must be a number");
  if (size.ToInt64() < 0) Fail(Location(28747), "the size of $sample must not be negative");
  pipeline.Add(
      {.open = Opener<Sample>(size.ToInt64(), pipeline.context()), .reads = {.chance = true}});
}

void CompileDocuments(Value operand, Pipeline& pipeline) {
  Context& context = pipeline.context();
  const std::shared_ptr<const Expression> list = ParseExpression(operand, context);
  const auto open = [list, &context](const StagePtr& /*nothing*/, const Demand& /*demand*/) {
    bson::Arena arena;
    const Value array = list->Evaluate({{}, arena, context});
    if (!array.is_array()) Fail(Location(5858203), "$documents needs an array");
    std::vector<std::string> documents;
    for (const Value element : array.elements()) {
      documents.emplace_back(
          RequireDocument(element, Location(40228), "each of $documents").bytes());
    }
    return MakeList(std::move(documents), context);
  };
  pipeline.Add({.open = open});
}

}  // namespace gemel::document
