// All that a node's software sees of the world: a clock, a disk, timers and messages.
//
// Protocol code is a state machine. An event goes in; writes, messages and timers come out. It has
// no thread, socket or clock of its own, so it runs alike in `gemel sim` and in `gemel serve`.
//
// A message is any struct. It may be lost, arrive twice, or arrive after a later one. Sender and
// receiver share one constant copy, so it must not point at anything that can change or go away.
//
// One rule makes recovery simple: a message does not leave until the writes before it are synced.
// So write, then send, and never commit. Nobody hears of a write that a crash could undo.
//
// A crash destroys the software with its timers and handlers. The callback of a call that is under
// way is never run, but is destroyed later: what it owns must not reach back from its destructor.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <typeindex>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "cluster_sim/kernel/event_queue.h"
#include "cluster_sim/kernel/node_id.h"
#include "storage/engine.h"

namespace gemel {
class Random;
struct RequestTrace;
class Tracer;
}  // namespace gemel

namespace gemel::sim {

class Kernel;
class Process;

// What a real node learns from its sockets: the sender has stopped or is cut off, or is back. The
// kernel sends these only if it was asked to.
struct ConnectionLost {};
struct ConnectionRestored {};

/// The way back to the sender of a request. It may be kept, and used in a later event.
template <class Reply>
class Responder {
 public:
  void operator()(Reply reply) const;

 private:
  friend class Process;

  struct Caller {
    Process& process;
    const std::type_info& request;
    std::uint32_t life;
    std::function<void(const Reply&)> on_reply;
  };

  Responder(Process& server, std::shared_ptr<Caller> caller)
      : server_(&server), caller_(std::move(caller)) {}

  Process* server_;
  std::shared_ptr<Caller> caller_;
};

class Process final : public Clock, public EventOwner {
 public:
  Process(Kernel& kernel, NodeId id, std::string name, std::unique_ptr<storage::Engine> disk);

  NodeId id() const { return id_; }
  const std::string& name() const { return name_; }
  const std::string& NameOf(NodeId node) const;

  /// This machine's calendar, which may be wrong and may jump.
  Time Now() const override;
  /// For measuring how long something took. It never goes back.
  Duration Elapsed() const { return events_.now(); }
  Random& random();
  storage::Engine& disk() { return *disk_; }
  /// A traced request's messages and timers take its trace along.
  Tracer& tracer();

  // Each is a batch of one change, in the disk's default space.
  void Put(std::string_view key, std::string_view value);
  void Merge(std::string_view key, std::string_view operand);
  void Erase(std::string_view key);
  void EraseRange(const storage::KeyRange& keys);

  /// Cancelled if the timer goes first.
  Timer After(Duration delay, Action action) {
    return {events_, Schedule(delay, std::move(action))};
  }
  /// Cancelled only by a crash.
  void Later(Duration delay, Action action) { Schedule(delay, std::move(action)); }
  /// Runs `action` once the writes so far are synced, which may be at once.
  void WhenSynced(Action action);
  /// Syncs without delay, and so releases whatever was waiting for that.
  void SyncNow();

  // Messages that need no answer.

  template <class Message>
  using Receiver = std::function<void(NodeId from, const Message&)>;

  template <class Message>
  void On(Receiver<Message> receiver) {
    AddHandler(typeid(Message), std::make_shared<Receiver<Message>>(std::move(receiver)));
  }

  template <class Message>
  void Send(NodeId to, Message message) {
    std::string label = LabelOf(message);
    Post(to, std::move(label), [from = id_, message = std::move(message)](Process& here) {
      here.Receive(from, message);
    });
  }

  /// Hands a message to its receiver, if there is one.
  template <class Message>
  void Receive(NodeId from, const Message& message) {
    if (const auto* receiver = FindHandler<Receiver<Message>>(typeid(Message))) {
      (*receiver)(from, message);
    }
  }

  // Requests, whose type names that of their answer: `using Reply = ...`.

  template <class Request>
  using Server =
      std::function<void(NodeId from, const Request&, const Responder<typename Request::Reply>&)>;

