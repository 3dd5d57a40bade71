// The order of each type's values, written once, as bytes that sort the same way.
//
// Clustering keys, the elements of sets and maps, and every comparison in a WHERE or IF clause go
// through these sort keys. None is a prefix of another, so they can be joined, and inverting one
// reverses its order. Each starts with a byte that puts null first, then the empty value.
//
// Values that Cassandra holds equal, such as the decimals 2.0 and 2.00, have one sort key. So sort
// keys are never decoded: the value as it was written is stored beside its key.
#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "wide_column_layer/types/type.h"

namespace gemel::wide_column {

/// The value must be valid.
void AppendSortKey(std::string& key, const Type& type, const Value& value);

std::string SortKey(const Type& type, const Value& value);

std::strong_ordering Compare(const Type& type, std::string_view a, std::string_view b);

}  // namespace gemel::wide_column
