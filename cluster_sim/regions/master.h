// The master decides who serves what. No data passes through it.
//
// It gives a region to a new server only when the old one cannot be serving it: that one has said
// it has closed the region, has started afresh, or has been silent for longer than its lease.
// Moves, splits and recoveries are all made of those two steps: take away, then give.
//
// Shortcut: this one machine also plays ZooKeeper, which keeps the leases, and hbase:meta, which
// clients ask. So when it is away the leases run out, whereas HBase serves on without its master.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster_sim/regions/region_server.h"

namespace gemel::sim::regions {

struct Assignment {
  Region region;
  std::optional<NodeId> server;
  /// The decision that told the server to close it, or 0.
  Epoch revoked_at = 0;
  /// What is to follow the closing.
  std::string split_at;
  std::optional<NodeId> destination;
  /// As last heard.
  bool is_open = false;

  bool is_steady() const { return is_open && revoked_at == 0; }
  void Fields(auto& coder) {
    Code(coder, region.id, region.parent, region.epoch, region.table, region.families,
         region.rows.begin, region.rows.end, server, revoked_at, split_at, destination);
  }
};

class Master final : public MessagesOnlyNode {
 public:
  Master(Process& process, const Settings& settings);

  /// By table, then in the order of their rows.
  const std::vector<Assignment>& assignments() const { return state_.assignments; }
  /// Null if there is no such table.
  const Assignment* Find(std::string_view table, std::string_view row) const;
  bool IsAlive(NodeId server) const { return heard_at_[server].has_value(); }
  /// Whether every region is open, and none is due to move.
  bool IsSettled() const;

  // An operator's requests.
  void CreateTable(const std::string& table, const std::vector<std::string>& families);
  void Move(RegionId region, NodeId destination);

 private:
  /// All that is on its disk.
  struct State {
    Epoch decisions = 0;
    std::vector<std::uint64_t> lives;  // By server.
    std::vector<Assignment> assignments;

    void Fields(auto& coder) { Code(coder, decisions, lives, assignments); }
  };

  void Hear(NodeId server, const Heartbeat& heartbeat, const Responder<Heartbeat::Reply>& respond);
  void Follow(Assignment& assignment, const Heartbeat& heartbeat);
  void WatchServers();
  void GiveUp(NodeId server, std::string_view why);
  void Revoke(Assignment& assignment);

  /// Carries out whatever can be done now, and saves it.
  void Proceed();
  void FinishSplits();
  void Assign(Assignment& assignment);
  /// The live servers, those with the fewest regions first.
  std::vector<NodeId> ServersByLoad() const;
  std::ptrdiff_t LoadOf(NodeId server) const;
  bool IsUneven() const;

  Process& process_;
  const Settings& settings_;
  State state_;
  Epoch saved_as_of_;
  /// Nothing for a server that it has given up.
  std::vector<std::optional<Duration>> heard_at_;
};

}  // namespace gemel::sim::regions
