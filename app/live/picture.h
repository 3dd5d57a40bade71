// A cluster at one moment, as JSON for the page to draw. A served cluster and the playback of a
// scenario give the same picture. Looking changes nothing, and sends no message.
#pragma once

#include <span>
#include <string>

#include "app/live/json.h"
#include "cluster_sim/cluster/cluster.h"
#include "cluster_sim/kernel/recorder.h"

namespace gemel::app::live {

/// Each node's view of every other is in it, so it grows with the square of their number.
inline constexpr std::size_t kMostNodesPictured = 256;

/// Throws sim::BadCommand if there are too many nodes.
Json PictureOf(sim::Cluster& cluster);

Json ListOf(std::span<const sim::Happening> happenings, sim::Kernel& kernel);

/// A partition key's token and replicas. The words are key=, type= and either keyspace= or copies=.
/// Throws sim::BadCommand.
Json LocateKey(sim::Cluster& ring, sim::Words words);

}  // namespace gemel::app::live
