// Looking inside a running server: the shape of each node's engine, and the keys of one table.
//
// `gemel ctl inspect`, the shell's `inspect` and GET /inspect all come here. It reads what each
// node has on its own disk and asks no other, so replicas that disagree show it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stored_keys.h"
#include "cluster_sim/script/words.h"
#include "storage/inspection.h"

namespace gemel::server {

class Server;

struct NodeInspection {
  /// Empty for a single node.
  std::string name;
  std::string_view layer;
  std::string_view engine;
  storage::EngineShape shape;
  /// Nothing unless a table was named.
  std::optional<KeyListing> listing;
};

/// The words are [DATABASE.TABLE] [key=VALUE] [limit=N] [node=NAME] [layer=NAME].
/// With a table, only the running nodes that know of it answer. Throws sim::BadCommand.
std::vector<NodeInspection> Inspect(Server& server, sim::Words words);

/// Stored bytes appear in it only as Printable makes them.
std::string FormatInspection(const std::vector<NodeInspection>& nodes);

}  // namespace gemel::server
