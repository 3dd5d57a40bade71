#include "cluster_sim/serving/paced_cluster.h"

#include "base/vigil.h"

#include <algorithm>

namespace gemel::sim {
namespace {

// Streaming and repair are long chains of events, and must leave room for clients.
constexpr int kMostEventsPerTurn = 4096;

}  // namespace

/// Brings virtual time up to date before a request, so that its time-outs count from now.
class PacedCluster::PacedSession final : public Session {
 public:
  PacedSession(PacedCluster& paced, Channel& channel) : paced_(paced) {
    Cluster& cluster = paced.cluster_;
    const Endpoint dialled = channel.LocalEndpoint();
    for (const NodeId id : cluster.Nodes()) {
      Node* node = cluster.FindNode(id);
      const Endpoint own = cluster.EndpointOf(id);
      const bool is_dialled = own.address == dialled.address && own.port == dialled.port;
      if (is_dialled && node != nullptr && node->takes_clients()) session_ = node->Connect(channel);
    }
    // The node is still joining, or stopped after the connection was accepted.
    if (!session_) channel.Close();
  }

  std::size_t Receive(std::string_view input) override {
    // Once a turn, so that the writes of all its requests share each node's sync.
    if (!std::exchange(paced_.has_caught_up_this_turn_, true)) paced_.CatchUp();
    return session_->Receive(input);
  }
  void Resume() override {
    if (session_) session_->Resume();
  }
  void Alarm() override { session_->Alarm(); }
  std::string Retract(std::string_view replies, std::string_view cause) override {
    return session_->Retract(replies, cause);
  }

 private:
  PacedCluster& paced_;
  std::unique_ptr<Session> session_;
};

std::unique_ptr<Session> PacedCluster::Connect(Channel& channel) {
  return std::make_unique<PacedSession>(*this, channel);
}

Duration PacedCluster::PacedNow() const {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start_);
}

void PacedCluster::CatchUp() {
  const Duration now = PacedNow();
  for (int i = 0; i < kMostEventsPerTurn && cluster_.kernel().events().RunNext(now); ++i) {
    if (PacedNow() - now > Vigil::kTurnLength) break;
  }
}

void PacedCluster::Hurry(const std::function<bool()>& is_done) {
  EventQueue& events = cluster_.kernel().events();
  const Duration began = PacedNow();
  for (int i = 0; i < kMostEventsPerTurn && !is_done() && events.NextDue(); ++i) {
    events.RunNext(Duration::max());
    if (PacedNow() - began > Vigil::kTurnLength) break;
  }
  start_ -= std::max(events.now() - PacedNow(), Duration::zero());
}

void PacedCluster::Commit() {
  CatchUp();
  has_caught_up_this_turn_ = false;
  // The turn's replies go out next, even if a node's own sync is still in the queue.
  cluster_.kernel().CommitWriters();

  // A node may have met its failure earlier in the turn, after it had built a reply.
  const Counts& counts = cluster_.kernel().trace().counts();
  const auto failures = counts.find("disk failed");
  if (failures != counts.end() &&
      std::exchange(disk_failures_, failures->second) < failures->second) {
    throw storage::StorageError("a node's disk has failed");
  }
}

Duration PacedCluster::UntilTickIsDue() const {
  const std::optional<Duration> due = cluster_.kernel().events().NextDue();
  return due ? *due - PacedNow() : Service::UntilTickIsDue();
}

}  // namespace gemel::sim
