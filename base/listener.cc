#include "base/listener.h"

#include <fmt/core.h>

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <future>
#include <map>
#include <thread>
#include <utility>

#include "base/scheduling.h"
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
      : service_(service), turn_(events_, service), endpoint_(endpoint) {
    endpoint_.port = ListenAt(endpoint);
    thread_ = std::thread([this] {
      const Lookout::Duty duty(crowd_);
      AskForPromptWakeUps();
      events_.run();
      turn_.End();
    });
  }

  ~Loop() {
    crowd_.is_stopping = true;
    events_.stop();
    thread_.join();
  }

  const Endpoint& endpoint() const { return endpoint_; }
  std::size_t connections() const { return crowd_.size(); }

  void RunBetweenTurns(const std::function<void()>& task) {
    std::packaged_task<void()> job([&] {
      --crowd_.waiting_callers;
      turn_.End();
      task();
      turn_.End();
    });
    std::future<void> done = job.get_future();
    ++crowd_.waiting_callers;
    asio::post(events_, [job = std::move(job)]() mutable { job(); });
    done.get();
  }

  std::uint16_t ListenAt(Endpoint place) {
    if (endpoint_.address.empty() || doors_.contains({place.address, place.port}))
      return place.port;
    const auto door = std::make_shared<Door>(events_, place);
    place.port = door->acceptor.local_endpoint().port();
    doors_[{place.address, place.port}] = door;
    crowd_.doors.insert(door->acceptor.native_handle());
    Accept(door);
    return place.port;
  }

  void StopListeningAt(const Endpoint& place) {
    const auto door = doors_.extract({place.address, place.port});
    if (!door) return;
    crowd_.doors.erase(door.mapped()->acceptor.native_handle());
    door.mapped()->acceptor.close();
  }

 private:
  struct Door {
    Door(asio::io_context& events, const Endpoint& endpoint)
        : acceptor(Bind(events, endpoint)), pause(events) {}

    Acceptor acceptor;
    asio::steady_timer pause;
  };

  void Accept(const std::shared_ptr<Door>& door) {
    door->acceptor.async_accept([this, door](asio::error_code error, Socket socket) {
      if (!door->acceptor.is_open()) return;
      if (error) {
        // Most likely out of descriptors. Trying again at once would spin.
        door->pause.expires_after(100ms);
        door->pause.async_wait([this, door](asio::error_code) { Accept(door); });
        return;
      }
      if (crowd_.Admits(socket.native_handle())) {
        std::make_shared<SocketChannel>(std::move(socket), service_, turn_, crowd_)->Start();
      }
      Accept(door);
    });
  }

  Service& service_;
  Crowd crowd_;
  asio::io_context events_{/*concurrency_hint=*/1};
  Turn turn_;
  Endpoint endpoint_;
  std::map<std::pair<std::string, std::uint16_t>, std::shared_ptr<Door>> doors_;
  std::thread thread_;
};

Listener::Listener(Service& service, const Endpoint& endpoint)
    : loop_(std::make_unique<Loop>(service, endpoint)) {}

Listener::~Listener() = default;

const Endpoint& Listener::endpoint() const { return loop_->endpoint(); }

std::uint16_t Listener::ListenAt(const Endpoint& place) { return loop_->ListenAt(place); }

void Listener::StopListeningAt(const Endpoint& place) { loop_->StopListeningAt(place); }

std::size_t Listener::CountConnections() const { return loop_->connections(); }

void Listener::RunBetweenTurns(const std::function<void()>& task) { loop_->RunBetweenTurns(task); }

}  // namespace gemel
