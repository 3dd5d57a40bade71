// The update operators. Each checks its operand once and returns the change that it makes to a
// field.
#pragma once

#include <span>
#include <string_view>

#include "document_layer/update/edits.h"

namespace gemel::document {

struct Context;

struct Modifier {
  std::string_view name;
  /// Null for $rename, which is two edits and depends on the document.
  Change (*parse)(bson::Value operand, Context& context);
  Reach reach = Reach::kCreates;
};

std::span<const Modifier> Modifiers();

}  // namespace gemel::document
