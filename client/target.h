// Where a command's data lives: a server behind a URI, or a database in this process. Code that is
// given a Target works the same on Gemel, MongoDB and Cassandra.
//
// A connection goes to one host and stays there: the first that answers or, in a replica set, the
// primary. If that host fails, so does the command.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/cql_client.h"
#include "client/mongo_client.h"
#include "client/server_uri.h"

namespace gemel::client {

/// Its clients and connections must not outlive it.
struct Target {
  Protocol protocol;
  /// Gives a new connection. One to MongoDB has logged in; in CQL that is part of the client's
  /// start.
  std::function<std::unique_ptr<Connection>()> connect;
  std::optional<Login> login;
  /// The database or keyspace that the user named. Empty if none.
  std::string database;
  /// For messages and reports. It holds no password.
  std::string label;

  MongoClient Mongo() const { return MongoClient(connect()); }
  CqlClient Cql() const { return CqlClient(connect(), login); }

  std::string DatabaseOr(std::string_view usual) const {
    return database.empty() ? std::string(usual) : database;
  }
};

/// For a connection to Gemel in this process, which no URI has logged in.
void LogIn(MongoClient& client, const Login& login);

/// Makes no connection yet.
Target RemoteTarget(const ServerUri& server);

}  // namespace gemel::client
