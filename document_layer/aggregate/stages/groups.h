// The accumulated fields of $group, $bucket and $bucketAuto, such as {total: {$sum: "$price"}}.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "document_layer/aggregate/accumulators/accumulator.h"

namespace gemel::document {

class Pipeline;

struct Output {
  std::string_view name;
  Aggregate aggregate;
};

Output ParseOutput(const bson::Field& field, Context& context);

/// Adds a $group by `id`, with these outputs.
void AddGroup(ExpressionPtr id, bson::Document outputs, Pipeline& pipeline);

/// {_id: id} with the result of each accumulator, which is that of the output at its position.
bson::Document WriteGroup(bson::Value id, std::span<const Output> outputs,
                          std::span<const AccumulatorPtr> accumulators, bson::Arena& arena,
                          Context& context);

}  // namespace gemel::document
