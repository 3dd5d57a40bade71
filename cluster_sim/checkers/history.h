// What the clients of a run asked and were told, in order. The checkers judge a cluster by this
// alone, as its users would.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace gemel::sim {

/// Each change has a number of its own, greater than that of any change that began before it. It is
/// the value written, and also its timestamp. 0 is no value.
using Version = std::int64_t;

inline std::string ShowVersion(Version version) {
  return version == 0 ? "nothing" : "version " + std::to_string(version);
}

/// How many replicas an operation had to hear from.
struct Reach {
  int anywhere = 0;
  std::map<std::string, int> by_datacenter;
};

struct Operation {
  enum class Kind {
    // Plain cells.
    kWrite,
    kErase,
    kRead,
    // Cells that change only by conditional writes.
    kSwap,
    kPeek,
    // Counters.
    kIncrement,
    kTally,
    // Sets of versions, in the key-value store or as documents.
    kCollect,
    kList,
  };

  Kind kind;
  std::string key;
  /// The scenario's line, for messages.
  int line = 0;
  Reach reach;

  /// The version that it writes.
  Version version = 0;
  /// For a swap, the version that it must find.
  Version expected = 0;
  /// What it found: a version or a count. For a swap that was applied, `expected`.
  std::int64_t found = 0;
  std::multiset<Version> listed;

  // Places in the order of all beginnings and ends. An operation that failed has no end, because it
  // may yet take effect at any time, or never.
  static constexpr std::uint64_t kNever = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t began = 0;
  std::uint64_t ended = kNever;

  bool succeeded() const { return ended != kNever; }
  bool EndedBefore(const Operation& other) const { return ended < other.began; }
};

struct History {
  /// How many replicas there are.
  Reach replicas;
  /// In the order in which they began. The parts of a batch are one each, with the same version.
  std::vector<Operation> operations;
};

}  // namespace gemel::sim
