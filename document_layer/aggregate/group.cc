#include "document_layer/aggregate/group.h"

#include <unordered_map>

#include "document_layer/aggregate/accumulators.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/context.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

using bson::Value;

struct Output {
  std::string_view name;
  const AccumulatorKind* kind;
  std::unique_ptr<Expression> argument;
};

Output ParseOutput(const bson::Field& field, Context& context) {
  const auto& [name, value, bytes] = field;
  if (!value.is_document() || !value.document().First().name.starts_with('$')) {
    Fail(Location(40234), "the field '{}' of $group must be an accumulator", name);
  }
  if (name.find('.') != std::string_view::npos) Fail(Location(40235), "'{}' holds a dot", name);
  if (name.starts_with('$')) Fail(Location(40236), "'{}' starts with '$'", name);
  if (value.document().CountFields() > 1) Fail(Location(40238), "'{}' has two accumulators", name);
  const bson::Field call = value.document().First();
  if (call.value.is_array()) Fail(Location(40237), "{} takes one argument", call.name);
  return {name, &FindAccumulator(call.name), ParseExpression(call.value, context)};
}

class Group final : public Stage {
 public:
  Group(StagePtr input, bson::Document fields, Context& context)
      : Stage("GROUP", std::move(input)), context_(context) {
    for (const bson::Field& field : fields) {
      if (field.name == "_id") {
        id_ = ParseExpression(field.value, context);
      } else {
        outputs_.push_back(ParseOutput(field, context));
      }
    }
    if (id_ == nullptr) Fail(Location(15955), "$group needs an _id");
  }

 private:
  Pull Produce(Row& row) override {
    while (!input_ended_) {
      const Pull pull = input().Next(row);
      if (pull == Pull::kYield) return pull;
      input_ended_ = pull == Pull::kEnd;
      if (!input_ended_) Accumulate(row.document);
    }
    if (returned() == std::ssize(ids_)) return Pull::kEnd;
    if (context_.budget.spent()) return Pull::kYield;
    context_.budget.Spend();
    row = {Result(returned())};
    return Pull::kRow;
  }

  void Accumulate(bson::Document document) {
    arena_.Reset();
    const Frame frame{document, arena_, context_};
    const Value id = id_->Evaluate(frame);
    std::size_t next = GroupOf(id.missing() ? Value::Null() : id) * outputs_.size();
    for (const Output& output : outputs_)
      accumulators_[next++]->Add(output.argument->Evaluate(frame));
  }

  std::size_t GroupOf(Value id) {
    key_.clear();
    bson::AppendKey(key_, id, context_.collator());
    const auto [entry, is_new] = groups_.try_emplace(key_, ids_.size());
    if (is_new) {
      ids_.emplace_back(id);
      for (const Output& output : outputs_) {
        accumulators_.push_back(output.kind->make(context_.collator()));
      }
    }
    return entry->second;
  }

  bson::Document Result(std::size_t group) {
    arena_.Reset();
    bson::Builder result(arena_.NewBuffer());
    result.Add("_id", ids_[group].get());
    std::size_t next = group * outputs_.size();
    for (const Output& output : outputs_)
      result.Add(output.name, accumulators_[next++]->Result(arena_));
    return result.Finish();
  }

  Context& context_;
  std::unique_ptr<Expression> id_;
  std::vector<Output> outputs_;

  std::unordered_map<std::string, std::size_t> groups_;
  std::vector<bson::OwnedValue> ids_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;  // Those of each group in turn.
  bool input_ended_ = false;
  std::string key_;
  bson::Arena arena_;
};

}  // namespace

StagePtr MakeGroup(StagePtr input, Value operand, Context& context) {
  if (!operand.is_document()) Fail(Location(15947), "$group takes a document");
  return std::make_unique<Group>(std::move(input), operand.document(), context);
}

}  // namespace gemel::document
