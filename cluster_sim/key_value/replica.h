// The replica's half of the key-value store: it keeps what it is sent, hands back what it held for
// others, and compares its keys with a peer's.
//
// Its shortcut is that comparison. Dynamo finds differences with Merkle trees, as columns/ does for
// tables. Here the two nodes simply send each other their records, a page at a time.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "cluster_sim/kernel/poll.h"
#include "cluster_sim/key_value/shelf.h"
#include "cluster_sim/ring/membership.h"
#include "cluster_sim/ring/task.h"

namespace gemel::sim {

struct FetchRecord {
  using Reply = Versions;
  std::string name;
};

struct StoreRecord {
  using Reply = Ack;
  Record record;
  /// For each receiver that is no replica of the key, the one that it stands in for.
  std::map<NodeId, NodeId> stand_ins;
};

class KeyValueReplica {
 public:
  KeyValueReplica(Process& process, Membership& membership, const RingSettings& settings);

  Shelf& shelf() { return shelf_; }

  /// The first `copies` nodes after the key's token.
  ReplicatedRange HomeOf(std::string_view name, int copies);

  /// Which records a node is sent: all that belong on it, or only those that are moving to it.
  enum class Scope : bool { kAll, kMoving };
  /// With every other node in turn.
  void Exchange(Scope scope, Done done);

  /// Erases what belongs elsewhere, unless it has yet to be handed over.
  void Cleanup();

 private:
  struct Page {
    std::vector<Record> records;
    /// The name to go on after. Nothing at the end.
    std::optional<std::string> next;
  };
  /// "Here is a page of mine. Send me yours that comes after this name."
  struct SwapPages {
    using Reply = Page;
    Scope scope;
    std::vector<Record> records;
    std::optional<std::string> after;
  };
  struct ExchangeState;

  Page PageFor(NodeId peer, Scope scope, const std::optional<std::string>& after);
  void ContinueExchange(const std::shared_ptr<ExchangeState>& state);

  void ScheduleHandoff(Duration delay);
  void HandOff();
  void FinishHandoff(const Shelf::Hint& hint, const Versions& delivered);

  Process& process_;
  Membership& membership_;
  const RingSettings& settings_;
  Shelf shelf_;
  Timer handoff_;
  bool is_handoff_scheduled_ = false;
};

}  // namespace gemel::sim
