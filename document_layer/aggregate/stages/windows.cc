// $setWindowFields, and $fill, which is shorthand for it.
//
// One sort, by partition and then by sortBy, brings each partition together. The sorter keeps the
// documents, on disk if need be, so a partition in memory is only a list of where they are.
#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/limits.h"
#include "document_layer/aggregate/stages/stages.h"
#include "document_layer/aggregate/windows/functions.h"
#include "document_layer/arguments.h"
#include "document_layer/plan/sorter.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Type;
using bson::Value;

struct WindowPlan {
  struct Output {
    std::unique_ptr<WindowFunction> function;
    Variables::Slot slot;
  };

  ExpressionPtr partition;
  SortOrder order;
  std::vector<Output> outputs;
  /// An $addFields that reads each output from its variable.
  std::optional<Projection> writer;
};

class Windows final : public BlockingStage {
 public:
  Windows(StagePtr input, WindowPlan& plan, Context& context)
      : BlockingStage("$setWindowFields", std::move(input), context),
        plan_(plan),
        sorter_(std::nullopt, context.allow_disk_use) {}

 private:
  /// An item's tag is the size of the part of its key that is the partition's.
  static std::string_view PartitionKey(const Sorter::Item& item) {
    return item.key.substr(0, item.tag);
  }

  void Absorb(Document document) override {
    arena_.Reset();
    const Value partition = plan_.partition->Evaluate({document, arena_, context()});
    if (partition.is_array()) Fail(Code::kTypeMismatch, "a partition's key must not be an array");
    key_.clear();
    AppendKeyPart(key_, partition, storage::Order::kAscending, context().collator());
    const std::size_t partition_key_size = key_.size();
    if (!plan_.order.empty()) key_ += plan_.order.KeyOf(document);
    sorter_.Add(key_, document.bytes(), partition_key_size);
  }

  Pull Emit(Row& row) override {
    if (is_gathered_ && position_ == partition_.size()) {
      partition_.members.clear();
      position_ = 0;
      is_gathered_ = false;
    }
    if (!is_gathered_ && !GatherPartition()) return Pull::kYield;
    if (partition_.members.empty()) return Pull::kEnd;

    arena_.Reset();
    const Frame frame{partition_.members[position_].document, arena_, context()};
    for (const WindowPlan::Output& output : plan_.outputs) {
      context().variables.Set(output.slot, output.function->At(partition_, position_, frame));
    }
    ++position_;
    row = {CheckIntermediate(plan_.writer->Apply(frame.root), context())};
    return Pull::kRow;
  }

  /// Returns false if it must yield.
  bool GatherPartition() {
    if (!waiting_) waiting_ = sorter_.Next();
    if (waiting_ && partition_.members.empty()) key_ = PartitionKey(*waiting_);
    for (; waiting_ && PartitionKey(*waiting_) == key_; waiting_ = sorter_.Next()) {
      if (!Spend()) return false;
      partition_.members.push_back({Document(waiting_->payload), waiting_->key});
    }
    is_gathered_ = true;
    return true;
  }

  void Describe(bson::Builder& out, bool with_counts) const override {
    if (with_counts) out.Add("usedDisk", sorter_.used_disk());
  }

  WindowPlan& plan_;
  bson::Arena arena_;
  std::string key_;
  Sorter sorter_;
  std::optional<Sorter::Item> waiting_;
  Partition partition_;
  bool is_gathered_ = false;
  std::size_t position_ = 0;
};

void ParseOutputs(Document outputs, WindowPlan& plan, Context& context) {
  for (const auto& [path, written, bytes] : outputs) {
    const Document function = RequireDocument(written, Code::kFailedToParse, "a window function");
    plan.outputs.push_back({ParseWindowFunction(function, plan.order, context)});
  }
  const Variables::Scope scope(context.variables);
  bson::Builder fields(context.constants.NewBuffer());
  std::size_t number = 0;
  for (const bson::Field& field : outputs) {
    const std::string& reference = context.constants.NewBuffer() =
        fmt::format("$$output{}", number);
    plan.outputs[number++].slot = context.variables.Declare(std::string_view(reference).substr(2));
    fields.Add(field.name, reference);
  }
  try {
    plan.writer.emplace(Projection::ForAddFields(fields.Finish(), context));
  } catch (const Error& error) {
    const bool is_collision = error.code() == Location(40176);
    throw Error(is_collision ? Location(6307900) : error.code(), error.what());
  }
}

