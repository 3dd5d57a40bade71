// $out and $merge, which write a pipeline's result to a collection and return nothing.
#include <algorithm>

#include "base/random.h"
#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/aggregate/stages/stages.h"
#include "document_layer/arguments.h"
#include "document_layer/oplog/delta.h"
#include "document_layer/plan/horizon.h"
#include "document_layer/plan/sorter.h"
#include "document_layer/query/collation.h"
#include "document_layer/store/writer.h"
#include "document_layer/update/update.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Type;
using bson::Value;

struct Target {
  std::string_view database;
  std::string_view collection;
};

/// A name, or {db, coll}.
Target ParseTarget(Value written, std::int32_t special_collection_code,
                   std::int32_t special_database_code, const Context& context) {
  Target target{context.database, written.content()};
  if (written.is_document()) {
    Arguments arguments(written.document(), "the target");
    target.collection = arguments.Require("coll", Type::kString).string();
    const Value database = arguments.Take("db", Type::kString);
    if (!database.missing()) target.database = database.string();
    arguments.Refuse("timeseries");
    arguments.Finish();
  }
  CheckDatabaseName(target.database);
  CheckCollectionName(target.collection);
  context.catalog.RefuseView(target.database, target.collection);
  if (target.collection.starts_with("system.")) {
    Fail(Location(special_collection_code), "a pipeline cannot write to {}", target.collection);
  }
  if (target.database == "admin" || target.database == "config" || target.database == "local") {
    Fail(Location(special_database_code), "a pipeline cannot write to {}", target.database);
  }
  return target;
}

/// Fills a new collection, which takes the place of the target only if all goes well.
class Out final : public BlockingStage {
 public:
  Out(StagePtr input, const Target& target, Context& context)
      : BlockingStage("$out", std::move(input), context), target_(target) {}

  ~Out() override {
    try {
      if (draft_ != nullptr && !draft_->dropped) context().catalog.Drop(*draft_);
    } catch (const std::runtime_error&) {  // The disk has failed, or this is no longer a primary.
      context().catalog.Forget();
    }
  }

 private:
  void Absorb(Document document) override {
    copy_ = document.bytes();
    context().writer.Insert(Draft(), Document(copy_), context().validation);
  }

  Pull Emit(Row& /*row*/) override {
    if (!std::exchange(is_done_, true)) {
      CheckReplaceable();
      context().catalog.Rename(Draft(), target_.database, target_.collection);
    }
    return Pull::kEnd;
  }

  void CheckReplaceable() {
    const Horizon* horizon = context().horizon.get();
    if (horizon == nullptr || !horizon->check_replaceable) return;
    if (const auto old = context().catalog.Find(target_.database, target_.collection)) {
      horizon->check_replaceable(*old);
    }
  }

  /// It has the options and indexes of the collection that it will replace.
  Collection& Draft() {
    if (draft_ == nullptr) {
      constexpr std::size_t kRandomBytes = 16;
      Catalog& catalog = context().catalog;
      const std::shared_ptr<Collection> old = catalog.Find(target_.database, target_.collection);
      if (old != nullptr && Document(old->options).Get("capped").IsTrue()) {
        Fail(Location(17152), "$out cannot replace a capped collection");
      }
      bson::Arena arena;
      const Document options = old == nullptr ? Document() : Document(old->options);
      draft_ = catalog.Create(target_.database,
                              "tmp.agg_out." + ToHex(context().random.Bytes(kRandomBytes)),
                              WithField(options, "temp", true, arena));
      for (std::size_t i = draft_->indexes.size(); old != nullptr && i < old->indexes.size(); ++i) {
        const auto index = std::make_shared<Index>(old->indexes[i]->specification());
        index->built_until = Index::kAllRecords;
        catalog.AddIndex(*draft_, index);
      }
    }
    draft_->CheckStillExists();
    return *draft_;
  }

  const Target& target_;
  std::shared_ptr<Collection> draft_;
  std::string copy_;
  bool is_done_ = false;
};

/// Whether a $merge writes to one shard's part of a collection.
bool IsSharded(const Context& context) {
  return context.horizon != nullptr && context.horizon->keeps_updated;
}

struct MergePlan {
  Target target;
  std::vector<Path> on{Path("_id")};
  std::string_view when_matched = "merge";
  std::string_view when_not_matched = "insert";

  // For a pipeline in whenMatched.
  std::unique_ptr<Update> update;
  std::vector<std::pair<Variables::Slot, ExpressionPtr>> bindings;
};

/// Reads all of its input before it writes, so a pipeline never meets what it has itself written,
/// and writes nothing if it fails on the way.
class Merge final : public BlockingStage {
 public:
  Merge(StagePtr input, const MergePlan& plan, Context& context)
      : BlockingStage("$merge", std::move(input), context),
        plan_(plan),
        documents_(std::nullopt, /*allow_disk_use=*/true) {}

