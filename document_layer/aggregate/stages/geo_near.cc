// $geoNear is two steps: a query with $near, and then one that writes what the scan measured into
// each document.
#include <algorithm>
#include <utility>

#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/aggregate/stages/stages.h"
#include "document_layer/geo/locations.h"
#include "document_layer/geo/operators.h"
#include "document_layer/plan/horizon.h"
#include "document_layer/plan/searches.h"
#include "document_layer/store/catalog.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;

constexpr std::string_view kOptions[] = {
    "near",  "distanceField", "spherical", "minDistance", "maxDistance",
    "query", "includeLocs",   "key",       "uniqueDocs",  "distanceMultiplier"};

/// Options of earlier versions, each refused with a code of its own.
struct FormerOption {
  std::string_view name;
  std::int32_t code;
};

constexpr FormerOption kFormerOptions[] = {
    {"limit", 50858}, {"num", 50857}, {"start", 50856}, {"collation", 40227}};

void CheckNames(Document options) {
  for (const bson::Field& field : options) {
    if (std::ranges::count(kOptions, field.name) > 0) continue;
    const FormerOption* former = FindRow(kFormerOptions, field.name);
    Fail(former != nullptr ? Location(former->code) : Code::kBadValue,
         "$geoNear has no option '{}'", field.name);
  }
}

double ParseAmount(Value value, std::string_view name) {
  if (!value.is_number()) Fail(Code::kTypeMismatch, "the {} of $geoNear must be a number", name);
  if (!(value.ToDouble() >= 0)) Fail(Code::kBadValue, "{} must not be negative", name);
  return value.ToDouble();
}

/// An expression that reads variables at most, so that $lookup can search around each document.
std::shared_ptr<const Expression> ParseOption(Document options, std::string_view name,
                                              Code if_it_reads, Context& context) {
  const Value written = options.Get(name);
  if (written.missing()) return nullptr;
  ExpressionPtr expression = ParseExpression(written, context);
  const Reads& reads = context.variables.reads();
  if (reads.everything || !reads.fields.empty()) {
    Fail(if_it_reads, "the '{}' of $geoNear cannot depend on a document", name);
  }
  return expression;
}

geo::NearTest ParseNearTest(Document options, Context& context) {
  const auto center = ParseOption(options, "near", Location(5860402), context);
  const auto min = ParseOption(options, "minDistance", Location(7555701), context);
  const auto max = ParseOption(options, "maxDistance", Location(7555702), context);
  if (center == nullptr) Fail(Location(5860400), "$geoNear needs 'near'");
  const std::string_view name = options.Get("spherical").IsTrue() ? "$nearSphere" : "$near";
  return {[=, &context] {
    bson::Arena arena;
    const Frame frame{{}, arena, context};
    const Value point = center->Evaluate(frame);
    if (!geo::IsContainer(point)) Fail(Location(5860401), "'near' must be a pair or GeoJSON");
    bson::Builder operators(arena.NewBuffer());
    operators.Add(name, point);
    if (min != nullptr)
      operators.Add("$minDistance", ParseAmount(min->Evaluate(frame), "minDistance"));
    if (max != nullptr)
      operators.Add("$maxDistance", ParseAmount(max->Evaluate(frame), "maxDistance"));
    return geo::ParseNear(operators.Finish());
  }};
}

/// The field of the only 2d index, or failing that of the only 2dsphere index.
Path ImpliedKey(const Collection& collection) {
  for (const bool spherical : {false, true}) {
    const Index* found = nullptr;
    for (const auto& index : collection.indexes) {
      if (index->kind != Index::Kind::kGeo || index->grid.spherical != spherical) continue;
      if (found != nullptr)
        Fail(Code::kIndexNotFound, "with several indexes, $geoNear needs 'key'");
      found = index.get();
    }
    if (found != nullptr) return found->paths[found->derived_fields.front()];
  }
  Fail(Code::kIndexNotFound, "$geoNear requires a 2d or 2dsphere index, but none were found");
}

