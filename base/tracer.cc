#include "base/tracer.h"

#include <algorithm>

namespace gemel {

RequestTracePtr Tracer::Begin(std::string id, std::string_view coordinator) {
  constexpr std::size_t kMostEventsInAll = 100'000;
  std::size_t events = 0;
  for (const RequestTracePtr& trace : traces_) events += trace->events.size();
  for (; traces_.size() >= kMostTraces || events > kMostEventsInAll; traces_.pop_front()) {
    events -= traces_.front()->events.size();
  }
  return traces_.emplace_back(std::make_shared<RequestTrace>(RequestTrace{
      .id = std::move(id), .coordinator = std::string(coordinator), .started_at = clock_.Now()}));
}

void Tracer::Add(std::string activity) {
  std::vector<RequestTrace::Event>& events = current_->events;
  if (events.size() == RequestTrace::kMostEvents) return;
  if (events.size() + 1 == RequestTrace::kMostEvents) activity = "Later events are left out";
  events.push_back({std::string(node_), Elapsed(), std::move(activity)});
}

void Tracer::End() { current_->duration = Elapsed(); }

// A calendar may be set back.
Duration Tracer::Elapsed() const {
  return std::max(clock_.Now() - current_->started_at, Duration::zero());
}

}  // namespace gemel
