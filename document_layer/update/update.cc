#include "document_layer/update/update.h"

#include "document_layer/aggregate/pipeline.h"
#include "document_layer/error.h"
#include "document_layer/update/edits.h"
#include "document_layer/update/operator_update.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;

class Replacement final : public Update {
 public:
  explicit Replacement(Document replacement) : replacement_(replacement) {}

  bool is_replacement() const override { return true; }

 private:
  Document Rewrite(Document before, const Condition* /*filter*/, Workspace& workspace) override {
    for (const bson::Field& field : replacement_) CheckTopLevelName(field.name);
    workspace.counts_as_modified = replacement_.bytes() != before.bytes();
    return InheritId(before, replacement_, workspace);
  }

  Document replacement_;
};

class PipelineUpdate final : public Update {
 public:
  PipelineUpdate(Value stages, Context& context)
      : stages_(ParseUpdatePipeline(stages.document(), context)) {}

 private:
  Document Rewrite(Document before, const Condition* /*filter*/, Workspace& workspace) override {
    return InheritId(before, stages_(before), workspace);
  }

  Transform stages_;
};

}  // namespace

Document Update::InheritId(Document before, Document after, Workspace& workspace) {
  const Value own_id = after.Get("_id");
  bson::Builder result(workspace.NewBuffer());
  result.Add("_id", own_id.missing() ? before.Get("_id") : own_id);
  for (const bson::Field& field : after) {
    if (field.name != "_id") result.Add(field);
  }
  return result.Finish();
}

Document Update::RewriteKeepingId(Document before, const Condition* filter) {
  const Document after = Rewrite(before, filter, workspace_);
  const Value id = before.Get("_id");
  if (!id.missing() && !Equal(id, after.Get("_id"))) {
    Fail(Code::kImmutableField, "the update would change the immutable field '_id'");
  }
  return after;
}

Update::Result Update::Apply(Document before, const Condition& filter) {
  workspace_.Reset();
  workspace_.counts_as_modified = false;
  const Document after = RewriteKeepingId(before, &filter);
  return {after, workspace_.counts_as_modified || after.bytes() != before.bytes()};
}

Document Update::MakeNew(const Condition& filter) {
  workspace_.Reset();
  std::vector<Edit> edits;
  ForEachConjunct(filter, [&](const Condition& part) {
    if (part.kind != Condition::Kind::kEqual) return;
    if (is_replacement() && part.path.head() != "_id") return;
    if (is_replacement() && part.path.has_tail()) {
      Fail(Location(111), "an upsert that replaces needs the whole _id, not '{}'",
           part.path.text());
    }
    edits.push_back({SplitUpdatePath(part.path.text()), SetTo(part.operand)});
  });
  if (const Edit* clash = SortAndFindClash(edits)) {
    Fail(Code::kNotSingleValueField, "the filter gives the upsert two values for '{}'",
         clash->PathText());
  }
  return RewriteKeepingId(ApplyEdits(Document(), edits, workspace_), nullptr);
}

std::unique_ptr<Update> ParseUpdate(Value update, Value array_filters, Context& context) {
  const Document filters = array_filters.missing() ? Document() : array_filters.document();
  if (update.is_array()) {
    if (!filters.empty()) Fail(Code::kFailedToParse, "a pipeline cannot have arrayFilters");
    return std::make_unique<PipelineUpdate>(update, context);
  }
  const std::string_view first = update.document().First().name;
  if (first.starts_with('$') && !IsReferenceField(first)) {
    return ParseOperatorUpdate(update.document(), filters, context);
  }
  return std::make_unique<Replacement>(update.document());
}

}  // namespace gemel::document