Value FieldReference(std::string_view path, bson::Arena& arena) {
  return arena.NewBuffer().append("$").append(path);
}

/// The expression that stands for $fill's partitionByFields.
Value PartitionOfFields(Value paths, bson::Arena& arena) {
  Document partition;
  for (const Value written : paths.elements()) {
    const Path path =
        FieldPathOf(RequireString(written, Code::kTypeMismatch, "a partition's field"));
    partition = WithNestedField(partition, path, FieldReference(path.text(), arena), arena);
  }
  return partition;
}

}  // namespace

void CompileSetWindowFields(Value operand, Pipeline& pipeline) {
  Context& context = pipeline.context();
  Arguments arguments(RequireDocument(operand, Code::kFailedToParse, "$setWindowFields"),
                      "$setWindowFields");
  WindowPlan plan{ParseExpression(arguments.Take("partitionBy"), context),
                  SortOrder(arguments.TakeDocument("sortBy"), context.collator())};
  arguments.Take("output");
  arguments.Finish();
  const Document outputs = arguments.Require("output", Type::kDocument).document();
  ParseOutputs(outputs, plan, context);

  Step step{.copies_documents = true};
  for (const Path path : plan.order.paths()) step.reads.AddPath(path.text());
  for (const bson::Field& field : outputs) step.overwrites.push_back(field.name);
  step.open = Opener<Windows>(std::move(plan), context);
  pipeline.Add(std::move(step));
}

void CompileFill(Value operand, Pipeline& pipeline) {
  bson::Arena& arena = pipeline.context().constants;
  Arguments arguments(RequireDocument(operand, Code::kFailedToParse, "$fill"), "$fill");
  Value partition = arguments.Take("partitionBy");
  const Value partition_paths = arguments.Take("partitionByFields", Type::kArray);
  const Value sort = arguments.Take("sortBy", Type::kDocument);
  const Document outputs = arguments.Require("output", Type::kDocument).document();
  arguments.Finish();
  if (!partition.is_nullish() && !partition.is_string() && !partition.is_document()) {
    Fail(Code::kTypeMismatch, "the partitionBy of $fill is a path or a document");
  }
  if (!partition_paths.missing()) {
    if (!partition.missing()) Fail(Location(6050204), "$fill has two ways to partition");
    partition = PartitionOfFields(partition_paths, arena);
  }

  bson::Builder by_method(arena.NewBuffer());
  bson::Builder by_value(arena.NewBuffer());
  for (const auto& [path, written, bytes] : outputs) {
    const Document how = RequireDocument(written, Location(6050200), "an output of $fill");
    if (how.empty()) continue;
    const auto [way, argument, way_bytes] = how.First();
    if (how.CountFields() != 1 || (way != "method" && way != "value")) {
      Fail(Location(6050201), "an output of $fill has either a method or a value");
    }
    if (way == "value") {
      by_value.OpenDocument(path)
          .OpenArray("$ifNull")
          .Push(FieldReference(path, arena))
          .Push(argument);
      continue;
    }
    const std::string_view method = RequireString(argument, Code::kTypeMismatch, "the method");
    if (method != "locf" && method != "linear") Fail(Location(6050202), "no method '{}'", method);
    by_method.OpenDocument(path).Add(method == "locf" ? "$locf" : "$linearFill",
                                     FieldReference(path, arena));
  }
  if (const Document functions = by_method.Finish(); !functions.empty()) {
    pipeline.AddStage(
        "$setWindowFields",
        MakeDocument(arena, {{"partitionBy", partition}, {"sortBy", sort}, {"output", functions}}));
  }
  pipeline.AddStage("$addFields", by_value.Finish());
}

}  // namespace gemel::document
