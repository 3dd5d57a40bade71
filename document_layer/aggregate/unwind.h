#pragma once

#include "document_layer/plan/stage.h"

namespace gemel::document {

struct Context;

/// $unwind: a copy of each document for each element of one of its arrays.
StagePtr MakeUnwind(StagePtr input, bson::Value operand, Context& context);

}  // namespace gemel::document
