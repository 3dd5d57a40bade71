// The listener's two moving parts: one client's socket, and the turn that all sockets share.
#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/crowd.h"
#include "base/input_buffer.h"
#include "base/service.h"

namespace gemel {

// Naming the executor spares Asio a type-erased one on every operation.
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

class SocketChannel;

/// Gathers the channels whose replies wait for the next commit. Replies wait even when there is
/// nothing to commit: waking a client costs more than a request, and a burst wakes it only once.
/// The service's Tick is a turn too.
///
/// Left to themselves, busy writers fall into two groups: one is being synced while the other's
/// requests arrive. So after a slow commit the next waits for the clients of the last to come back,
/// though no longer than half of that commit's time. A lone client never waits.
class Turn {
 public:
  Turn(asio::io_context& events, Service& service) : events_(events), service_(service) {
    ScheduleTick();
  }

  /// The turn ends after the other sockets that are ready now have had their say.
  void HoldUntilEnd(std::shared_ptr<SocketChannel> channel);

  /// Commits, then releases the held replies, or errors in their place.
  void End();

  /// From a failed commit until one succeeds, each request has a turn to itself. So a read does not
  /// fail with another's write.
  bool is_failing() const { return is_failing_; }

 private:
  void EndOrWait();
  void Commit();
  void ScheduleTick();
  void Tick();

  asio::io_context& events_;
  Service& service_;
  asio::steady_timer tick_{events_, asio::steady_timer::time_point::max()};
  std::vector<std::shared_ptr<SocketChannel>> held_;
  std::vector<std::shared_ptr<SocketChannel>> releasing_;
  std::unordered_set<const SocketChannel*> expected_back_;
  asio::steady_timer patience_{events_};
  bool is_failing_ = false;
};

/// Lives as long as an operation on its socket, a wake-up or a turn refers to it.
class SocketChannel final : public ClientChannel,
                            private Crowd::Member,
                            public std::enable_shared_from_this<SocketChannel> {
 public:
  SocketChannel(Socket socket, Service& service, Turn& turn, Crowd& crowd);

  void Start();

  std::string& Output() override { return output_; }
  void Wake() override;
  void SetAlarm(Duration delay) override;
  void CancelAlarm() override;
  void Close() override { closing_ = true; }
  Endpoint LocalEndpoint() const override;
  bool HasClientLeft() override { return input_ended_ || has_hung_up(); }
  void NoteKeptInput(std::size_t bytes) override { kept_input_bytes_ = bytes; }

  void RetractOutput(std::string_view cause);
  void ReleaseOutput();

 private:
  enum class Resuming : bool { kNo, kYes };

  std::optional<int> DescriptorToWatch() override;
  bool is_waiting() const override;
  void Drop() override;
  void CountHeldBytes();

  void PostWork();
  void Work(Resuming resuming);
  void RunSession(Resuming resuming);
  bool MayWork();
  void Read();
  void Send();

  Socket socket_;
  asio::steady_timer alarm_{socket_.get_executor()};
  std::uint64_t alarms_set_ = 0;  // Tells an alarm that was moved after it had gone off.
  Service& service_;
  Turn& turn_;

  InputBuffer input_;
  std::size_t kept_input_bytes_ = 0;
  std::string output_;  // Replies that are not released yet.
  std::string unsent_;  // Released replies; the socket has taken the first `sent_` bytes.
  std::size_t sent_ = 0;

  bool reading_ = false;
  bool has_been_heard_ = false;
  bool input_ended_ = false;
  bool awaiting_room_ = false;
  bool wants_resume_ = false;
  bool alarm_is_due_ = false;
  bool work_posted_ = false;
  bool paused_ = false;  // Until the client has taken its replies.
  bool closing_ = false;

  std::unique_ptr<Session> session_;
};

}  // namespace gemel
