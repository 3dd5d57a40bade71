#include "cluster_sim/kernel/recorder.h"

#include <algorithm>

namespace gemel::sim {
namespace {

constexpr std::string_view kRoutineNames[] = {"Gossiper::", "Heartbeat"};

}  // namespace

std::vector<Happening> Recorder::Since(std::uint64_t number) const {
  std::vector<Happening> all;
  for (const auto& [kind, kept] : kept_) {
    all.insert(all.end(), std::ranges::lower_bound(kept, number, {}, &Happening::number),
               kept.end());
  }
  std::ranges::sort(all, {}, &Happening::number);
  return all;
}

void Recorder::OnMessage(const Passage& passage) {
  const bool is_routine = std::ranges::any_of(kRoutineNames, [&](std::string_view name) {
    return passage.label.find(name) != std::string::npos;
  });
  Keep(is_routine ? Happening::Kind::kRoutine : Happening::Kind::kMessage, passage);
}

void Recorder::OnNote(NodeId node, std::string_view kind, std::string_view details) {
  const Duration now = kernel_.events().now();
  std::string text(kind);
  if (!details.empty()) text.append(": ").append(details);
  Keep(Happening::Kind::kNote, {node, node, std::move(text), now, now});
}

void Recorder::Keep(Happening::Kind kind, Passage passage) {
  std::deque<Happening>& kept = kept_[kind];
  if (kept.size() == kMostKept) kept.pop_front();
  kept.push_back({next_number_++, kind, std::move(passage), kernel_.tracer().is_on()});
}

}  // namespace gemel::sim
