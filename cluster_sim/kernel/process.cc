#include "cluster_sim/kernel/process.h"

#include <cxxabi.h>

#include <cstdlib>

#include "base/check.h"
#include "cluster_sim/kernel/kernel.h"

namespace gemel::sim {

Process::Process(Kernel& kernel, NodeId id, std::string name, std::unique_ptr<storage::Engine> disk)
    : kernel_(kernel),
      events_(kernel.events()),
      id_(id),
      name_(std::move(name)),
      disk_(std::move(disk)) {}

const std::string& Process::NameOf(NodeId node) const { return kernel_.process(node).name(); }

Time Process::Now() const { return kernel_.Now() + skew_; }

Random& Process::random() {
  Random* entropy = kernel_.options().entropy;
  return entropy != nullptr ? *entropy : kernel_.random();
}

Tracer& Process::tracer() { return kernel_.tracer(); }

void Process::AttachTrace(Action& action) {
  action = [this, request = tracer().current(), work = std::move(action)] {
    const Tracer::Scope scope(tracer(), request, name_);
    work();
  };
}

EventQueue::Key Process::Schedule(Duration delay, Action&& action) {
  if (tracer().is_on()) AttachTrace(action);
  return events_.Schedule(delay, this, std::move(action));
}

void Process::Put(std::string_view key, std::string_view value) {
  storage::WriteBatch batch;
  batch.Put(storage::kDefaultSpace, key, value);
  disk_->Write(batch);
}

void Process::Merge(std::string_view key, std::string_view operand) {
  storage::WriteBatch batch;
  batch.Merge(storage::kDefaultSpace, key, operand);
  disk_->Write(batch);
}

void Process::Erase(std::string_view key) {
  storage::WriteBatch batch;
  batch.Erase(storage::kDefaultSpace, key);
  disk_->Write(batch);
}

void Process::EraseRange(const storage::KeyRange& keys) {
  storage::WriteBatch batch;
  batch.EraseRange(storage::kDefaultSpace, keys);
  disk_->Write(batch);
}

void Process::Count(std::string_view kind, std::uint64_t times) {
  kernel_.trace().Count(kind, times);
}

bool Process::is_traced() const { return kernel_.trace().is_written() || is_observed(); }

bool Process::is_observed() const {
  return !kernel_.trace().observers().empty() || kernel_.tracer().is_on();
}

std::string Process::NameOfType(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  std::string_view name = demangled != nullptr ? demangled.get() : type.name();
  // Namespaces are in lower case, and types are not.
  while (name.find("::") != std::string_view::npos && std::isupper(name.front()) == 0) {
    name.remove_prefix(name.find("::") + 2);
  }
  return std::string(name);
}

std::string Process::LabelOfReplyTo(const std::type_info& request) const {
  return is_observed() ? "reply to " + NameOfType(request) : "";
}

void Process::WriteNote(std::string_view kind, std::string_view details) const {
  const std::string note = fmt::format("{}{}{}", kind, details.empty() ? "" : ": ", details);
  kernel_.trace().Write(Elapsed(), name_, note);
  if (kernel_.tracer().is_on()) kernel_.tracer().Add(note);
  for (Observer* observer : kernel_.trace().observers()) observer->OnNote(id_, kind, details);
}

void Process::AddHandler(std::type_index message, std::shared_ptr<const void> handler) {
  Check(FindAnyHandler(message) == nullptr, "a kind of message has one handler");
  handlers_.emplace_back(message, std::move(handler));
}

const void* Process::FindAnyHandler(std::type_index message) const {
  // Within one program a type has one name, and comparing its address spares comparing its letters.
  for (const auto& [type, handler] : handlers_) {
    if (type.name() == message.name()) return handler.get();
  }
  return nullptr;
}

void Process::Run(const Action& action) {
  try {
    action();
  } catch (const storage::StorageError& failure) {
    kernel_.ReportDiskFailure(id_, failure.what());
  }
  if (!is_running_ || !disk_->HasUncommittedWrites()) return;
  kernel_.ListAsWriter(id_);
  ScheduleSync();
}

bool Process::MustAwaitSync() const {
  return !kernel_.options().sync_period && (sync_is_scheduled_ || disk_->HasUncommittedWrites());
}

void Process::Post(NodeId to, std::string label, Delivery delivery) {
  Envelope envelope{to, std::move(label), std::move(delivery), tracer().current()};
  if (!MustAwaitSync()) return kernel_.Transmit(id_, std::move(envelope));
  outbox_.push_back(std::move(envelope));
  ScheduleSync();
}

void Process::WhenSynced(Action action) {
  if (!MustAwaitSync()) return action();
  if (tracer().is_on()) AttachTrace(action);
  after_sync_.push_back(std::move(action));
  ScheduleSync();
}

// Whatever is written in the meantime shares the sync: this is group commit.
void Process::ScheduleSync() {
  if (std::exchange(sync_is_scheduled_, true)) return;
  const KernelOptions& options = kernel_.options();
  Later(options.sync_period.value_or(options.sync_time), [this] { SyncNow(); });
}

void Process::SyncNow() {
  // A sync serves many requests, whichever of them asked for it first.
  const Tracer::Scope untraced(tracer(), nullptr, name_);
  disk_->Commit();
  sync_is_scheduled_ = false;
  for (Envelope& envelope : outbox_) kernel_.Transmit(id_, std::move(envelope));
  outbox_.clear();
  for (const Action& action : std::exchange(after_sync_, {})) action();
}

}  // namespace gemel::sim
