// The simulated world: machines, the network between them, and everything that can go wrong.
//
// The kernel knows nothing of databases. It stands outside the nodes and sees all of them, so only
// scenarios and controls use it. A node's software is given its Process and nothing else.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/tracer.h"
#include "cluster_sim/kernel/event_queue.h"
#include "cluster_sim/kernel/network.h"
#include "cluster_sim/kernel/process.h"
#include "cluster_sim/kernel/trace.h"

namespace gemel::sim {

struct KernelOptions {
  /// The true date. If there is none, virtual time counts from the start of 2025.
  const Clock* calendar = nullptr;
  /// What nodes draw from, if their ids must not repeat between runs. Otherwise the seed's numbers.
  Random* entropy = nullptr;
  /// How long a disk takes to sync.
  Duration sync_time{};
  /// If set, nodes answer first and sync this much later, as Cassandra does by default. A crash can
  /// then lose acknowledged writes.
  std::optional<Duration> sync_period;
  /// Whether nodes are told at once of a stop, a cut or a return. Otherwise they have to find out.
  bool reports_connections = true;
};

class Kernel final : public Clock {
 public:
  Kernel(Random& random, const KernelOptions& options)
      : random_(random), options_(options), network_(random) {}
  ~Kernel() override;

  /// Adds a machine that is switched off.
  Process& AddMachine(std::string name, const std::string& datacenter,
                      std::unique_ptr<storage::Engine> disk);
  Process& process(NodeId node) { return processes_[node]; }
  std::size_t size() const { return processes_.size(); }

  Time Now() const override;
  KernelOptions& options() { return options_; }
  Random& random() { return random_; }
  EventQueue& events() { return events_; }
  const EventQueue& events() const { return events_; }
  Network& network() { return network_; }
  Trace& trace() { return trace_; }
  Tracer& tracer() { return tracer_; }

  /// The caller then makes the node's software.
  void SwitchOn(NodeId node);
  /// The caller has destroyed the node's software. Writes that were not synced are lost, if the
  /// disk is simulated; a real one cannot be made to forget.
  void SwitchOff(NodeId node);

  /// A paused node does nothing, and then catches up, as after a long garbage collection.
  void Pause(NodeId node);
  void Resume(NodeId node);
  void SetClockSkew(NodeId node, Duration skew) { process(node).skew_ = skew; }

  /// One way. Messages that are under way are lost too.
  void Cut(NodeId from, NodeId to);
  /// Cuts every link between two of the groups, both ways.
  void Partition(std::span<const std::vector<NodeId>> groups);
  void Heal();

  /// Commits the disks of the nodes that have written since the last call, ahead of their own
  /// syncs.
  void CommitWriters();
  /// A node is listed by each of its events that writes. Whoever else writes for it must call this.
  void ListAsWriter(NodeId node);

  /// Is told of a node whose disk has failed, in an event of its own.
  std::function<void(NodeId, const std::string& cause)> on_disk_failure;

 private:
  friend class Process;

  void Transmit(NodeId from, Process::Envelope envelope);
  void Observe(NodeId from, const Process::Envelope& envelope, Duration sent, bool is_lost);
  void TraceHop(NodeId from, const Process::Envelope& envelope, NodeId where,
                std::string_view what);
  void ReportDiskFailure(NodeId node, const std::string& cause);
  template <class News>
  void Report(NodeId about, NodeId to);

  Random& random_;
  KernelOptions options_;
  Trace trace_;
  Tracer tracer_{*this};
  Network network_;
  EventQueue events_;
  std::deque<Process> processes_;
  std::vector<NodeId> writers_;
};

}  // namespace gemel::sim
