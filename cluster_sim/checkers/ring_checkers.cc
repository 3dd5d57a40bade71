#include "cluster_sim/checkers/ring_checkers.h"

#include <algorithm>
#include <array>

#include "cluster_sim/ring/ring.h"

namespace gemel::sim {
namespace {

using enum Operation::Kind;

/// Whether a read's answer is as new as `version`. No value is, if a later erase may have come
/// first.
bool IsAsNewAs(Version version, const Operation& read, const Operations& all) {
  if (read.found != 0) return read.found >= version;
  return std::ranges::any_of(all, [&](const Operation* erase) {
    return erase->kind == kErase && erase->version >= version && !read.EndedBefore(*erase);
  });
}

enum class Pairs : bool { kOverlapping, kAll };

/// Looks for a read that is older than what an operation of this kind wrote or saw before it.
template <Operation::Kind EarlierKind, Pairs Which = Pairs::kOverlapping>
Breach CheckReadsFollow(const History& history, Cluster& /*cluster*/) {
  for (const auto& [key, all] : ByKey(history, {kWrite, kErase, kRead})) {
    for (const Operation* read : all) {
      if (read->kind != kRead || !read->succeeded()) continue;
      for (const Operation* earlier : all) {
        const Version version = EarlierKind == kRead ? earlier->found : earlier->version;
        if (earlier->kind != EarlierKind || !earlier->EndedBefore(*read) || version == 0) continue;
        if (Which == Pairs::kOverlapping && !Overlap(earlier->reach, read->reach, history.replicas))
          continue;
        if (IsAsNewAs(version, *read, all)) continue;
        const char* deed = EarlierKind == kRead    ? "read"
                           : EarlierKind == kWrite ? "wrote"
                                                   : "erased it as";
        return fmt::format("line {} read {} of {}, after line {} {} version {}", read->line,
                           ShowVersion(read->found), key, earlier->line, deed, version);
      }
    }
  }
  return std::nullopt;
}

Breach CheckNothingIsInvented(const History& history, Cluster& /*cluster*/) {
  for (const auto& [key, all] : ByKey(history, {kWrite, kRead})) {
    for (const Operation* read : all) {
      const auto explains = [&](const Operation* write) {
        return write->kind == kWrite && write->version == read->found && !read->EndedBefore(*write);
      };
      if (read->found == 0 || std::ranges::any_of(all, explains)) continue;
      return fmt::format("line {} read {} of {}, which nobody wrote", read->line,
                         ShowVersion(read->found), key);
    }
  }
  return std::nullopt;
}

// A logged batch is all or nothing only in the end, so this judges by the last read of each key.
Breach CheckBatches(const History& history, Cluster& /*cluster*/) {
  std::map<Version, int> line_that_saw;
  for (const Operation& read : history.operations) {
    if (read.kind == kRead && read.found != 0) line_that_saw.emplace(read.found, read.line);
  }
  for (const auto& [key, all] : ByKey(history, {kWrite, kErase, kRead})) {
    const Operation& last = *all.back();
    if (last.kind != kRead || !last.succeeded() || last.reach.anywhere < history.replicas.anywhere)
      continue;
    for (const Operation* write : all) {
      const auto parts =
          std::ranges::count(history.operations, write->version, &Operation::version);
      if (write->kind != kWrite || parts < 2 || !line_that_saw.contains(write->version)) continue;
      if (IsAsNewAs(write->version, last, all)) continue;
      return fmt::format("line {} saw part of the batch of line {}, and line {} still misses {}",
                         line_that_saw[write->version], write->line, last.line, key);
    }
  }
  return std::nullopt;
}

// Sloppy quorums promise nothing about the next read, so this too judges by the last.
Breach CheckSiblings(const History& history, Cluster& /*cluster*/) {
  for (const auto& [key, all] : ByKey(history, {kCollect, kList})) {
    const Operation& last = *all.back();
    if (last.kind != kList || !last.succeeded()) continue;
    for (const Operation* put : all) {
      if (put->kind != kCollect || !put->EndedBefore(last) || last.listed.contains(put->version))
        continue;
      return fmt::format("line {} misses what line {} added to {}", last.line, put->line, key);
    }
  }
  return std::nullopt;
}

// The one checker that looks inside the nodes.
Breach CheckConverged(const History& /*history*/, Cluster& cluster) {
  auto& ring = static_cast<Ring&>(cluster);
  RingNode& first = ring.AnyRunning();
  for (const auto& [keyspace, replication] : first.columns().Keyspaces()) {
    const std::shared_ptr<const Placement> placement = first.membership().PlacementOf(replication);
    for (const ReplicatedRange& range : placement->ranges()) {
      std::map<std::uint64_t, NodeId> digests;
      for (const NodeId replica : range.replicas) {
        digests.emplace(ring.GetRunning(replica).columns().Digest(keyspace, range.tokens), replica);
      }
      if (digests.size() < 2) continue;
      const auto [one, other] = std::minmax(digests.begin()->second, digests.rbegin()->second);
      return fmt::format("{} and {} differ in {}", NodeName(one), NodeName(other), keyspace);
    }
  }
  return std::nullopt;
}

constexpr std::array kCheckers{
    Checker{"real-values", CheckNothingIsInvented},
    Checker{"quorum-reads", CheckReadsFollow<kWrite>},
    Checker{"stays-deleted", CheckReadsFollow<kErase>},
    Checker{"monotonic-reads", CheckReadsFollow<kRead>},
    Checker{"linearizable", CheckLinearizable},
    Checker{"counters", CheckCounters},
    Checker{"batches", CheckBatches},
    Checker{"siblings", CheckSiblings},
    Checker{"converged", CheckConverged},
    Checker{"fresh-reads", CheckReadsFollow<kWrite, Pairs::kAll>, false},
};

}  // namespace

std::vector<Checker> RingCheckers() { return {kCheckers.begin(), kCheckers.end()}; }

}  // namespace gemel::sim
