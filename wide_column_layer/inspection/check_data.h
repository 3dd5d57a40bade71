// Reads all that one node has stored (see rows/keys.h), and makes sure that it hangs together: each
// row is whole and its values are of their columns' types, each live row can be found through each
// index, each view equals its table, and no key is left of a table or index that has gone.
//
// An index entry is only a hint, so one that has outlived its row is no fault. An index or view
// that is still being built may lack rows.
#pragma once

#include "base/clock.h"
#include "base/findings.h"
#include "storage/engine.h"
#include "wide_column_layer/rows/token.h"

namespace gemel::wide_column {

/// Writes nothing. The node of a ring must be given the ring's partitioner. Its views are then not
/// compared with their tables, since their rows lie on other nodes and may be on their way.
Findings CheckData(storage::Engine& engine, const Clock& clock,
                   const Partitioner* ring_partitioner = nullptr);

}  // namespace gemel::wide_column
