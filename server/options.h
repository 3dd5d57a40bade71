// What to serve, as the command line or a program that embeds Gemel gives it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/server_options.h"
#include "server/access.h"

namespace gemel::server {

inline constexpr std::uint16_t kUsualHttpPort = 8270;
/// Each has its own engine, with files and threads. Scenarios can have more.
inline constexpr int kMostServedNodes = 254;

struct LayerOptions {
  std::uint16_t port;
  /// Empty for the engine that the data folder records, or else the layer's usual one.
  std::string engine;
  /// Without one, any client is let in.
  std::optional<Login> login;
};

struct RingOptions {
  std::optional<std::size_t> nodes;
  std::optional<std::string> topology_file;
  std::uint64_t seed = 1;
  std::string detector = "instant";
};

struct ServeOptions {
  std::string folder = "./gemel-data";
  bool temporary = false;
  LayerOptions documents{.port = 27017};
  LayerOptions columns{.port = 9042};
  /// Without one, HBase's tables are reached only from inside the process.
  std::optional<std::uint16_t> hbase_port;
  RingOptions ring;
  /// The topology of a replica set or a sharded cluster, such as "members 3". Empty for a single
  /// node, or for whatever the data folder records.
  std::string document_cluster;
  std::uint16_t http_port = kUsualHttpPort;
  Access access;
  /// Otherwise it opens no socket, and serves only the program that embeds it.
  bool listens = true;
  /// A temporary server always does.
  bool allows_test_controls = false;
  std::uint64_t oplog_mebibytes = ServerOptions().oplog_mebibytes;
  std::string script_program;
};

}  // namespace gemel::server
