#include "cluster_sim/checkers/linearizability.h"

#include <algorithm>
#include <optional>

namespace gemel::sim {
namespace {

/// The value after `operation`, or nothing if its answer cannot have come from `value`.
std::optional<Version> Apply(const Operation& operation, Version value) {
  if (operation.kind == Operation::Kind::kWrite) return operation.version;
  if (operation.succeeded() && operation.found != value) return std::nullopt;
  const bool swaps = operation.kind == Operation::Kind::kSwap && operation.expected == value;
  // An operation with no answer that changes nothing might as well never have happened.
  if (!operation.succeeded() && !swaps) return std::nullopt;
  return swaps ? operation.version : value;
}

class Search {
 public:
  // Of the failed changes, only those whose value somebody saw can have mattered.
  explicit Search(std::span<const Operation* const> operations) {
    std::set<Version> seen;
    for (const Operation* operation : operations)
      seen.insert({operation->found, operation->expected});
    for (const Operation* operation : operations) {
      const bool is_change = operation->kind != Operation::Kind::kPeek;
      if (operation->succeeded() || (is_change && seen.contains(operation->version))) {
        operations_.push_back(operation);
      }
    }
  }

  bool Succeeds() {
    std::vector<State> open{{0, std::vector<bool>(operations_.size())}};
    while (!open.empty()) {
      const State state = std::move(open.back());
      open.pop_back();
      const std::uint64_t horizon = EarliestEnd(state);
      if (horizon == Operation::kNever) return true;

      // Whatever began before the first remaining operation ended may be next.
      for (std::size_t i = 0; i < operations_.size() && operations_[i]->began < horizon; ++i) {
        const auto value = state.is_done[i] ? std::nullopt : Apply(*operations_[i], state.value);
        if (!value) continue;
        State next{*value, state.is_done};
        next.is_done[i] = true;
        if (visited_.insert(next).second) open.push_back(std::move(next));
      }
    }
    return false;
  }

 private:
  struct State {
    Version value;
    std::vector<bool> is_done;

    auto operator<=>(const State&) const = default;
  };

  std::uint64_t EarliestEnd(const State& state) const {
    std::uint64_t earliest = Operation::kNever;
    for (std::size_t i = 0; i < operations_.size(); ++i) {
      if (!state.is_done[i]) earliest = std::min(earliest, operations_[i]->ended);
    }
    return earliest;
  }

  std::vector<const Operation*> operations_;
  std::set<State> visited_;
};

}  // namespace

bool IsLinearizable(std::span<const Operation* const> operations) {
  return Search(operations).Succeeds();
}

}  // namespace gemel::sim
