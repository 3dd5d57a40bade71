#include "base/vigil.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace gemel {
namespace {

/// A longer gap between two looks is most likely a process that was suspended.
constexpr Duration kLongestCountedGap = std::chrono::milliseconds(250);

thread_local Lookout* lookout_on_duty = nullptr;
thread_local Vigil* innermost_vigil = nullptr;

std::string MessageOf(Stopped::Cause cause) {
  switch (cause) {
    case Stopped::Cause::kTimeLimit:
      return "operation exceeded time limit";
    case Stopped::Cause::kKilled:
      return "operation was interrupted";
    case Stopped::Cause::kClientLeft:
      return "the client gave the request up";
    case Stopped::Cause::kServerStops:
      return "the server is stopping";
    case Stopped::Cause::kOthersWait:
      break;
  }
  return fmt::format("the work on one document or row kept other clients waiting for {} seconds",
                     Vigil::kLongestWait.count());
}

}  // namespace

Stopped::Stopped(Cause cause) : std::runtime_error(MessageOf(cause)), cause_(cause) {}

bool HasClientLeft(Channel& channel) {
  auto* real = dynamic_cast<ClientChannel*>(&channel);
  return real != nullptr && real->HasClientLeft();
}

Lookout::Duty::Duty(Lookout& lookout) : relieved_(std::exchange(lookout_on_duty, &lookout)) {}

Lookout::Duty::~Duty() { lookout_on_duty = relieved_; }

Lookout* Lookout::OfThisThread() { return lookout_on_duty; }

Vigil::Vigil(Check check)
    : check_(std::move(check)), outer_(std::exchange(innermost_vigil, this)) {}

Vigil::~Vigil() { innermost_vigil = outer_; }

void Vigil::Look() {
  if (innermost_vigil != nullptr && lookout_on_duty != nullptr) {
    innermost_vigil->Inspect(*lookout_on_duty);
  }
}

bool Vigil::IsTurnOver() {
  return innermost_vigil != nullptr && innermost_vigil->worked_ >= kTurnLength;
}

void Vigil::Inspect(Lookout& lookout) {
  const auto now = std::chrono::steady_clock::now();
  if (!last_inspection_) last_inspection_ = now;
  const auto gap = std::chrono::floor<Duration>(now - *last_inspection_);
  if (gap < kTurnLength) return;
  last_inspection_ = now;
  worked_ += std::min(gap, kLongestCountedGap);

  if (lookout.IsStopping()) throw Stopped(Stopped::Cause::kServerStops);
  if (lookout.FindsClientsWaiting() && !awaited_since_) awaited_since_ = worked_;
  if (check_) check_(worked_);
  if (awaited_since_ && worked_ - *awaited_since_ > kLongestWait) {
    throw Stopped(Stopped::Cause::kOthersWait);
  }
}

}  // namespace gemel
