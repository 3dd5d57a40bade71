// What the table of cluster_kinds.cc needs to know of regions.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "cluster_sim/explore/inventor.h"
#include "cluster_sim/scenario/stage.h"

namespace gemel::sim::regions {

std::unique_ptr<Stage> MakeStage(std::uint64_t seed);
std::unique_ptr<Inventor> MakeInventor(std::uint64_t seed);

/// It cannot be served, so `gemel ctl` has nothing to say to it.
inline std::span<const Control> NoControls() { return {}; }

inline constexpr std::string_view kTopologyVerbs[] = {"region-servers"};
inline constexpr std::string_view kMechanisms[] = {"leases", "fencing", "log-replay"};

inline constexpr std::string_view kEvents[] = {
    "region split",
    "balancer moved",
    "server dead",
    "log replayed",
    "fenced",
    "wrong server asked",
    "refused without a lease",
    // And that enough worked for the checkers to have something to judge.
    "write succeeded",
    "swap succeeded",
    "peek succeeded",
};

}  // namespace gemel::sim::regions
