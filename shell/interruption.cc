#include "shell/interruption.h"

#include <poll.h>

#include "embed/local_connection.h"

namespace gemel::shell {
namespace {

using client::Connection;

/// For a client with one request under way at a time, so that no reply is ever read ahead. It waits
/// for as long as the user does.
class WatchedSocket final : public Connection {
 public:
  WatchedSocket(std::unique_ptr<Connection> socket, std::function<void()> check)
      : socket_(std::move(socket)), check_(std::move(check)) {}

  void Send(std::string_view bytes) override { socket_->Send(bytes); }
  std::optional<int> descriptor() const override { return socket_->descriptor(); }

  std::string_view Receive(const client::Framing& framing) override {
    constexpr int kMillisecondsBetweenChecks = 200;
    pollfd reply{.fd = descriptor().value_or(-1), .events = POLLIN};
    do {
      check_();
    } while (poll(&reply, 1, kMillisecondsBetweenChecks) <= 0);
    return socket_->Receive(framing);
  }

 private:
  std::unique_ptr<Connection> socket_;
  std::function<void()> check_;
};

std::unique_ptr<Connection> Watched(std::unique_ptr<Connection> connection,
                                    const std::function<void()>& check) {
  if (connection->descriptor()) {
    return std::make_unique<WatchedSocket>(std::move(connection), check);
  }
  if (auto* local = dynamic_cast<embed::LocalConnection*>(connection.get())) {
    local->set_check(check);
  }
  return connection;
}

}  // namespace

Servers Interruptible(Servers servers, const std::function<bool()>& is_asked_to_stop) {
  const std::function<void()> check = [is_asked_to_stop] {
    if (is_asked_to_stop()) throw Interrupted();
  };
  for (Servers::Connect* connect : {&servers.documents, &servers.columns, &servers.hbase}) {
    if (*connect) *connect = [plain = *connect, check] { return Watched(plain(), check); };
  }
  return servers;
}

}  // namespace gemel::shell