 private:
  void Absorb(Document document) override { documents_.Add("", document.bytes()); }

  Pull Emit(Row& /*row*/) override {
    while (!context().budget.spent()) {
      if (search_ == nullptr && !StartNext()) return Pull::kEnd;
      Row match;
      const Pull pull = search_->Next(match);
      if (pull == Pull::kYield) break;
      try {
        pull == Pull::kRow ? WhenMatched(match) : WhenNotMatched();
        search_.reset();
      } catch (const Error& error) {
        if (!context().writer.MustWaitAfter(error)) throw;
        context().writer.AwaitTransaction();
        search_ = PlanQuery(query_, collection_, context());
      }
    }
    return Pull::kYield;
  }

  bool StartNext() {
    const std::optional<Sorter::Item> item = documents_.Next();
    if (!item) return false;
    context().budget.Spend();
    arena_.Reset();
    document_ = Document(item->payload);
    collection_ = context().catalog.Find(plan_.target.database, plan_.target.collection);
    bson::Builder filter(arena_.NewBuffer());
    bool lacks_id = false;
    for (const Path path : plan_.on) {
      const Value value = NestedField(document_, path);
      if (value.missing() && path.text() == "_id") {
        lacks_id = true;
      } else if (value.is_nullish() || value.is_array()) {
        Fail(Location(value.is_array() ? 51185 : 51132), "$merge cannot match on '{}', which is {}",
             path.text(), value.type_name());
      } else {
        filter.OpenDocument(path.text()).Add("$eq", value);
      }
    }
    query_ = std::make_shared<Query>(filter.Finish(), context());
    // The _id that it is about to be given matches nothing.
    search_ = lacks_id ? MakeEmpty() : PlanQuery(query_, collection_, context());
    return true;
  }

  void WhenMatched(const Row& match) {
    if (plan_.when_matched == "keepExisting") return;
    if (plan_.when_matched == "fail") return Insert(document_);  // The unique index refuses it.
    for (const auto& [slot, value] : plan_.bindings) {
      context().variables.Set(slot, value->Evaluate({document_, arena_, context()}));
    }
    const auto [after, modified] = UpdateToApply().Apply(match.document, query_->filter);
    if (!modified) return;
    // Only a transaction can move a document, and no $merge is in one. So this fails, or keeps it.
    if (IsSharded(context())) context().horizon->keeps_updated(&match.document, after, false);
    DeltaMaker delta(written_update_);
    context().writer.Replace(*collection_, match.record, match.document, after,
                             context().validation,
                             {.delta = plan_.when_matched == "replace" ? nullptr : &delta});
  }

  void WhenNotMatched() {
    if (plan_.when_not_matched == "fail") {
      Fail(Code::kMergeStageNoMatchingDocument, "$merge found no match for a document");
    }
    if (plan_.when_not_matched == "discard") return;
    const bool is_upsert = plan_.when_matched == "merge" || plan_.when_matched == "keepExisting";
    Insert(is_upsert ? UpdateToApply().MakeNew(query_->filter) : document_);
  }

  /// As in MongoDB, merging is a $set of every field, so the new ones come in the order of their
  /// names.
  Update& UpdateToApply() {
    if (plan_.update != nullptr) return *plan_.update;
    const bool replaces = plan_.when_matched == "replace";
    written_update_ = replaces ? document_ : MakeDocument(arena_, {{"$set", document_}});
    update_ = ParseUpdate(written_update_, {}, context());
    return *update_;
  }

  void Insert(Document document) {
    collection_ = context().catalog.FindOrCreate(plan_.target.database, plan_.target.collection);
    context().writer.Insert(*collection_, document, context().validation);
  }

  const MergePlan& plan_;
  Sorter documents_;

  // For the document that is being merged.
  bson::Arena arena_;
  Document document_;
  std::shared_ptr<Collection> collection_;
  std::shared_ptr<Query> query_;
  StagePtr search_;
  Value written_update_ = Value::Array({});  // Any pipeline is described alike.
  std::unique_ptr<Update> update_;
};

std::vector<Path> ParseOn(Value written) {
  if (!written.is_array()) return {FieldPathOf(RequireString(written, Location(51186), "on"))};
  if (written.document().empty()) Fail(Location(51187), "the on of $merge needs a field");
  std::vector<Path> paths;
  for (const Value element : written.elements()) {
    const Path path = FieldPathOf(RequireString(element, Location(51134), "a field of on"));
    if (std::ranges::count(paths, path) > 0)
      Fail(Location(31465), "on has '{}' twice", path.text());
    paths.push_back(path);
  }
  return paths;
}

