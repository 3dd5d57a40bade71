// Remembers which candidate won the trial for each shape of query, so that the next query of that
// shape can skip the trial. A shape is a query without its values.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "document_layer/store/layout.h"

namespace gemel::document {

class PlanCache {
 public:
  struct Winner {
    std::vector<IndexId> indexes;
    /// What it took to win. A query that takes far more is a sign to hold the trial again.
    std::int64_t steps = 0;
  };

  std::optional<Winner> Find(const std::string& shape) const {
    const auto found = winners_.find(shape);
    return found == winners_.end() ? std::nullopt : std::optional(found->second);
  }

  void Remember(const std::string& shape, Winner winner) {
    if (shape.size() > kMaxShapeSize) return;
    if (winners_.size() >= kMaxShapes) Clear();  // Cruder than evicting the oldest, and as rare.
    winners_[shape] = std::move(winner);
  }

  void Clear() { winners_.clear(); }

 private:
  static constexpr std::size_t kMaxShapes = 5000;
  static constexpr std::size_t kMaxShapeSize = 4096;

  std::map<std::string, Winner> winners_;
};

}  // namespace gemel::document
