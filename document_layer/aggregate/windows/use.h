// What the files that define window functions share.
#pragma once

#include "document_layer/aggregate/windows/functions.h"
#include "document_layer/error.h"

namespace gemel::document {

using WindowFunctionPtr = std::unique_ptr<WindowFunction>;

/// One function as it was written.
struct WindowUse {
  std::string_view name;
  bson::Value operand;
  bson::Value written_window;
  const SortOrder& order;
  Context& context;

  ExpressionPtr Parse(bson::Value written) const { return ParseExpression(written, context); }
  Window window() const { return {written_window, order, context}; }

  void RefuseWindow(Code code) const {
    if (!written_window.missing()) Fail(code, "{} takes no window", name);
  }
};

// curves.cc
WindowFunctionPtr MakeLinearFill(const WindowUse& use);
WindowFunctionPtr MakeDerivative(const WindowUse& use);
WindowFunctionPtr MakeIntegral(const WindowUse& use);

}  // namespace gemel::document
