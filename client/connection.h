// A byte stream to a server, which may be across a socket or in this very process. The clients
// above it cannot tell which, so Gemel and the real servers are driven by the same code.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "base/service.h"

namespace gemel::client {

/// The server cannot be reached, stays silent for too long, or sends what the client cannot use.
class ClientError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ConnectionClosed : public ClientError {
 public:
  ConnectionClosed() : ClientError("the server closed the connection") {}
};

/// How a protocol marks where its frames end.
struct Framing {
  std::size_t header_size;
  /// The size of the whole frame that starts with `header`.
  std::size_t (*frame_size)(std::string_view header);
};

class Connection {
 public:
  virtual ~Connection() = default;

  virtual void Send(std::string_view bytes) = 0;

  /// Waits for the next whole frame, which lasts until the next call on this connection.
  virtual std::string_view Receive(const Framing& framing) = 0;

  /// The socket, for waiting on several connections at once. Nothing if Receive never waits.
  virtual std::optional<int> descriptor() const = 0;
};

std::unique_ptr<Connection> ConnectBySocket(const Endpoint& server);

/// Requests run inside Send. Receive commits first, so the writes of all requests that were sent
/// before it, on any connection to `service`, share one commit.
std::unique_ptr<Connection> ConnectInProcess(Service& service);

}  // namespace gemel::client
