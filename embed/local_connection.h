// A connection to a database of this process, from a thread that need not be the database's.
//
// It plays the listener's part for one session: each step is a turn of the host, and between steps
// it sleeps until the session is woken. So a request that waits, for a transaction or for other
// nodes, holds up nobody else.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

#include "base/vigil.h"
#include "client/connection.h"
#include "server/database.h"

namespace gemel::embed {

/// For one thread at a time.
class LocalConnection final : public client::Connection, private ClientChannel {
 public:
  /// To the database's entrance, or for good to one node of its cluster.
  explicit LocalConnection(server::Database& database, std::optional<Endpoint> node = std::nullopt);
  LocalConnection(const LocalConnection&) = delete;
  ~LocalConnection() override;

  /// Whether it was closed, or another node is now the one to talk to.
  bool IsStale();

  /// Has Receive throw once a request has made no progress for so long. Otherwise it waits for
  /// ever.
  void set_patience(std::chrono::seconds patience) { patience_ = patience; }
  /// Has Receive call `check` before each turn, so at least once a second. It may throw. A long
  /// turn calls it too, on the host's thread, and a read then ends if it throws.
  void set_check(std::function<void()> check) { check_ = std::move(check); }

  void Send(std::string_view bytes) override { input_.append(bytes); }
  std::string_view Receive(const client::Framing& framing) override;
  std::optional<int> descriptor() const override { return std::nullopt; }

 private:
  using Moment = std::chrono::steady_clock::time_point;

  std::string& Output() override { return output_; }
  void Wake() override;
  void SetAlarm(Duration delay) override;
  void CancelAlarm() override;
  void Close() override;
  Endpoint LocalEndpoint() const override { return endpoint_; }
  bool HasClientLeft() override;

  void TakeTurn();
  /// Returns whether the session was woken.
  bool Sleep();

  server::Database& database_;
  bool follows_entrance_;

  // The caller's.
  std::optional<std::chrono::seconds> patience_;
  std::function<void()> check_;
  std::string input_;
  std::string replies_;
  std::size_t taken_ = 0;  // Of the replies.

  // For the host's turns, which may be another caller's.
  Endpoint endpoint_;
  std::string output_;
  std::unique_ptr<Session> session_;

  // How those turns reach the caller.
  std::mutex mutex_;
  std::condition_variable woken_;
  bool wants_resume_ = false;
  Moment alarm_ = Moment::max();
  std::atomic<bool> is_closed_ = false;
};

}  // namespace gemel::embed
