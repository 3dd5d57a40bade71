#include "document_layer/aggregate/accumulators.h"

#include "document_layer/bson/arithmetic.h"
#include "document_layer/bson/decimal.h"
#include "document_layer/error.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Type;
using bson::Value;

/// Each kind of number is summed apart, with bits to spare, and rounded once at the end.
class Sum : public Accumulator {
 public:
  void Add(Value value) override {
    if (!value.is_number()) return;
    ++count_;
    if (value.type() != type_) type_ = WiderType(type_, value.type());
    if (value.is_integer()) {
      integers_ += value.integer();
    } else if (value.type() == Type::kDouble) {
      reals_ += value.real();
    } else {
      decimals_ = decimals_ + value.decimal();
    }
  }

  Value Result(bson::Arena& arena) const override {
    const auto real = static_cast<double>(reals_ + integers_);
    const auto integer = static_cast<std::int64_t>(integers_);
    const bool is_whole = reals_ == 0 && integer == integers_;
    if (type_ == Type::kDecimal) {
      return arena.Keep(decimals_ +
                        (is_whole ? bson::Decimal(integer) : bson::Decimal::FromDouble(real)));
    }
    if (type_ == Type::kDouble || !is_whole) return real;
    return type_ == Type::kInt32 ? Value::Integer(integer) : Value(integer);
  }

 protected:
  std::int64_t count() const { return count_; }

 private:
  Type type_ = Type::kInt32;
  std::int64_t count_ = 0;
  __int128_t integers_ = 0;
  long double reals_ = 0;
  bson::Decimal decimals_;
};

class Average final : public Sum {
  Value Result(bson::Arena& arena) const override {
    if (count() == 0) return Value::Null();
    const Value sum = Sum::Result(arena);
    if (sum.type() == Type::kDecimal) return arena.Keep(sum.decimal() / bson::Decimal(count()));
    return sum.ToDouble() / static_cast<double>(count());
  }
};

template <bool Greatest>
class Extreme final : public Accumulator {
 public:
  explicit Extreme(const bson::Collator* collator) : before_{collator} {}

  void Add(Value value) override {
    const Value best = best_.get();
    if (value.is_nullish()) return;
    if (best.is_null() || (Greatest ? before_(best, value) : before_(value, best)))
      best_.Assign(value);
  }
  Value Result(bson::Arena& /*arena*/) const override { return best_.get(); }

 private:
  bson::Less before_;
  bson::OwnedValue best_{Value::Null()};
};

template <class Kind>
std::unique_ptr<Accumulator> Make(const bson::Collator* collator) {
  if constexpr (std::is_default_constructible_v<Kind>) {
    return std::make_unique<Kind>();
  } else {
    return std::make_unique<Kind>(collator);
  }
}

constexpr AccumulatorKind kAccumulators[] = {
    {"$sum", Make<Sum>},
    {"$avg", Make<Average>},
    {"$min", Make<Extreme<false>>},
    {"$max", Make<Extreme<true>>},
};

}  // namespace

const AccumulatorKind& FindAccumulator(std::string_view name) {
  const AccumulatorKind* kind = FindRow(kAccumulators, name);
  if (kind == nullptr) Unsupported(fmt::format("the accumulator {}", name));
  return *kind;
}

}  // namespace gemel::document
