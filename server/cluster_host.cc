#include "server/cluster_host.h"

#include "cluster_sim/controls/controls.h"

namespace gemel::server {

// An operator writes to disks outside their nodes' events, where the kernel does not see it.
void ClusterHost::Run(const std::function<void()>& task) {
  host_.Run([&] {
    for (const sim::NodeId node : cluster_.Nodes()) cluster_.kernel().ListAsWriter(node);
    task();
  });
}

sim::Answer ClusterHost::Control(std::string_view name, sim::Words words) {
  return Await<sim::Answer>(
      [&](const sim::OnAnswer& on_answer) { RunControl(cluster_, name, words, on_answer); });
}

void ClusterHost::Settle(const std::function<void()>& change) {
  const sim::Answer settled = Await<sim::Answer>([&](const sim::OnAnswer& on_answer) {
    change();
    AnswerWhenSettled(cluster_, on_answer);
  });
  if (settled.is_failure) throw std::runtime_error("the cluster is " + settled.ToText());
}

void ClusterHost::LetPass(Duration time) {
  Await<bool>([&](const std::function<void(const bool&)>& then) {
    cluster_.kernel().events().Schedule(time, nullptr, [then] { then(true); });
  });
}

std::string ClusterHost::NodeNames() {
  std::string names;
  host_.Run([&] {
    for (const sim::NodeId node : cluster_.Nodes()) names += cluster_.NameOf(node);
  });
  return names;
}

void ClusterHost::UndoFaults() {
  sim::Kernel& kernel = cluster_.kernel();
  kernel.network().Calm();
  kernel.Heal();
  for (const sim::NodeId node : cluster_.Nodes()) {
    kernel.Resume(node);
    cluster_.Start(node);
  }
}

}  // namespace gemel::server
