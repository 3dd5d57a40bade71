#include "base/listener.h"

#include <fmt/core.h>

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <future>
#include <thread>
#include <utility>

#include "base/socket_channel.h"

namespace gemel {
namespace {

using namespace std::chrono_literals;
using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, asio::io_context::executor_type>;

Acceptor Bind(asio::io_context& events, const Endpoint& endpoint) try {
  return {events, asio::ip::tcp::endpoint(asio::ip::make_address(endpoint.address), endpoint.port)};
} catch (const asio::system_error& error) {
  throw std::runtime_error(fmt::format("cannot listen on {}:{}: {}", endpoint.address,
                                       endpoint.port, error.code().message()));
}

}  // namespace

class Listener::Loop {
 public:
  Loop(Service& service, const Endpoint& endpoint)
      : service_(service),
        turn_(events_, service),
        acceptor_(Bind(events_, endpoint)),
        endpoint_{endpoint.address, acceptor_.local_endpoint().port()} {
    Accept();
    AwaitTick();
    thread_ = std::thread([this] {
      events_.run();
      turn_.End();
    });
  }

  ~Loop() {
    events_.stop();
    thread_.join();
  }

  const Endpoint& endpoint() const { return endpoint_; }
  std::size_t connections() const { return connections_; }

  void RunBetweenTurns(const std::function<void()>& task) {
    std::packaged_task<void()> job([&] {
      turn_.End();
      task();
    });
    std::future<void> done = job.get_future();
    asio::post(events_, [job = std::move(job)]() mutable { job(); });
    done.get();
  }

 private:
  void Accept() {
    acceptor_.async_accept([this](asio::error_code error, Socket socket) {
      if (error) {
        // Most likely out of descriptors. Trying again at once would spin.
        accept_pause_.expires_after(100ms);
        accept_pause_.async_wait([this](asio::error_code) { Accept(); });
        return;
      }
      std::make_shared<SocketChannel>(std::move(socket), service_, turn_, connections_)->Start();
      Accept();
    });
  }

  void AwaitTick() {
    tick_.expires_after(1s);
    tick_.async_wait([this](asio::error_code) {
      try {
        service_.Tick();
      } catch (const std::exception& failure) {
        fmt::print(stderr, "gemel: housekeeping failed: {}\n", failure.what());
      }
      turn_.End();
      AwaitTick();
    });
  }

  Service& service_;
  std::atomic<std::size_t> connections_ = 0;
  asio::io_context events_{/*concurrency_hint=*/1};
  Turn turn_;
  Acceptor acceptor_;
  Endpoint endpoint_;
  asio::steady_timer accept_pause_{events_};
  asio::steady_timer tick_{events_};
  std::thread thread_;
};

Listener::Listener(Service& service, const Endpoint& endpoint)
    : loop_(std::make_unique<Loop>(service, endpoint)) {}

Listener::~Listener() = default;

const Endpoint& Listener::endpoint() const { return loop_->endpoint(); }

std::size_t Listener::CountConnections() const { return loop_->connections(); }

void Listener::RunBetweenTurns(const std::function<void()>& task) { loop_->RunBetweenTurns(task); }

}  // namespace gemel
