// How users name a server:
//
//   mongodb://[USER[:PASSWORD]@]HOST[:PORT][,HOST[:PORT]...][/DATABASE][?OPTION=VALUE&...]
//   cql://[USER[:PASSWORD]@]HOST[:PORT][,HOST[:PORT]...][/KEYSPACE]
//   hbase://HOST[:PORT]
//
// A URI may hold a password, so no message repeats one, or any part of one that could be a
// password.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/login.h"
#include "base/protocol.h"
#include "base/service.h"

namespace gemel::client {

using gemel::Protocol;

struct ServerUri {
  Protocol protocol;
  /// At least one.
  std::vector<Endpoint> hosts;
  std::optional<Login> login;
  /// The database or keyspace. Empty if the URI has no path.
  std::string database;

  // MongoDB's options. Each is empty if it was not given.
  std::string auth_source;
  std::string auth_mechanism;
  std::string replica_set;
  /// Whether to stay with the host even if it is not the primary.
  bool is_direct = false;

  /// The scheme and the hosts, which is safe to print.
  std::string Label() const;

  /// For those who speak to one server from its first byte. Throws if the URI asks for more.
  const Endpoint& OnlyHost() const;
};

/// A user with no password has that in the environment's GEMEL_PASSWORD. Throws ClientError if the
/// URI is malformed, or has an option that the thin clients cannot honour.
ServerUri ParseServerUri(std::string_view uri);

}  // namespace gemel::client
