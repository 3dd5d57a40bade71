#include "server/host.h"

#include "base/vigil.h"

namespace gemel::server {

using std::chrono::steady_clock;

Host::Host(Service& service, const std::optional<Endpoint>& endpoint) : service_(service) {
  if (endpoint) {
    listener_.emplace(service, *endpoint);
  } else {
    tick_due_ = steady_clock::now() + service.UntilTickIsDue();
  }
}

void Host::Run(const std::function<void()>& task) {
  if (listener_) return listener_->RunBetweenTurns([&] { RunAndCommit(task); });

  const std::scoped_lock lock(turn_);
  Lookout lookout;
  const Lookout::Duty duty(lookout);
  if (const auto now = steady_clock::now(); now >= tick_due_) {
    tick_due_ = now + service_.UntilTickIsDue();
    RunAndCommit([this] { service_.Tick(); });
  }
  RunAndCommit(task);
}

// An engine's writes must be committed by the thread that made them, even after a failure.
void Host::RunAndCommit(const std::function<void()>& task) {
  try {
    task();
  } catch (...) {
    Commit();
    throw;
  }
  Commit();
}

void Host::Commit() {
  if (service_.HasUncommittedWrites()) service_.Commit();
}

}  // namespace gemel::server
