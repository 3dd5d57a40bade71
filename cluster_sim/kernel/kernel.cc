#include "cluster_sim/kernel/kernel.h"

#include "storage/memory/memory_engine.h"

namespace gemel::sim {
namespace {

constexpr std::chrono::sys_days kFirstDay = std::chrono::year(2025) / 1 / 1;

}  // namespace

Kernel::~Kernel() {
  for (const Process& machine : processes_) events_.DropEventsOf(machine);
}

Process& Kernel::AddMachine(std::string name, const std::string& datacenter,
                            std::unique_ptr<storage::Engine> disk) {
  network_.Attach(datacenter);
  return processes_.emplace_back(*this, size(), std::move(name), std::move(disk));
}

Time Kernel::Now() const {
  return options_.calendar != nullptr ? options_.calendar->Now() : kFirstDay + events_.now();
}

template <class News>
void Kernel::Report(NodeId about, NodeId to) {
  Process& listener = process(to);
  if (!options_.reports_connections || about == to || !listener.is_running()) return;
  listener.Later(Duration::zero(), [&listener, about] { listener.Receive(about, News{}); });
}

void Kernel::SwitchOn(NodeId node) {
  Process& machine = process(node);
  machine.is_running_ = true;
  ListAsWriter(node);  // Booting is no event.
  if (machine.life_ == 0) return;
  for (NodeId other = 0; other < size(); ++other) Report<ConnectionRestored>(node, other);
}

void Kernel::SwitchOff(NodeId node) {
  Process& machine = process(node);
  machine.is_running_ = machine.is_paused_ = machine.sync_is_scheduled_ = false;
  ++machine.life_;
  machine.handlers_.clear();
  machine.outbox_.clear();
  machine.after_sync_.clear();
  events_.DropEventsOf(machine);

  auto* disk = dynamic_cast<storage::ForgetfulEngine*>(&machine.disk());
  if (disk != nullptr && disk->HasUncommittedWrites()) {
    disk->LoseUncommittedWrites();
    machine.Note("unsynced writes lost", "");
  }
  for (NodeId other = 0; other < size(); ++other) Report<ConnectionLost>(node, other);
}

void Kernel::Pause(NodeId node) { process(node).is_paused_ = process(node).is_running(); }

void Kernel::Resume(NodeId node) {
  process(node).is_paused_ = false;
  events_.ReleaseEventsOf(process(node));
}

void Kernel::Cut(NodeId from, NodeId to) {
  if (from == to) return;
  network_.Cut(from, to);
  Report<ConnectionLost>(from, to);
  Report<ConnectionLost>(to, from);
}

void Kernel::Partition(std::span<const std::vector<NodeId>> groups) {
  for (const std::vector<NodeId>& senders : groups) {
    for (const std::vector<NodeId>& receivers : groups) {
      if (&senders == &receivers) continue;
      for (const NodeId from : senders) {
        for (const NodeId to : receivers) Cut(from, to);
      }
    }
  }
}

void Kernel::Heal() {
  for (const auto& [from, to] : network_.Heal()) {
    Report<ConnectionRestored>(from, to);
    Report<ConnectionRestored>(to, from);
  }
}

void Kernel::ListAsWriter(NodeId node) {
  if (!std::exchange(process(node).is_listed_as_writer_, true)) writers_.push_back(node);
}

void Kernel::CommitWriters() {
  while (!writers_.empty()) {
    Process& writer = process(writers_.back());
    writers_.pop_back();
    writer.is_listed_as_writer_ = false;
    try {
      if (writer.is_running() && writer.disk().HasUncommittedWrites()) writer.disk().Commit();
    } catch (const storage::StorageError& failure) {
      ReportDiskFailure(writer.id(), failure.what());
    }
  }
}

void Kernel::TraceHop(NodeId from, const Process::Envelope& envelope, NodeId where,
                      std::string_view what) {
  // What a node tells itself crosses no network.
  if (from == envelope.to) return;
  const Tracer::Scope scope(tracer_, envelope.request, process(where).name());
  tracer_.Add(fmt::format("{} {} from {} to {}", what, envelope.label, process(from).name(),
                          process(envelope.to).name()));
}

void Kernel::Observe(NodeId from, const Process::Envelope& envelope, Duration sent, bool is_lost) {
  if (envelope.label.empty()) return;
  if (envelope.request) {
    TraceHop(from, envelope, is_lost ? from : envelope.to, is_lost ? "Lost" : "Received");
  }
  const Passage passage{from, envelope.to, envelope.label, sent, events_.now(), is_lost};
  const Tracer::Scope scope(tracer_, envelope.request, process(from).name());
  for (Observer* observer : trace_.observers()) observer->OnMessage(passage);
}

void Kernel::Transmit(NodeId from, Process::Envelope envelope) {
  const NodeId to = envelope.to;
  const Duration sent = events_.now();
  // A node may have heard of a peer whose machine this run of the program has not made.
  if (to >= size()) return;
  if (envelope.request) TraceHop(from, envelope, from, "Sending");
  if (!process(to).is_running() || network_.IsCut(from, to)) {
    return Observe(from, envelope, sent, /*is_lost=*/true);
  }
  const int copies = from == to ? 1 : network_.DrawCopies();
  if (copies == 0) {
    trace_.Count("message lost");
    return Observe(from, envelope, sent, /*is_lost=*/true);
  }

  Process& receiver = process(to);
  Action arrive;
  if (envelope.label.empty()) {  // Nobody is watching, so the envelope need not travel.
    arrive = [this, from, &receiver, delivery = std::move(envelope.delivery)] {
      if (!network_.IsCut(from, receiver.id())) delivery(receiver);
    };
  } else {
    arrive = [this, from, sent, &receiver, envelope = std::move(envelope)] {
      const bool is_lost = network_.IsCut(from, envelope.to);
      Observe(from, envelope, sent, is_lost);
      const Tracer::Scope scope(tracer_, envelope.request, receiver.name());
      if (!is_lost) envelope.delivery(receiver);
    };
  }
  if (from == to) return receiver.Later(Duration::zero(), std::move(arrive));

  if (copies > 1) {
    trace_.Count("message duplicated");
    receiver.Later(network_.DrawDelay(from, to), arrive);
  }
  receiver.Later(network_.DrawDelay(from, to), std::move(arrive));
}

void Kernel::ReportDiskFailure(NodeId node, const std::string& cause) {
  // Pausing keeps it from acting on writes that may be lost.
  Pause(node);
  trace_.Count("disk failed");
  events_.Schedule(Duration::zero(), nullptr,
                   [this, node, cause] { on_disk_failure(node, cause); });
}

}  // namespace gemel::sim
