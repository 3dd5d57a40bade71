// Asking several nodes the same thing, and waiting for enough of them.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "cluster_sim/kernel/process.h"

namespace gemel::sim {

/// A reply that says only that the request was carried out.
struct Ack {};

template <class Request>
class Poll final : public std::enable_shared_from_this<Poll<Request>> {
 public:
  using Reply = typename Request::Reply;

  struct Plan {
    std::vector<NodeId> nodes;
    Duration timeout;
    /// Whether to ask again those that stay silent. The request must then bear repeating.
    bool insists = false;
    /// Takes each node's reply, and returns whether that is enough. May be null.
    std::function<bool(NodeId, const Reply&)> on_reply;
    /// Called once: when the replies are enough or all are in, or else at the time-out. It is given
    /// the nodes that have not answered.
    std::function<void(const std::set<NodeId>& silent)> then;
    /// Takes the replies that come after that. May be null.
    std::function<void(NodeId, const Reply&)> on_late_reply;
  };

  static void Run(Process& process, Request request, Plan plan) {
    const auto poll = std::make_shared<Poll>(process, std::move(request), std::move(plan));
    poll->silent_.empty() ? poll->End() : poll->AskTheSilent();
  }

  Poll(Process& process, Request request, Plan plan)
      : process_(process),
        request_(std::make_shared<const Request>(std::move(request))),
        plan_(std::move(plan)),
        silent_(plan_.nodes.begin(), plan_.nodes.end()),
        deadline_(process.Elapsed() + plan_.timeout) {}

 private:
  static constexpr Duration kPatience = std::chrono::milliseconds(250);

  void AskTheSilent() {
    const auto self = this->shared_from_this();
    for (const NodeId node : silent_) {
      process_.Call<Request>(node, request_,
                             [self, node](const Reply& reply) { self->Take(node, reply); });
    }
    const Duration left = deadline_ - process_.Elapsed();
    timer_ = process_.After(plan_.insists ? std::min(left, kPatience) : left, [self] {
      self->process_.Elapsed() < self->deadline_ ? self->AskTheSilent() : self->End();
    });
  }

  void Take(NodeId node, const Reply& reply) {
    if (silent_.erase(node) == 0) return;
    if (!plan_.then) {
      if (plan_.on_late_reply) plan_.on_late_reply(node, reply);
    } else if ((plan_.on_reply && plan_.on_reply(node, reply)) || silent_.empty()) {
      End();
    }
  }

  void End() {
    timer_.Cancel();
    std::exchange(plan_.then, nullptr)(silent_);
  }

  Process& process_;
  std::shared_ptr<const Request> request_;
  Plan plan_;
  std::set<NodeId> silent_;
  Duration deadline_;
  Timer timer_;
};

/// Tells a request that must not be carried out twice from its duplicate. It forgets after some
/// minutes, and in a crash: no message is under way for that long, or outlives its connection.
class RecentRequests {
 public:
  explicit RecentRequests(const Process& process) : process_(process) {}

  /// `id` is a random number that the sender gave the request.
  bool IsNew(std::uint64_t id) {
    if (process_.Elapsed() - turned_at_ > kMemory) {
      older_ = std::exchange(newer_, {});
      turned_at_ = process_.Elapsed();
    }
    return !older_.contains(id) && newer_.insert(id).second;
  }

 private:
  static constexpr Duration kMemory = std::chrono::minutes(2);

  const Process& process_;
  std::set<std::uint64_t> newer_;
  std::set<std::uint64_t> older_;
  Duration turned_at_{};
};

}  // namespace gemel::sim
