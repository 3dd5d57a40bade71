// Which members may answer a read. A driver chooses so, and a router does for each shard.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "cluster_sim/kernel/node_id.h"

namespace gemel::sim {

enum class ReadPreference {
  kPrimary,
  kPrimaryPreferred,
  kSecondary,
  kSecondaryPreferred,
  kNearest
};

/// In the same order.
inline constexpr std::string_view kReadPreferenceNames[] = {
    "primary", "primaryPreferred", "secondary", "secondaryPreferred", "nearest"};

/// Nothing unless it is one of those names.
inline std::optional<ReadPreference> FindReadPreference(std::string_view name) {
  const auto* found = std::ranges::find(kReadPreferenceNames, name);
  if (found == std::end(kReadPreferenceNames)) return std::nullopt;
  return static_cast<ReadPreference>(found - kReadPreferenceNames);
}

/// In the simulation every member is equally near.
inline std::vector<NodeId> SuitableMembers(ReadPreference preference, std::optional<NodeId> primary,
                                           std::vector<NodeId> secondaries) {
  using enum ReadPreference;
  if (preference == kPrimary || (preference == kPrimaryPreferred && primary)) secondaries.clear();
  const bool takes_primary =
      preference == kNearest || (preference != kSecondary && secondaries.empty());
  if (primary && takes_primary) secondaries.insert(secondaries.begin(), *primary);
  return secondaries;
}

}  // namespace gemel::sim
