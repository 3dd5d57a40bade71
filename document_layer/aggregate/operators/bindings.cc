// The operators that declare variables: $let, and the loops $map, $filter and $reduce.
#include "document_layer/aggregate/operators/operator.h"
#include "document_layer/bson/validate.h"
#include "document_layer/context.h"

namespace gemel::document {
namespace {

using bson::Value;
using Slot = Variables::Slot;

class Let final : public Expression {
 public:
  Let(Value written, Context& context) {
    static constexpr Signature kLet{16874, 16875, {{{"vars", 16876}, {"in", 16877}}}};
    const bson::Document parts = kLet.Check("$let", written);
    const Value definitions = parts.Get("vars");
    if (!definitions.is_document() && !definitions.is_array()) {
      Fail(Location(10065), "the vars of $let must be a document");
    }
    // The definitions do not see each other.
    for (const bson::Field& field : definitions.document()) {
      CheckVariableName(field.name);
      bindings_.push_back({field.name, ParseExpression(field.value, context)});
    }
    const Variables::Scope scope(context.variables);
    for (Binding& binding : bindings_) binding.slot = context.variables.Declare(binding.name);
    body_ = ParseExpression(parts.Get("in"), context);
  }

  Value Evaluate(const Frame& frame) const override {
    for (const Binding& binding : bindings_) {
      frame.context.variables.Set(binding.slot, binding.value->Evaluate(frame));
    }
    return body_->Evaluate(frame);
  }

 private:
  struct Binding {
    std::string_view name;
    ExpressionPtr value;
    Slot slot = 0;
  };

  std::vector<Binding> bindings_;
  ExpressionPtr body_;
};

/// Evaluates a body for each element of an array. Each turn has an arena to itself, so that a long
/// loop needs no more memory than a short one.
class Loop : public Expression {
 public:
  Value Evaluate(const Frame& frame) const final {
    const Value array = input_->Evaluate(frame);
    if (array.is_nullish()) return Value::Null();
    if (!array.is_array()) {
      Fail(Location(not_an_array_code_), "a loop needs an array, not {}", array.type_name());
    }
    const Value result = Run(array, frame);
    scratch_.Reset();
    return result;
  }

 protected:
  Loop(bson::Document parts, std::int32_t not_an_array_code, Context& context)
      : input_(ParseExpression(parts.Get("input"), context)),
        not_an_array_code_(not_an_array_code) {}

  void ParseBody(Value body, Value element_name, Context& context) {
    const std::string_view name = element_name.missing() ? "this" : element_name.content();
    CheckVariableName(element_name.missing() || element_name.is_string() ? name : "");
    const Variables::Scope scope(context.variables);
    element_ = context.variables.Declare(name);
    body_ = ParseExpression(body, context);
    steps_per_turn_ += std::ssize(body.content()) / kBodyBytesPerStep;
  }

  /// The result lasts until the next turn.
  Value Turn(Value element, const Frame& frame) const {
    SpendSteps(frame.context, steps_per_turn_);
    scratch_.Reset();
    frame.context.variables.Set(element_, element);
    return body_->Evaluate(frame.In(scratch_));
  }

 private:
  static constexpr std::int64_t kBodyBytesPerStep = 4096;

  virtual Value Run(Value array, const Frame& frame) const = 0;

  ExpressionPtr input_;
  std::int32_t not_an_array_code_;
  Slot element_ = 0;
  ExpressionPtr body_;
  std::int64_t steps_per_turn_ = 1;
  mutable bson::Arena scratch_;
};

class Map final : public Loop {
 public:
  static constexpr Signature kSignature{16878, 16879, {{{"input", 16880}, {"as"}, {"in", 16882}}}};

  Map(bson::Document parts, Context& context) : Loop(parts, 16883, context) {
    ParseBody(parts.Get("in"), parts.Get("as"), context);
  }

 private:
  Value Run(Value array, const Frame& frame) const override {
    ArrayResult mapped(frame);
    for (const Value element : array.elements()) mapped.Push(Turn(element, frame));
    return mapped.Finish();
  }
};

class Filter final : public Loop {
 public:
  static constexpr Signature kSignature{
      28646, 28647, {{{"input", 28648}, {"as"}, {"cond", 28650}, {"limit"}}}};

  Filter(bson::Document parts, Context& context)
      : Loop(parts, 28651, context), limit_(ParseExpression(parts.Get("limit"), context)) {
    ParseBody(parts.Get("cond"), parts.Get("as"), context);
  }

 private:
  Value Run(Value array, const Frame& frame) const override {
    if (array.document().empty()) return array;
    const std::int64_t limit = Limit(frame);
    ArrayResult kept(frame);
    for (const Value element : array.elements()) {
      if (Turn(element, frame).IsTrue()) kept.Push(element);
      if (kept.size() == limit) break;
    }
    return kept.Finish();
  }

  std::int64_t Limit(const Frame& frame) const {
    const Value written = limit_->Evaluate(frame);
    if (written.is_nullish()) return INT64_MAX;
    const std::optional<std::int32_t> limit = ExactInt32(written);
    if (!limit) Fail(Location(327391), "the limit of $filter must be a whole number of 32 bits");
    if (*limit <= 0) Fail(Location(327392), "the limit of $filter must be positive");
    return *limit;
  }

  ExpressionPtr limit_;
};

class Reduce final : public Loop {
 public:
  static constexpr Signature kSignature{
      40075, 40076, {{{"input", 40077}, {"initialValue", 40078}, {"in", 40079}}}};

  Reduce(bson::Document parts, Context& context)
      : Loop(parts, 40080, context), initial_(ParseExpression(parts.Get("initialValue"), context)) {
    const Variables::Scope scope(context.variables);
    so_far_ = context.variables.Declare("value");
    ParseBody(parts.Get("in"), Value(), context);
  }

 private:
  /// Measuring the depth takes as long as a turn, so it is done only now and then.
  static constexpr int kTurnsBetweenDepthChecks = 16;

  Value Run(Value array, const Frame& frame) const override {
    // A turn may return a part of the value before it, so two copies take turns.
    std::array<bson::OwnedValue, 2> copies;
    Value value = initial_->Evaluate(frame);
    std::size_t turns = 0;
    for (const Value element : array.elements()) {
      frame.context.variables.Set(so_far_, value);
      bson::OwnedValue& copy = copies[++turns % 2];
      copy.Assign(Turn(element, frame));
      value = copy.get();
      if (turns % kTurnsBetweenDepthChecks == 0) CheckDepth(value);
    }
    return Account(frame, frame.arena.Keep(value));
  }

  static void CheckDepth(Value value) {
    if ((value.is_document() || value.is_array()) &&
        NestsDeeperThan(value.document(), bson::kMaxDepth)) {
      Fail(Code::kOverflow, "$reduce made a value of more than {} levels", bson::kMaxDepth);
    }
  }

  ExpressionPtr initial_;
  Slot so_far_ = 0;
};

ExpressionPtr ParseLet(const Operator& /*row*/, Value written, Context& context) {
  return std::make_unique<Let>(written, context);
}

template <class Kind>
ExpressionPtr ParseLoop(const Operator& row, Value written, Context& context) {
  return std::make_unique<Kind>(Kind::kSignature.Check(row.name, written), context);
}

constexpr Operator kOperators[] = {
    {.name = "$let", .parse = ParseLet},
    {.name = "$map", .parse = ParseLoop<Map>},
    {.name = "$filter", .parse = ParseLoop<Filter>},
    {.name = "$reduce", .parse = ParseLoop<Reduce>},
};

}  // namespace

OperatorTable BindingOperators() { return kOperators; }

}  // namespace gemel::document
