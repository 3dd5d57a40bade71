#include "cluster_sim/cluster/cluster.h"

#include <algorithm>
#include "storage/on_disk.h"

namespace gemel::sim {
namespace {

using namespace std::chrono_literals;

struct Wait {
  std::function<bool()> condition;
  Duration began;
  Duration deadline;
  std::function<void(bool)> then;
};

// It looks less often as it goes on, so that a long wait costs little and a short one is exact.
void Poll(EventQueue& events, const std::shared_ptr<const Wait>& wait) {
  if (wait->condition()) return wait->then(true);
  if (events.now() >= wait->deadline) return wait->then(false);
  const Duration pause = std::clamp<Duration>((events.now() - wait->began) / 4, 1ms, 250ms);
  events.Schedule(pause, nullptr, [&events, wait] { Poll(events, wait); });
}

void StartWhenDiskWorks(Cluster& cluster, NodeId node) {
  cluster.kernel().events().Schedule(1s, nullptr, [&cluster, node] {
    if (cluster.FindNode(node) != nullptr || std::ranges::count(cluster.Nodes(), node) == 0) return;
    try {
      storage::Engine& disk = cluster.kernel().process(node).disk();
      disk.Commit();  // It may have a failure to get over.
      if (const storage::OnDisk* files = AsOnDisk(disk))
        storage::RequireRoom(files->options().folder);
      cluster.Start(node);
      std::fprintf(stderr, "gemel: %s has started again\n", cluster.NameOf(node).c_str());
    } catch (const std::runtime_error&) {
      StartWhenDiskWorks(cluster, node);
    }
  });
}

}  // namespace

Cluster::Cluster(Random& random, const KernelOptions& options) : kernel_(random, options) {
  // As Cassandra and MongoDB do. The other replicas carry on.
  kernel_.on_disk_failure = [this](NodeId node, const std::string& cause) {
    if (!nodes_[node]) return;
    std::fprintf(stderr, "gemel: %s stops, because its disk failed: %s\n", NameOf(node).c_str(),
                 cause.c_str());
    Crash(node);
    StartWhenDiskWorks(*this, node);
  };
}

NodeId Cluster::AddMachine(std::string name, const std::string& datacenter,
                           std::unique_ptr<storage::Engine> disk) {
  nodes_.emplace_back();
  return kernel_.AddMachine(std::move(name), datacenter, std::move(disk)).id();
}

bool Cluster::IsServing(NodeId node) {
  return nodes_[node] && !kernel_.process(node).is_paused() && nodes_[node]->takes_clients();
}

void Cluster::Start(NodeId node) {
  if (nodes_[node]) return;
  on_switch(node, true);
  try {
    nodes_[node] = Boot(kernel_.process(node));
  } catch (const storage::StorageError&) {
    on_switch(node, false);
    kernel_.SwitchOff(node);
    throw;
  }
  kernel_.SwitchOn(node);
}

void Cluster::Stop(NodeId node) {
  if (!nodes_[node]) return;
  kernel_.process(node).SyncNow();
  nodes_[node]->PrepareToStop();
  Crash(node);
}

void Cluster::Crash(NodeId node) {
  if (!nodes_[node]) return;
  on_switch(node, false);
  nodes_[node].reset();
  kernel_.SwitchOff(node);
}

void Cluster::Await(std::function<bool()> condition, Duration patience,
                    std::function<void(bool)> then) {
  EventQueue& events = kernel_.events();
  auto wait = std::make_shared<const Wait>(std::move(condition), events.now(),
                                           events.now() + patience, std::move(then));
  events.Schedule(Duration::zero(), nullptr, [&events, wait] { Poll(events, wait); });
}

}  // namespace gemel::sim
