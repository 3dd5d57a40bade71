// The aggregate functions. Each skips nulls, and gives a value of its argument's own type, so that
// the sum of two smallints may wrap around.
#include <cmath>

#include "wide_column_layer/cql/functions.h"
#include "wide_column_layer/types/numbers.h"
#include "wide_column_layer/types/ordering.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

class First final : public Accumulator {
 public:
  void Add(const Value& value) override {
    if (!std::exchange(is_set_, true)) first_ = value;
  }
  OwnedValue Total() const override { return first_; }

 private:
  bool is_set_ = false;
  OwnedValue first_;
};

class Counter final : public Accumulator {
 public:
  void Add(const Value& value) override { count_ += value ? 1 : 0; }
  OwnedValue Total() const override { return Serialize(count_); }

 private:
  std::int64_t count_ = 0;
};

class Extreme final : public Accumulator {
 public:
  Extreme(TypePtr type, bool greatest) : type_(std::move(type)), greatest_(greatest) {}

  void Add(const Value& value) override {
    if (!value) return;
    if (!best_ ||
        (greatest_ ? Compare(*type_, *value, *best_) > 0 : Compare(*type_, *value, *best_) < 0)) {
      best_ = value;
    }
  }
  OwnedValue Total() const override { return best_; }

 private:
  TypePtr type_;
  bool greatest_;
  OwnedValue best_;
};

// A sum, or an average. Over no numbers, both are zero.
class Summing : public Accumulator {
 public:
  Summing(TypeKind kind, bool averages) : kind(kind), averages(averages) {}

  void Add(const Value& value) final {
    if (!value || value->empty()) return;
    ++count;
    AddNumber(*value);
  }

 protected:
  virtual void AddNumber(std::string_view number) = 0;
  std::int64_t divisor() const { return averages && count > 0 ? count : 1; }

  TypeKind kind;
  bool averages;
  std::int64_t count = 0;
};

class IntegerSum final : public Summing {
 public:
  using Summing::Summing;
  OwnedValue Total() const override {
    return FromInteger(kind, static_cast<std::int64_t>(sum_ / divisor()));
  }

 private:
  void AddNumber(std::string_view number) override { sum_ += ToInteger(number); }

  __int128_t sum_ = 0;
};

// Kahan's summation, step for step as Cassandra does it, so that the last digit agrees.
class FloatingSum final : public Summing {
 public:
  using Summing::Summing;
  OwnedValue Total() const override {
    const double compensated = sum_ + compensation_;
    const double sum = std::isnan(compensated) && std::isinf(plain_sum_) ? plain_sum_ : compensated;
    return ConvertNumber({kDouble, Serialize(sum / divisor())}, kind);
  }

 private:
  void AddNumber(std::string_view bytes) override {
    const double number =
        kind == kFloat ? LoadBig<float>(bytes.data()) : LoadBig<double>(bytes.data());
    plain_sum_ += number;
    const double corrected = number - compensation_;
    const double rounded = sum_ + corrected;
    compensation_ = (rounded - sum_) - corrected;
    sum_ = rounded;
  }

  double sum_ = 0;
  double compensation_ = 0;
  double plain_sum_ = 0;
};

// For varints and decimals. An average of decimals is kept as it goes, rounded at every step.
class UnboundedSum final : public Summing {
 public:
  UnboundedSum(TypeKind kind, bool averages)
      : Summing(kind, averages), total_(*ParseNumeric(kind, "0")) {}

  OwnedValue Total() const override {
    if (kind == kDecimal) return total_;
    return Calculate('/', {kind, total_}, {kBigint, Serialize(divisor())});
  }

 private:
  void AddNumber(std::string_view number) override {
    std::string step(number);
    if (kind == kDecimal && averages) {
      step = DivideKeepingScale(Calculate('-', {kind, number}, {kind, total_}), count);
    }
    total_ = Calculate('+', {kind, total_}, {kind, step});
  }

  std::string total_;
};

template <class State, class... Parameters>
MakeAccumulator Maker(const Parameters&... parameters) {
  return [=] { return std::make_unique<State>(parameters...); };
}

Function SumOf(TypeKind kind, bool averages) {
  Function function{{Native(kind)}, Native(kind)};
  if (kind == kFloat || kind == kDouble) {
    function.make_accumulator = Maker<FloatingSum>(kind, averages);
  } else if (kind == kVarint || kind == kDecimal) {
    function.make_accumulator = Maker<UnboundedSum>(kind, averages);
  } else {
    function.make_accumulator = Maker<IntegerSum>(kind, averages);
  }
  return function;
}

}  // namespace

std::unique_ptr<Accumulator> MakeFirst() { return std::make_unique<First>(); }

Overloads CountRows(const CallSite&) {
  return {{.result = Native(kBigint), .make_accumulator = Maker<Counter>()}};
}

Overloads Count(const CallSite& call) {
  return {{{call.argument_type(0)}, Native(kBigint), nullptr, Maker<Counter>()}};
}

Overloads MinOrMax(const CallSite& call) {
  const TypePtr type = call.argument_type(0);
  return {{{type}, type, nullptr, Maker<Extreme>(type, call.name.ends_with("max"))}};
}

Overloads SumOrAverage(const CallSite& call) {
  Overloads overloads;
  for (const NativeTypeInfo& info : NativeTypes()) {
    if (IsNumeric(info.kind)) overloads.push_back(SumOf(info.kind, call.name == "avg"));
  }
  return overloads;
}

Overloads AggregateOfCollection(const CallSite& call) {
  const TypePtr type = call.argument_type(0);
  if (type->kind != kList && type->kind != kSet) return {};
  const TypePtr& element = type->parts[0];
  const bool sums = call.name.ends_with("sum") || call.name.ends_with("avg");
  if (sums && !IsNumeric(element->kind)) return {};

  const MakeAccumulator make =
      sums ? SumOf(element->kind, call.name.ends_with("avg")).make_accumulator
           : Maker<Extreme>(element, call.name.ends_with("max"));
  return {{{type}, element, [=](Arguments arguments, Scope&) -> OwnedValue {
             if (!arguments[0]) return std::nullopt;
             const auto accumulator = make();
             for (const Value& part : Unpack(*type, *arguments[0])) accumulator->Add(part);
             return accumulator->Total();
           }}};
}

}  // namespace gemel::wide_column
