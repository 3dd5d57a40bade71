// A key-value store in the style of Dynamo (DeCandia and others, 2007), on the same ring.
//
// It differs from the tables beside it in two choices:
//
// - Its quorums are sloppy. A write goes to the first N nodes that are *up*, so it hardly ever
//   fails, but R + W > N no longer promises that a read sees it. A node that stood in for another
//   hands the key back later.
// - It never picks between concurrent writes. A read returns them all (see versions.h).
//
// A deleted key keeps its clock for ever.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "cluster_sim/key_value/replica.h"
#include "cluster_sim/script/words.h"

namespace gemel::sim {

struct KeyValueRequest {
  std::string name_space;
  std::string key;
  /// N. By default 3, or fewer on a smaller ring.
  std::optional<int> copies;
  /// R and W. By default a majority of N.
  std::optional<int> read_quorum;
  std::optional<int> write_quorum;
  bool is_sloppy = true;
  /// What the writer has read. A put without one adds a sibling. A delete without one reads first.
  VectorClock context;

  /// Takes the options n, r, w, quorum (sloppy or strict) and context.
  void TakeOptions(Words& words);
  /// A clock as the context option takes it. It is tied to this key by a checksum, because another
  /// key's clock would replace writes that nobody has seen.
  std::string ContextText(const VectorClock& clock) const;
};

struct KeyValueResult {
  enum class Outcome { kOk, kUnavailable, kTimedOut };

  Outcome outcome = Outcome::kOk;
  std::string cause;
  /// What the key holds. After a write, as far as the replica that issued it knows.
  Versions versions;

  std::string_view OutcomeText() const {
    if (outcome == Outcome::kOk) return "ok";
    return outcome == Outcome::kUnavailable ? "unavailable" : "timeout";
  }
};

/// Requests throw BadCommand if they make no sense, and otherwise answer once.
class KeyValueNode {
 public:
  using OnResult = std::function<void(const KeyValueResult&)>;

  KeyValueNode(Process& process, Membership& membership, const RingSettings& settings);

  void Get(const KeyValueRequest& request, OnResult on_result);
  void Put(const KeyValueRequest& request, std::string value, OnResult on_result);
  void Delete(const KeyValueRequest& request, OnResult on_result);

  void Repair(Done done) { replica_.Exchange(KeyValueReplica::Scope::kAll, std::move(done)); }
  void MoveRanges(Done done) {
    replica_.Exchange(KeyValueReplica::Scope::kMoving, std::move(done));
  }
  void Cleanup() { replica_.Cleanup(); }
  std::size_t CountHints() { return replica_.shelf().Hints().size(); }

 private:
  struct Plan {
    std::string name;
    int copies;
    int needed;
    std::vector<NodeId> targets;
    /// As in StoreRecord.
    std::map<NodeId, NodeId> stand_ins;

    /// If there are too few targets.
    std::optional<KeyValueResult> Refusal() const;
    /// That of a request which has ended with so many of the targets silent.
    KeyValueResult Result(std::size_t silent, const Versions& versions) const;
  };
  /// A write is passed to one of its targets, since only a node that keeps the key can tick its
  /// clock.
  struct IssueWrite {
    using Reply = KeyValueResult;
    std::uint64_t id;
    Plan plan;
    VectorClock context;
    std::optional<std::string> value;
  };
  /// What the targets of a read have said so far.
  struct Answers {
    int count = 0;
    Versions merged;
    std::map<NodeId, Versions> by_replica;
  };

  Plan MakePlan(const KeyValueRequest& request, std::optional<int> quorum);
  void TakeAndRepair(const Plan& plan, Answers& answers, NodeId from, const Versions& versions);
  void Write(const KeyValueRequest& request, std::optional<std::string> value, OnResult on_result);
  void Issue(const IssueWrite& write, OnResult on_result);

  Process& process_;
  Membership& membership_;
  const RingSettings& settings_;
  KeyValueReplica replica_;
  /// A request that arrives twice must not be issued twice.
  RecentRequests recent_writes_{process_};
};

}  // namespace gemel::sim
