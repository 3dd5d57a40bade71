#pragma once

#include <string>

#include "wide_column_layer/schema/schema.h"
#include "wide_column_layer/types/notation.h"

namespace gemel::wide_column {

/// The key that is stored once a table has had a partition or range tombstone.
inline std::string WideTombstoneMarkOf(const Table& table) { return Serialize(table.id); }

}  // namespace gemel::wide_column
