// The parts of a stored key, in CQL's terms.
//
// A tombstone has no values, only a key, and sort keys are not made to be read back (see
// types/ordering.h). The usual types can be all the same. The others are shown as their bytes.
#pragma once

#include <string>
#include <string_view>

#include "storage/key_range.h"
#include "wide_column_layer/schema/schema.h"

namespace gemel::wide_column {

/// A literal, cut short if it is long.
std::string ShowValue(const Type& type, const Value& value);
std::string ShowSortKey(const Type& type, std::string_view sort_key);

/// "station = 1", for any key of the partition.
std::string ShowPartition(const Table& table, std::string_view key);
/// "at = 7". `stored_values` are those of the row's kRowClustering cell, if it has one.
std::string ShowClustering(const Table& table, std::string_view row_key,
                           std::string_view stored_values = {});
/// "from before at = 10 to the end".
std::string ShowRange(const Table& table, const storage::KeyRange& rows);

}  // namespace gemel::wide_column
