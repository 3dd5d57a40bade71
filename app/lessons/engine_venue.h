// A scenario about storage needs the real engines, and no cluster:
//
//   engines lmdb rocksdb
//   for n in 1..1000: db.people.insertOne({_id: <n>})
//   lmdb: measure documents tree_depth
//
// Each engine gets a temporary server, which keeps both of its databases on it. A command is any
// statement of the shell, and goes to every engine unless it names one.
#pragma once

#include <memory>
#include <vector>

#include "cluster_sim/scenario/venue.h"
#include "server/inspection.h"

namespace gemel::app {

/// Null unless the scenario begins with `engines`.
std::unique_ptr<sim::Venue> MakeEngineVenue(const sim::Step& first);

/// Each engine's files, for the database that was used last. Empty for any other kind of venue.
std::vector<server::NodeInspection> InspectEngines(sim::Venue& venue);

}  // namespace gemel::app