Path ParseKey(Value key, const Pipeline& pipeline) {
  if (!key.missing() && RequireString(key, Code::kTypeMismatch, "'key'").empty()) {
    Fail(Code::kBadValue, "'key' must not be empty");
  }
  Context& context = pipeline.context();
  const auto collection = context.catalog.Find(context.database, pipeline.collection());
  if (collection == nullptr) {
    Fail(Code::kNamespaceNotFound, "$geoNear needs an index, and the collection does not exist");
  }
  if (!key.missing()) return FieldPathOf(key.string());
  // The index may be dropped while the pipeline lives.
  return Path(context.constants.Keep(ImpliedKey(*collection).text()).string());
}

Transform ParseAnnotation(Document options, const std::shared_ptr<const Metadata>& metadata) {
  const Value distance_field = options.Get("distanceField");
  if (distance_field.missing()) Fail(Location(25278), "$geoNear needs 'distanceField'");
  const Path distance_path =
      FieldPathOf(RequireString(distance_field, Location(16606), "'distanceField'"));
  std::optional<Path> location_path;
  if (const Value field = options.Get("includeLocs"); !field.missing()) {
    location_path = FieldPathOf(RequireString(field, Location(16607), "'includeLocs'"));
  }
  const Value multiplier = options.Get("distanceMultiplier");
  const double factor = multiplier.missing() ? 1 : ParseAmount(multiplier, "distanceMultiplier");

  return [=, arena = std::make_shared<bson::Arena>()](Document document) {
    arena->Reset();
    const double distance = metadata->Get(Metadata::kDistance).real() * factor;
    document = WithNestedField(document, distance_path, distance, *arena);
    if (!location_path) return document;
    return WithNestedField(document, *location_path, metadata->Get(Metadata::kLocation), *arena);
  };
}

/// On a router the shards search. They do not have the variables, so they are sent their values.
Step SearchElsewhere(Document options, const std::shared_ptr<Query>& query, Pipeline& pipeline) {
  Context& context = pipeline.context();
  std::vector<std::pair<std::string_view, std::shared_ptr<const Expression>>> expressions;
  for (const std::string_view name : {"near", "minDistance", "maxDistance"}) {
    const Value written = options.Get(name);
    if (!written.missing()) expressions.emplace_back(name, ParseExpression(written, context));
  }
  return {.open = [=, &context, collection = pipeline.collection()](StagePtr /*input*/,
                                                                    const Demand& demand) {
    bson::Arena arena;
    Document constants = options;
    for (const auto& [name, expression] : expressions) {
      const Value value = expression->Evaluate({{}, arena, context});
      const Document literal = MakeDocument(arena, {{"$literal", value}});
      constants = WithField(constants, name, literal, arena);
    }
    query->limit = demand.rows;
    return context.horizon->fetch_near(collection, constants, query, context);
  }};
}

}  // namespace

void CompileGeoNear(Value operand, Pipeline& pipeline) {
  if (!geo::IsContainer(operand)) Fail(Location(10065), "$geoNear takes a document");
  const Document options = operand.document();
  CheckNames(options);
  Context& context = pipeline.context();
  Condition near{.kind = Condition::Kind::kDocument,
                 .search = SearchKind::kNear,
                 .name = "$geoNear",
                 .test = ParseNearTest(options, context)};
  const Value filter = options.Get("query");
  const auto query = std::make_shared<Query>(
      filter.missing() ? Document() : RequireDocument(filter, Code::kTypeMismatch, "'query'"),
      context);
  query->metadata = context.metadata = std::make_shared<Metadata>(SearchKind::kNear);
  const Transform annotate =
      ParseAnnotation(options, Metadata::Request(Metadata::kDistance, context));

  const auto does_nothing = [](const Step& step) {
    return step.match != nullptr && step.match->filter.matches_everything();
  };
  if (!std::ranges::all_of(pipeline.steps(), does_nothing))
    Fail(Location(40603), "$geoNear must come first");
  if (context.horizon != nullptr && context.horizon->fetch_near) {
    return pipeline.Add(SearchElsewhere(options, query, pipeline));
  }
  near.path = ParseKey(options.Get("key"), pipeline);
  query->filter = {.children = {std::move(query->filter), std::move(near)}};
  query->search = FindSearch(query->filter);
  pipeline.Add(MatchStep(query));

  const auto open = [annotate](StagePtr input, const Demand& /*demand*/) {
    return MakeTransform(std::move(input), "$geoNear", annotate);
  };
  pipeline.Add({.open = open, .keeps_rows = true});
}

}  // namespace gemel::document
