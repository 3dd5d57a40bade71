// The query operators that are a plain test of one value. Each function checks its operand and
// returns the test.
#pragma once

#include <functional>

#include "document_layer/bson/value.h"

namespace gemel::document {

using ValueTest = std::function<bool(bson::Value)>;

ValueTest RegexTest(bson::Regex regex);

/// The operand is a type's name or number, "number", or an array of those.
ValueTest TypeTest(bson::Value operand);

ValueTest ModTest(bson::Value operand);

ValueTest BitsAllSetTest(bson::Value operand);
ValueTest BitsAllClearTest(bson::Value operand);
ValueTest BitsAnySetTest(bson::Value operand);
ValueTest BitsAnyClearTest(bson::Value operand);

}  // namespace gemel::document
