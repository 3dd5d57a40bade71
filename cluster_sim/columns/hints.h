// Hinted handoff. When a replica misses a write, the coordinator keeps the write on its own disk
// and delivers it once the replica is back. So a short absence needs no repair.
//
// Two limits make hints a shortcut and not a guarantee. None is kept for a node that has been down
// for longer than the hint window, which bounds the disk that they take. And none is delivered
// after its table's gc_grace_seconds, when a tombstone that should hide it may be gone.
//
//   FF 'h'  replica (4)  time (8)  random (8)      a KeptWrite of one partition
#pragma once

#include <map>
#include <set>

#include "cluster_sim/columns/write_request.h"
#include "cluster_sim/ring/task.h"

namespace gemel::sim {

/// Whether rows that were kept since `written_at` may still be written to the table of `key`. Not
/// if it was dropped or truncated since, or its grace period has passed.
bool MayReplay(LocalNode& local, std::string_view key, Time written_at);

/// The hints on a node's disk, by the replica that they are for. It stops at `most` for each.
std::map<NodeId, std::size_t> CountHintsOn(const storage::Reader& disk, std::size_t most);

class Hints {
 public:
  explicit Hints(LocalNode& local);

  /// Returns whether the hint was kept.
  bool Keep(NodeId replica, const KeptWrite& write);

  /// To each replica that is up. To be called about once a second.
  void Deliver();
  /// Passes all hints to another node, because this one is leaving.
  void HandOver(const Done& done);

  std::size_t Count();
  void NoteNewDisk() { may_have_hints_ = true; }

 private:
  void Store(NodeId replica, const KeptWrite& write);
  void DeliverTo(NodeId replica);
  bool IsStillFor(NodeId replica, const KeptWrite& write);

  LocalNode& local_;
  bool may_have_hints_ = true;
  std::set<NodeId> being_delivered_;
};

}  // namespace gemel::sim
