// Linearizability (Herlihy and Wing, 1990): the answers must be those of one copy of the data, on
// which each operation took effect at some instant between its beginning and its end.
//
// Deciding that is a search through the orders that the history allows (Wing and Gong, 1993). It
// remembers the dead ends, which keeps it quick while only a few operations overlap.
#pragma once

#include <span>

#include "cluster_sim/checkers/history.h"

namespace gemel::sim {

/// The operations are writes, swaps and peeks of one key, which starts with no value, in the order
/// in which they began.
bool IsLinearizable(std::span<const Operation* const> operations);

}  // namespace gemel::sim
