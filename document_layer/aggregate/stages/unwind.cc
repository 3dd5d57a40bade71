// $unwind: a copy of each document for each element of one of its arrays.
#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/stages/gathering.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;

struct Options {
  Path path;
  std::optional<Path> position_path;
  bool keeps_empty = false;
  /// The stage before it is the $lookup that makes the array.
  bool follows_lookup = false;
};

Options ParseOptions(Value operand) {
  if (!operand.is_string() && !operand.is_document()) {
    Fail(Location(15981), "$unwind takes a path or a document");
  }
  Options options;
  std::string_view path = operand.is_string() ? operand.string() : "";
  for (const auto& [name, value, bytes] : operand.is_document() ? operand.document() : Document()) {
    if (name == "path") {
      if (!value.is_string()) Fail(Location(28808), "the path of $unwind must be a string");
      path = value.string();
    } else if (name == "preserveNullAndEmptyArrays") {
      if (!value.is_bool()) Fail(Location(28809), "{} must be a bool", name);
      options.keeps_empty = value.boolean();
    } else if (name == "includeArrayIndex") {
      if (!value.is_string() || value.string().empty()) Fail(Location(28810), "{} is a name", name);
      if (value.string().starts_with('$')) Fail(Location(28822), "{} cannot start with '$'", name);
      SplitFieldPath(value.string());
      options.position_path = Path(value.string());
    } else {
      Fail(Location(28811), "$unwind has no option '{}'", name);
    }
  }
  if (path.empty()) Fail(Location(28812), "$unwind needs a path");
  if (!path.starts_with('$')) Fail(Location(28818), "the path of $unwind must start with '$'");
  SplitFieldPath(path.substr(1));
  options.path = Path(path.substr(1));
  return options;
}

GatheringStage& NearestGathering(Stage& stage) {
  auto* gathering = dynamic_cast<GatheringStage*>(&stage);
  return gathering != nullptr ? *gathering : NearestGathering(*stage.upstream());
}

class Unwind final : public Stage {
 public:
  Unwind(StagePtr input, const Options& options, Context& context)
      : Stage("$unwind", std::move(input)), options_(options), budget_(context.budget) {
    if (!options.follows_lookup) return;
    lookup_ = &NearestGathering(Stage::input());
    lookup_->GivePieces();
  }

 private:
  Pull Produce(Row& row) override {
    arena_.Reset();
    while (element_ == std::default_sentinel) {
      if (const Pull pull = input().Next(row); pull != Pull::kRow) return pull;
      const Value value = NestedField(row.document, options_.path);
      if (value.is_array() && !value.document().empty()) {
        held_ = row.document.bytes();
        element_ = NestedField(Document(held_), options_.path).elements().begin();
        position_ = lookup_ != nullptr ? lookup_->first_position() : 0;
      } else if (options_.keeps_empty || (!value.is_array() && !value.is_nullish())) {
        if (value.is_array())
          row.document = WithNestedField(row.document, options_.path, {}, arena_);
        return Emit(row, row.document, Value::Null());
      }
    }
    if (budget_.spent()) return Pull::kYield;
    budget_.Spend();
    const Document unwound = WithNestedField(Document(held_), options_.path, *element_, arena_);
    ++element_;
    return Emit(row, unwound, position_++);
  }

  Pull Emit(Row& row, Document document, Value position) {
    row.document = options_.position_path
                       ? WithNestedField(document, *options_.position_path, position, arena_)
                       : document;
    return Pull::kRow;
  }

  const Options& options_;
  Budget& budget_;
  GatheringStage* lookup_ = nullptr;
  std::string held_;
  bson::Iterator<Value> element_ = bson::Elements(Document()).begin();
  std::int64_t position_ = 0;
  bson::Arena arena_;
};

}  // namespace

void CompileUnwind(Value operand, Pipeline& pipeline) {
  Options options = ParseOptions(operand);
  const std::span<const Step> steps = pipeline.steps();
  options.follows_lookup = !steps.empty() && steps.back().name == "$lookup" &&
                           steps.back().overwrites.front() == options.path.text();
  Reads changed{.fields = {options.path.head()}};
  if (options.position_path) changed.AddPath(options.position_path->text());
  pipeline.Add(
      {.open = Opener<Unwind>(options, pipeline.context()),
       .reads = changed,
       .copies_documents = true,
       .preserves = [changed](std::string_view field) { return !changed.fields.contains(field); }});
}

}  // namespace gemel::document
