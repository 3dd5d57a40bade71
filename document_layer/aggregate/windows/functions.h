// The functions of $setWindowFields. Most are accumulators that slide along the partition, taking
// each document in and out once. The rest depend on a document's position.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "document_layer/aggregate/windows/window.h"

namespace gemel::document {

class WindowFunction {
 public:
  virtual ~WindowFunction() = default;

  /// Is called for each position of a partition in turn, so position 0 starts a new one. `frame` is
  /// that document's.
  virtual bson::Value At(const Partition& partition, std::size_t position, const Frame& frame) = 0;
};

/// `written` is such as {$sum: "$price", window: {documents: [-1, 1]}}.
std::unique_ptr<WindowFunction> ParseWindowFunction(bson::Document written, const SortOrder& order,
                                                    Context& context);

/// The functions that are supported.
std::vector<std::string_view> WindowFunctionNames();

}  // namespace gemel::document
