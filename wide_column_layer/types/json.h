// Values as JSON, for SELECT JSON, INSERT JSON, toJson() and fromJson().
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wide_column_layer/types/type.h"

namespace gemel::wide_column {

std::string JsonString(std::string_view text);
std::string ToJson(const Type& type, const Value& value);

/// Parsed JSON. A number keeps its text, because only the column's type says how to read it.
struct Json {
  enum class Kind { kNull, kBoolean, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  std::string text;
  std::vector<std::string> keys;  // Of an object.
  std::vector<Json> items;        // Of an array or object.
};

/// These throw if the text is not JSON, or the JSON is not a value of the type.
Json ParseJson(std::string_view text);
OwnedValue FromJson(const Type& type, const Json& json);

/// A key that names a column or field follows CQL's rule: lower case, unless in double quotes.
std::string NameOfJsonKey(std::string_view key);
std::string JsonKeyOfName(std::string_view name);

}  // namespace gemel::wide_column
