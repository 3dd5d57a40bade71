// $jsonSchema: draft 4 of JSON Schema, less references and formats and plus `bsonType`, as MongoDB
// has it. A schema compiles to a test of one value. A keyword about one type, such as `minLength`,
// passes every value of another type.
#pragma once

#include "document_layer/query/value_tests.h"

namespace gemel::document {

ValueTest JsonSchemaTest(bson::Value schema);

}  // namespace gemel::document
