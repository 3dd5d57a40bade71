// Whom an interpreter talks to.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/login.h"
#include "client/connection.h"

namespace gemel::server {
class Server;
}

namespace gemel::shell {

/// A function is null if there is no such server. They throw std::exception.
struct Servers {
  using Connect = std::function<std::unique_ptr<client::Connection>()>;
  /// Takes what `gemel ctl` would, and returns the answer's text, which may be empty.
  using Control = std::function<std::string(const std::string& name,
                                            const std::vector<std::string>& arguments)>;

  Connect documents;
  Connect columns;
  Connect hbase;
  Control control;
  /// Has later connections go to one node of a cluster or, with no name, to whichever suits.
  std::function<void(const std::optional<std::string>& name)> choose_node;

  /// For a server that asks for one.
  std::optional<Login> document_login;
  std::optional<Login> column_login;
  /// Where statements start out. The keyspace may be empty.
  std::string database = "test";
  std::string keyspace;
};

/// Those of this process, with no logins. `server` must outlive the interpreter.
Servers ServersOf(server::Server& server);

/// Whether a connection that has been idle is of no more use: it was closed, or its cluster would
/// now have a client talk to another node.
bool IsStale(client::Connection& connection);

}  // namespace gemel::shell
