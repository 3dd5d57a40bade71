// What the members of a replica set are started with.
//
// Here Gemel takes a shortcut. MongoDB's members each store the configuration, and agree on a
// change to it. These share one copy, which the operator changes for all at once: by one member at
// a time, and only when all are up to date, so that the old and new majorities overlap.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/server_options.h"
#include "base/service.h"
#include "cluster_sim/kernel/node_id.h"
#include "cluster_sim/script/words.h"

namespace gemel::sim::replication {

/// Every member votes, and MongoDB allows no more voters than this.
inline constexpr std::size_t kMostMembers = 7;
inline constexpr double kHighestPriority = 1000;

struct MemberConfig {
  NodeId node = 0;
  /// The higher is preferred as primary, and one with 0 never stands.
  double priority = 1;
  /// It votes, and has no data.
  bool is_arbiter = false;
  /// It came after the set was founded, and so begins with an initial sync.
  bool is_newcomer = false;
  /// How long it waits before it applies what it has fetched.
  Duration lag{};
  /// For read preferences.
  std::map<std::string, std::string> tags;

  /// Throws BadCommand unless both are words that OptionsText can write.
  void AddTag(const std::string& name, const std::string& value);
  /// Takes [priority=N] [lag=TIME] [tags=NAME:VALUE,...].
  void TakeOptions(Words& words);
  /// The same options, each after a space.
  std::string OptionsText() const;
};

struct SetConfig {
  std::string name;
  std::int32_t version = 1;
  std::vector<MemberConfig> members;

  /// Null if it is not one of them.
  const MemberConfig* Find(NodeId node) const;
  int CountDataMembers() const;
  int majority_of_votes() const { return static_cast<int>(members.size()) / 2 + 1; }
  /// How many must have a write before it is safe. Arbiters cannot.
  int majority_of_copies() const;
};

/// What replSetReconfig asks for: at most one member comes or goes.
struct Reconfiguration {
  std::int32_t version = 0;
  /// Those that stay, as they are to be.
  std::vector<MemberConfig> members;
  std::optional<NodeId> leaver;
  std::optional<MemberConfig> newcomer;
  std::uint16_t port_of_newcomer = 0;
};

/// The same for every node of a cluster. The times are MongoDB's.
struct Settings {
  ServerOptions server;
  /// Where clients reach each node, by its id.
  std::vector<Endpoint> endpoints;

  Duration heartbeat_interval = std::chrono::seconds(2);
  Duration election_timeout = std::chrono::seconds(10);
  /// If not zero, it replaces the server's own size of the oplog.
  std::uint64_t oplog_bytes = 0;
  /// Switched off, `w: "majority"` is met by the primary alone, to see what it is for.
  bool waits_for_majority = true;

  /// Is told of each election that is won, for the checkers.
  std::function<void(const SetConfig&, std::int64_t term, NodeId winner)> on_elected;

  /// Does the operator's part of replSetReconfig. False if the members are not up to date, and
  /// throws BadCommand if it cannot be done at all. Null where the sets are fixed.
  std::function<bool(const Reconfiguration&)> reconfigure;

  /// "127.0.0.1:27017"
  std::string HostOf(NodeId node) const;
};

}  // namespace gemel::sim::replication