/// A match must be unique, so that it is clear which document to change.
void RequireUniqueIndex(const MergePlan& plan, Context& context) {
  const auto collection = context.catalog.Find(plan.target.database, plan.target.collection);
  if (collection != nullptr && collection->is_time_series) {
    Fail(Code::kCommandNotSupportedOnView, "$merge cannot write to a time series");
  }
  if (plan.on == std::vector{Path("_id")}) return;
  if (IsSharded(context) && std::ranges::count(plan.on, Path("_id")) > 0) return;
  const auto suits = [&](const std::shared_ptr<Index>& index) {
    return index->unique && index->ready() && !index->partial_filter &&
           std::ranges::is_permutation(index->paths, plan.on) &&
           SameCollation(index->collation.get(), context.collator());
  };
  if (collection == nullptr || std::ranges::none_of(collection->indexes, suits)) {
    Fail(Location(51183), "$merge needs a unique index on the fields of its 'on'");
  }
}

void ParseMatchedPipeline(Value stages, Value let, MergePlan& plan, Context& context) {
  Document definitions = let.missing() ? Document() : let.document();
  if (const Value own = definitions.Get("new"); !own.missing() && !own.IsIdenticalTo("$$ROOT")) {
    Fail(Location(51273), "the variable 'new' of $merge can only be $$ROOT");
  }
  definitions = WithField(definitions, "new", "$$ROOT", context.constants);
  for (const bson::Field& field : definitions) {
    CheckVariableName(field.name);
    plan.bindings.emplace_back(0, ParseExpression(field.value, context));
  }
  const Variables::Scope scope(context.variables);
  auto binding = plan.bindings.begin();
  for (const bson::Field& field : definitions)
    (binding++)->first = context.variables.Declare(field.name);
  plan.update = ParseUpdate(stages, {}, context);
  plan.when_matched = "pipeline";
}

std::string_view OneOf(std::string_view word, std::initializer_list<std::string_view> choices) {
  if (std::ranges::count(choices, word) == 0) Fail(Code::kBadValue, "$merge cannot '{}'", word);
  return word;
}

void ParseActions(Arguments& arguments, MergePlan& plan, Context& context) {
  const Value matched = arguments.Take("whenMatched");
  const Value let = arguments.Take("let", Type::kDocument);
  if (matched.is_array()) {
    ParseMatchedPipeline(matched, let, plan, context);
  } else if (!matched.missing()) {
    plan.when_matched = OneOf(RequireString(matched, Location(51191), "whenMatched"),
                              {"merge", "replace", "keepExisting", "fail"});
  }
  if (const Value unmatched = arguments.Take("whenNotMatched", Type::kString);
      !unmatched.missing()) {
    plan.when_not_matched = OneOf(unmatched.string(), {"insert", "discard", "fail"});
  }
  const bool only_inserts = plan.when_matched == "keepExisting" || plan.when_matched == "fail";
  if (only_inserts && plan.when_not_matched != "insert") {
    Fail(Location(51181), "$merge cannot combine '{}' and '{}'", plan.when_matched,
         plan.when_not_matched);
  }
  if (!let.missing() && !matched.is_array()) Fail(Location(51199), "$merge's let needs a pipeline");
}

/// Explaining a pipeline must not run its writes.
void AddSink(decltype(Step::open) open, Pipeline& pipeline) {
  if (pipeline.place() == Pipeline::Place::kExplain) return;
  pipeline.Add({.open = std::move(open), .reads = {.everything = true}});
}

}  // namespace

void CompileOut(Value operand, Pipeline& pipeline) {
  if (!operand.is_string() && !operand.is_document()) {
    Fail(Location(16990), "$out takes a name or a document");
  }
  if (operand.is_document()) Arguments(operand.document(), "$out").Require("db");
  Context& context = pipeline.context();
  AddSink(Opener<Out>(ParseTarget(operand, 17385, 31321, context), context), pipeline);
}

void CompileMerge(Value operand, Pipeline& pipeline) {
  Context& context = pipeline.context();
  if (operand.is_string()) operand = MakeDocument(context.constants, {{"into", operand}});
  Arguments arguments(RequireDocument(operand, Code::kTypeMismatch, "$merge"), "$merge");
  const Value into = arguments.Require("into");
  if (!into.is_string() && !into.is_document()) {
    Fail(Location(51178), "the into of $merge is a name or a document");
  }
  MergePlan plan{ParseTarget(into, 31319, 31320, context)};
  if (const Value on = arguments.Take("on"); !on.missing()) plan.on = ParseOn(on);
  ParseActions(arguments, plan, context);
  arguments.Finish();
  RequireUniqueIndex(plan, context);
  AddSink(Opener<Merge>(std::move(plan), context), pipeline);
}

}  // namespace gemel::document
