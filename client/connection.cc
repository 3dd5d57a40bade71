#include "client/connection.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <thread>
#include <utility>

#include "base/input_buffer.h"

namespace gemel::client {
namespace {

constexpr timeval kPatience{.tv_sec = 600};
constexpr timeval kPatienceToConnect{.tv_sec = 10};

/// The whole frame at the front of `bytes`, or nothing yet.
std::optional<std::string_view> FirstFrame(std::string_view bytes, const Framing& framing) {
  if (bytes.size() < framing.header_size) return std::nullopt;
  const std::size_t size = framing.frame_size(bytes.substr(0, framing.header_size));
  if (size < framing.header_size) throw ClientError("the server sent a malformed frame");
  if (bytes.size() < size) return std::nullopt;
  return bytes.substr(0, size);
}

class SocketConnection final : public Connection {
 public:
  explicit SocketConnection(int descriptor) : descriptor_(descriptor) {
    const int yes = 1;
    setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience);
  }
  SocketConnection(const SocketConnection&) = delete;
  SocketConnection& operator=(const SocketConnection&) = delete;
  ~SocketConnection() override { close(descriptor_); }

  /// Returns 0, or why it failed.
  int Connect(const addrinfo& address) const {
    setsockopt(descriptor_, SOL_SOCKET, SO_SNDTIMEO, &kPatienceToConnect, sizeof(timeval));
    if (connect(descriptor_, address.ai_addr, address.ai_addrlen) != 0) {
      return errno == EINPROGRESS ? ETIMEDOUT : errno;
    }
    setsockopt(descriptor_, SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience);
    return 0;
  }

  void Send(std::string_view bytes) override {
    while (!bytes.empty()) {
      bytes.remove_prefix(Moved(send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL)));
    }
  }

  std::string_view Receive(const Framing& framing) override {
    while (true) {
      if (const auto frame = FirstFrame(input_.waiting(), framing)) {
        input_.Consume(frame->size());
        return *frame;
      }
      const std::span<char> room = input_.Room();
      input_.Filled(Moved(recv(descriptor_, room.data(), room.size(), 0)));
    }
  }

  std::optional<int> descriptor() const override { return descriptor_; }

 private:
  static std::size_t Moved(ssize_t result) {
    if (result > 0) return result;
    if (result < 0 && errno == EINTR) return 0;
    if (result < 0 && errno == EAGAIN) {
      throw ClientError(fmt::format("the server was silent for {} s", kPatience.tv_sec));
    }
    throw ConnectionClosed();
  }

  int descriptor_;
  InputBuffer input_;
};

class InProcessConnection final : public Connection, private Channel {
 public:
  explicit InProcessConnection(Service& service)
      : service_(service), session_(service.Connect(*this)) {}

  void Send(std::string_view bytes) override {
    if (closed_) throw ConnectionClosed();
    input_.append(bytes);
    RunSession();
  }

  std::string_view Receive(const Framing& framing) override {
    RunSession();
    while (alarm_ && output_.empty() && received_ == released_.size()) AwaitAlarm();
    if (service_.HasUncommittedWrites()) service_.Commit();
    if (received_ == released_.size()) {
      released_.clear();
      received_ = 0;
      std::swap(released_, output_);
    }

    const auto frame = FirstFrame(std::string_view(released_).substr(received_), framing);
    if (!frame && closed_) throw ConnectionClosed();
    if (!frame) throw ClientError("the server has no reply");
    received_ += frame->size();
    return *frame;
  }

  std::optional<int> descriptor() const override { return std::nullopt; }

 private:
  std::string& Output() override { return output_; }
  void Wake() override { wants_resume_ = true; }
  void SetAlarm(Duration delay) override { alarm_ = std::chrono::steady_clock::now() + delay; }
  void CancelAlarm() override { alarm_.reset(); }
  void Close() override { closed_ = true; }
  Endpoint LocalEndpoint() const override { return {.address = "127.0.0.1"}; }

  void AwaitAlarm() {
    std::this_thread::sleep_until(*std::exchange(alarm_, std::nullopt));
    session_->Alarm();
    RunSession();
  }

  void RunSession() {
    std::string_view waiting = input_;
    while (!closed_) {
      if (const std::size_t taken = waiting.empty() ? 0 : session_->Receive(waiting)) {
        waiting.remove_prefix(taken);
      } else if (std::exchange(wants_resume_, false)) {
        session_->Resume();
      } else {
        break;
      }
    }
    input_.erase(0, input_.size() - waiting.size());
  }

  Service& service_;
  std::string input_;
  std::string output_;
  std::string released_;
  std::size_t received_ = 0;
  std::optional<std::chrono::steady_clock::time_point> alarm_;
  bool wants_resume_ = false;
  bool closed_ = false;
  std::unique_ptr<Session> session_;
};

}  // namespace

std::unique_ptr<Connection> ConnectBySocket(const Endpoint& server) {
  const auto unreachable = [&](const char* cause) {
    return ClientError(fmt::format("cannot reach {}:{}: {}", server.address, server.port, cause));
  };

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string port = std::to_string(server.port);
  if (const int error = getaddrinfo(server.address.c_str(), port.c_str(), &hints, &first)) {
    throw unreachable(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(first, freeaddrinfo);

  int error = 0;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    const int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    auto connection = std::make_unique<SocketConnection>(descriptor);
    error = connection->Connect(*address);
    if (error == 0) return connection;
  }
  throw unreachable(std::strerror(error));
}

std::unique_ptr<Connection> ConnectInProcess(Service& service) {
  return std::make_unique<InProcessConnection>(service);
}

}  // namespace gemel::client
