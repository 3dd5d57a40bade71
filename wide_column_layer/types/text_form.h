// Values as text, and back.
#pragma once

#include <string>
#include <string_view>

#include "wide_column_layer/types/type.h"

namespace gemel::wide_column {

/// Reads a value of a native type from the text of a literal, without its quotes. Throws if the
/// text is not one.
std::string ParseNative(TypeKind kind, std::string_view text);

/// The inverse of ParseNative, and what CAST(value AS text) gives.
std::string FormatNative(TypeKind kind, std::string_view value);

/// Any valid value, written as a CQL literal.
std::string FormatLiteral(const Type& type, const Value& value);

}  // namespace gemel::wide_column
