// The software of one node of a ring.
#pragma once

#include <memory>

#include "cluster_sim/cluster/node.h"
#include "cluster_sim/columns/column_node.h"
#include "cluster_sim/key_value/key_value_node.h"
#include "cluster_sim/ring/mover.h"

namespace gemel::sim {

class RingNode final : public Node {
 public:
  RingNode(Process& process, const RingSettings& settings, const Announcement& first,
           Action on_left);

  Process& process() { return process_; }
  Membership& membership() { return membership_; }
  const Gossiper& gossiper() const { return gossiper_; }
  Mover& mover() { return mover_; }
  ColumnNode& columns() { return columns_; }
  KeyValueNode& key_values() { return key_values_; }

  /// As in Cassandra, a new node takes none until it has the schema and its ranges.
  bool takes_clients() const override { return membership_.own().status != Status::kJoining; }
  std::unique_ptr<Session> Connect(Channel& channel) override;
  void CollectGarbage() override { columns_.CollectGarbage(); }

  // These cover tables and key-value namespaces alike.
  void Repair(Done done);
  void Cleanup();
  std::size_t CountHints() { return columns_.CountHints() + key_values_.CountHints(); }

 private:
  void MoveRanges(Done done);

  Process& process_;
  Membership membership_;
  Gossiper gossiper_;
  ColumnNode columns_;
  KeyValueNode key_values_;
  Mover mover_;
  Clients clients_{process_};
};

}  // namespace gemel::sim
