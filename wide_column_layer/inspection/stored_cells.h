// An HBase table's entries as they are stored, with the markers and versions that a read leaves
// out.
#pragma once

#include <optional>

#include "base/stored_keys.h"
#include "wide_column_layer/hbase/database.h"

namespace gemel::hbase {

/// Family by family. The query's key is a row, and its limit counts entries. Nothing if there is no
/// such table.
std::optional<KeyListing> ListKeys(const Database& database, const storage::Reader& engine,
                                   const KeyQuery& query);

}  // namespace gemel::hbase
