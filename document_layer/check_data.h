// Reads all that the document database has stored (see store/layout.h), and makes sure that it
// hangs together: each document is BSON, each index has just the entries that its documents call
// for, and no key is left of a collection or index that has gone.
//
// A crash may leave an index half built. The next start drops it, so it is passed over here.
#pragma once

#include "base/findings.h"
#include "storage/engine.h"

namespace gemel::document {

Findings CheckData(const storage::Reader& reader);

}  // namespace gemel::document
