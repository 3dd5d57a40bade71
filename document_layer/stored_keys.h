// A collection's keys as they lie in the engine (see store/layout.h), put into words.
#pragma once

#include <optional>

#include "base/stored_keys.h"

namespace gemel::document {

class Database;

/// Each document is followed by its index entries. A write replaces a document and a delete leaves
/// nothing, so the list ends with the one place that remembers them: the latest of the oplog.
/// Nothing if there is no such collection.
std::optional<KeyListing> ListKeys(Database& database, const KeyQuery& query);

}  // namespace gemel::document
