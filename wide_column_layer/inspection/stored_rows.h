// Stored rows as they are, with the timestamps and tombstones that a query keeps to itself.
#pragma once

#include <optional>
#include <string_view>

#include "base/stored_keys.h"
#include "storage/engine.h"
#include "wide_column_layer/rows/cell.h"

namespace gemel::wide_column {

class Node;

/// `deleted_at` is the newest partition or range tombstone over the row.
StoredKey ExplainRow(const Table& table, std::string_view key, std::string_view row, Seconds now,
                     Timestamp deleted_at = kNoTimestamp);

/// Nothing if the node has no such table. Throws if the query's key is not one of the table's.
std::optional<KeyListing> ListKeys(Node& node, const storage::Reader& engine,
                                   const KeyQuery& query);

}  // namespace gemel::wide_column
