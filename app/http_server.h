// An HTTP server on which a slow client costs no thread.
//
// cpp-httplib gives each connection a thread of its pool from the first byte to the last, so a few
// silent clients would shut out all others. Here a Listener does the waiting instead. The library
// gets a request once it is whole, and writes its reply to memory. A connection serves one request.
#pragma once

#include <httplib.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "base/listener.h"

namespace gemel::app {

class HttpServer final : private httplib::Server, private Service {
 public:
  static constexpr std::size_t kLargestHeadKibibytes = 64;
  static constexpr std::size_t kLargestBodyMebibytes = 16;

  HttpServer() = default;
  ~HttpServer() override;

  /// For setting its handlers, before it listens.
  httplib::Server& routes() { return *this; }

  /// Returns the port. Throws if it cannot be had.
  std::uint16_t ListenAt(const Endpoint& endpoint);

  /// For a handler: tells, on any thread, whether nobody waits for the reply any longer.
  std::function<bool()> AbandonmentOf(const httplib::Request& request);

 private:
  class Exchange;
  class Connection;

  std::unique_ptr<Session> Connect(Channel& channel) override;
  bool HasUncommittedWrites() const override { return false; }
  void Commit() override {}
  void Tick() override {}

  void Answer(const std::shared_ptr<Exchange>& exchange);

  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  std::map<const httplib::Request*, std::shared_ptr<Exchange>> under_way_;
  /// Started by the first request.
  std::optional<httplib::ThreadPool> workers_;
  std::optional<Listener> listener_;
};

}  // namespace gemel::app
