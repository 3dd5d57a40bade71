// An accumulator folds many values into one. The same ones serve a group, a window, and the
// elements of an array: $sum is all of {$group: {n: {$sum: 1}}} and {$sum: "$prices"}.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "document_layer/aggregate/expression.h"
#include "document_layer/bson/compare.h"

namespace gemel::document {

class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// The value may be missing, and lasts only for the call.
  virtual void Add(bson::Value value) = 0;
  /// Takes back the earliest value that is still in. It is called only if the settings say so.
  virtual void Remove(bson::Value oldest);
  /// The result lasts until the next change, and no longer than the arena.
  virtual bson::Value Result(bson::Arena& arena) = 0;

  /// The memory that it holds besides itself.
  std::size_t size_bytes() const { return size_bytes_; }

 protected:
  /// Fails past the memory budget: one accumulator cannot spill to disk.
  void SetSize(std::size_t size_bytes);

 private:
  std::size_t size_bytes_ = 0;
};

using AccumulatorPtr = std::unique_ptr<Accumulator>;

struct AccumulatorSettings {
  const bson::Collator* collator = nullptr;
  /// Whether values will be removed too, which for most takes more memory.
  bool slides = false;
  /// How many values $firstN and its kind keep.
  std::int64_t n = 1;
  /// Those of $percentile.
  std::span<const double> fractions;
};

/// A use of an accumulator, such as {$firstN: {input: "$score", n: 3}}, compiled.
struct Aggregate {
  /// Evaluates `n` in `frame`.
  AccumulatorPtr Start(const Frame& frame, bool slides = false) const;

  AccumulatorPtr (*make)(const AccumulatorSettings&) = nullptr;
  ExpressionPtr input;
  ExpressionPtr n;  // Null unless the accumulator takes it.
  std::vector<double> fractions;
};

bool IsAccumulator(std::string_view name);
/// The name must be that of an accumulator.
Aggregate ParseAggregate(std::string_view name, bson::Value operand, Context& context);

/// The accumulators that are supported.
std::vector<std::string_view> AccumulatorNames();

}  // namespace gemel::document
