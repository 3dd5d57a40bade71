// Who may reach the server. By default it listens on loopback and lets in whoever is on the
// machine. Any other address needs credentials, which then guard every port.
//
// A secret is never an argument, because anyone can read the arguments of a process.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/login.h"

namespace gemel::server {

inline constexpr const char* kLoopback = "127.0.0.1";

/// As the command line gives them.
struct AccessOptions {
  std::string address = kLoopback;
  /// Lines of NAME=value. Without one, the same names are looked up in the environment.
  std::optional<std::string> credentials_file;
};

/// The login and the token are either both there or both absent.
struct Access {
  /// A numeric address of IPv4 or IPv6.
  std::string address = kLoopback;
  /// For MongoDB's and Cassandra's drivers.
  std::optional<Login> login;
  /// For HTTP.
  std::optional<std::string> token;
};

/// Throws if the credentials are incomplete, or if there are none and the address is not loopback.
Access ReadAccess(const AccessOptions& options);

/// Thrift carries no credentials, so its port would be a way round them. Throws unless the address
/// is loopback and there are none.
void CheckHbaseMayListen(const AccessOptions& options, bool has_cql_login);

/// The token alone, for a client.
std::optional<std::string> ReadToken(const AccessOptions& options);

/// The value of an HTTP Authorization header that proves `token`.
std::string AuthorizationFor(std::string_view token);

/// "ADDRESS:PORT" as a URI spells it.
std::string HostAndPort(std::string_view address, int port);

}  // namespace gemel::server