  template <class Request>
  void Serve(Server<Request> server) {
    AddHandler(typeid(Request), std::make_shared<Server<Request>>(std::move(server)));
  }

  /// `on_reply` runs in a later event, at most once. It never runs if a message is lost, so set a
  /// timer too. A node may call itself, and such a call is never lost.
  template <class Request>
  void Call(NodeId to, std::shared_ptr<const Request> request,
            std::function<void(const typename Request::Reply&)> on_reply) {
    using Answer = Responder<typename Request::Reply>;
    auto caller = std::make_shared<typename Answer::Caller>(*this, typeid(Request), life_,
                                                            std::move(on_reply));
    std::string label = LabelOf(*request);
    Post(to, std::move(label),
         [request = std::move(request), caller = std::move(caller)](Process& here) {
           if (const auto* server = here.FindHandler<Server<Request>>(typeid(Request))) {
             (*server)(caller->process.id_, *request, Answer(here, caller));
           }
         });
  }

  /// Counts one event of a kind, such as "hint stored", and traces it with its details. They are
  /// formatted only if the trace is written; if they are costly to gather, ask is_traced() first.
  template <class... Args>
  void Note(std::string_view kind, fmt::format_string<Args...> details, Args&&... args) {
    Count(kind);
    if (is_traced()) WriteNote(kind, fmt::format(details, std::forward<Args>(args)...));
  }
  void Count(std::string_view kind, std::uint64_t times = 1);
  bool is_traced() const;

  bool is_running() const { return is_running_; }
  bool is_paused() const override { return is_paused_; }
  void Run(const Action& action) override;

 private:
  friend class Kernel;
  template <class Reply>
  friend class Responder;

  /// What a message does when it reaches a process.
  using Delivery = std::function<void(Process&)>;

  struct Envelope {
    NodeId to;
    /// Empty unless the trace is observed.
    std::string label;
    Delivery delivery;
    /// Null unless it is sent for a traced request.
    std::shared_ptr<RequestTrace> request;
  };

  template <class Message>
  std::string LabelOf(const Message& message) const {
    if (!is_observed()) return {};
    if constexpr (requires { message.Label(); }) return message.Label();
    return NameOfType(typeid(Message));
  }
  std::string LabelOfReplyTo(const std::type_info& request) const;
  static std::string NameOfType(const std::type_info& type);
  bool is_observed() const;

  void Post(NodeId to, std::string label, Delivery delivery);
  EventQueue::Key Schedule(Duration delay, Action&& action);
  void AttachTrace(Action& action);
  bool MustAwaitSync() const;
  void ScheduleSync();
  void WriteNote(std::string_view kind, std::string_view details) const;

  void AddHandler(std::type_index message, std::shared_ptr<const void> handler);
  const void* FindAnyHandler(std::type_index message) const;
  template <class Handler>
  const Handler* FindHandler(std::type_index message) const {
    return static_cast<const Handler*>(FindAnyHandler(message));
  }

  Kernel& kernel_;
  EventQueue& events_;
  NodeId id_;
  std::string name_;
  std::unique_ptr<storage::Engine> disk_;
  Duration skew_{};
  bool is_running_ = false;
  bool is_paused_ = false;
  bool is_listed_as_writer_ = false;

  // A crash ends all of this.
  std::uint32_t life_ = 0;
  std::vector<std::pair<std::type_index, std::shared_ptr<const void>>> handlers_;
  bool sync_is_scheduled_ = false;
  std::vector<Envelope> outbox_;
  std::vector<Action> after_sync_;
};

template <class Reply>
void Responder<Reply>::operator()(Reply reply) const {
  server_->Post(caller_->process.id(), server_->LabelOfReplyTo(caller_->request),
                [caller = caller_, reply = std::move(reply)](Process& here) {
                  if (here.life_ != caller->life || !caller->on_reply) return;
                  std::exchange(caller->on_reply, nullptr)(reply);
                });
}

}  // namespace gemel::sim
