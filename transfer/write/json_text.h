// Values as compact Extended JSON. The common types are written here, since libbson is several
// times slower and prints 7.9 as 7.9000000000000003553; the rare ones are left to it.
#pragma once

#include <optional>
#include <string>

#include "document_layer/bson/text.h"
#include "transfer/records.h"

namespace gemel::transfer {

/// Throws BadRecord if a string is not UTF-8.
void AppendJson(std::string& out, bson::Value value,
                bson::JsonForm form = bson::JsonForm::kRelaxed);

/// A string, a number, a truth value, a date in ISO 8601 or an ObjectId's digits, with no quotes or
/// wrapper. False, having written nothing, for any other type.
bool AppendPlain(std::string& out, bson::Value value);

/// AppendPlain if it can, and otherwise AppendJson.
std::string PlainOrJson(bson::Value value);

}  // namespace gemel::transfer
