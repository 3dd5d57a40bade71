// Accumulators fold the values of one group into one.
#pragma once

#include <memory>
#include <string_view>

#include "document_layer/bson/builder.h"
#include "document_layer/bson/compare.h"

namespace gemel::document {

class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// The value may be missing, and lasts only for the call.
  virtual void Add(bson::Value value) = 0;
  virtual bson::Value Result(bson::Arena& arena) const = 0;
};

struct AccumulatorKind {
  std::string_view name;
  std::unique_ptr<Accumulator> (*make)(const bson::Collator* collator);
};

/// Fails if there is none of this name.
const AccumulatorKind& FindAccumulator(std::string_view name);

}  // namespace gemel::document
