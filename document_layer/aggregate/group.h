#pragma once

#include "document_layer/plan/stage.h"

namespace gemel::document {

struct Context;

/// $group, by hashing. Groups come out in the order in which they were first seen.
StagePtr MakeGroup(StagePtr input, bson::Value operand, Context& context);

}  // namespace gemel::document
