#pragma once

#include <string>

#include "document_layer/bson/value.h"

namespace gemel::shell {

/// As mongosh prints a value: on one line if that is short, and otherwise a field to a line.
///
/// Unlike bson::ToText it can be pasted into mongosh, and like mongosh it shows 1.0 as 1.
std::string ToMongosh(document::bson::Value value);

/// As JavaScript turns a number into a string.
std::string NumberText(double number);

}  // namespace gemel::shell
