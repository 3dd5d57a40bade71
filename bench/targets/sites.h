// The kinds of target, for target.cc.
#pragma once

#include <string>

#include "bench/targets/target.h"
#include "storage/open_engine.h"

namespace gemel::bench {

struct LocalWish {
  /// Nothing for a bare engine.
  std::optional<Protocol> protocol;
  storage::EngineKind engine;
  bool listens = false;
  /// "nodes", "members" or "shards", and how many. Empty for a single node.
  std::string cluster;
  int cluster_size = 1;
};

/// Each site is a new instance in a temporary folder.
Target LocalTarget(const LocalWish& wish);

/// Asks the server what it is. Each site is a scratch database or keyspace.
Target RunningServer(const client::Target& server, const Progress& progress);

std::string UniqueScratchName();

}  // namespace gemel::bench
