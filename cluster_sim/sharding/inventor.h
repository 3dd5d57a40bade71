// What the explorer asks of a sharded cluster. The workload's collections are sharded by a ranged,
// a hashed or a compound key. While clients work and servers fail, an operator moves chunks about,
// the balancer does too, and shards are added and drained.
#pragma once

#include <memory>

#include "cluster_sim/explore/inventor.h"

namespace gemel::sim::sharding {

std::unique_ptr<Inventor> MakeInventor(std::uint64_t seed);

inline constexpr std::string_view kMechanismNames[] = {"catch-up", "orphan-filter",
                                                       "two-phase-commit"};

inline constexpr std::string_view kEvents[] = {
    // Migrations, and what can become of them.
    "chunk split",
    "chunk moved",
    "writes caught up",
    "change called off",
    "change recovered",
    "stale router",
    "orphan hidden",
    "orphans deleted",
    "retry sent back",
    // Transactions across shards.
    "two-phase commit",
    "two-phase abort",
    "doubt resolved",
    "commit recovered",
    "document moved",
    // The replica sets beneath.
    "elected",
    "rolled back",
    // And that enough worked for the checkers to have something to judge.
    "read targeted",
    "read scattered",
    "read on a secondary",
    "collect succeeded",
    "transaction succeeded",
    "list succeeded",
    "swap succeeded",
    "increment succeeded",
};

}  // namespace gemel::sim::sharding
