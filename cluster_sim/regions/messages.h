// Regions, as in Bigtable and HBase: a table is cut into ranges of rows, and each range is served
// by exactly one server at a time. That server needs nobody's agreement to order a row's
// operations, so rows are linearizable. The price is that a range is unavailable while it has no
// server.
//
// The data is not the server's own. It lies in storage that all of them share, so a region moves
// without being copied. Read shared_storage.h, hosted_region.h, region_server.h and master.h in
// that order. This file has what they say to each other.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "cluster_sim/kernel/node_id.h"
#include "storage/key_range.h"
#include "wide_column_layer/hbase/types.h"

namespace gemel::sim::regions {

using RegionId = std::uint64_t;
/// The master numbers its decisions. A region's epoch is that of the one which gave it its server.
using Epoch = std::uint64_t;

inline constexpr Duration kHeartbeatPeriod = std::chrono::milliseconds(500);
/// HBase's is 90 seconds.
inline constexpr Duration kSessionTimeout = std::chrono::seconds(3);

struct Settings {
  /// The servers are the machines from 0 up, and the master is the next.
  NodeId servers = 0;
  NodeId master() const { return servers; }

  /// HBase counts bytes: 10 GiB and 128 MiB.
  std::size_t split_rows = 32;
  std::size_t flush_edits = 8;
  bool balances = true;

  // The safeguards, which can be switched off to see what they are for.
  bool has_leases = true;
  bool has_fencing = true;
  bool replays_logs = true;
};

struct Region {
  RegionId id = 0;
  /// The region that it was split from, or 0.
  RegionId parent = 0;
  Epoch epoch = 0;
  std::string table;
  std::vector<std::string> families;
  storage::KeyRange rows;

  bool Holds(std::string_view its_table, std::string_view row) const {
    return table == its_table && rows.Contains(row);
  }
  std::string Name() const { return table + "[" + rows.begin + ".." + rows.end + ")"; }
};

/// From a server to the master, which answers with all that the server should hold.
struct Heartbeat {
  struct Report {
    RegionId region;
    Epoch epoch;
    bool is_open;
    /// Its middle row, if it has grown too large.
    std::string split_at;
  };
  struct Reply {
    Epoch as_of;
    std::vector<Region> regions;
  };

  /// How many times the server has started.
  std::uint64_t life;
  /// The newest reply that it has acted on.
  Epoch as_of;
  std::vector<Report> reports;
};

/// From the master: there is news, so do not wait for the next heartbeat.
struct Summons {};

/// From a client to the master.
struct Locate {
  struct Reply {
    /// Nothing if there is no such table.
    std::optional<Region> region;
    std::optional<NodeId> server;
  };

  std::string table;
  std::string row;
};

/// From a client to a server. With no mutation, it is a get.
struct RowRequest {
  enum class Outcome {
    kDone,
    kConditionFailed,
    /// The server has done nothing, and another may be asked.
    kNotServing,
    kInvalid,
    /// Only a client says this: a write got no answer, and may or may not have happened.
    kUnknown,
  };
  struct Reply {
    Outcome outcome;
    std::string cause;
    /// The row, after a get or a condition that failed.
    std::vector<hbase::Cell> cells;
  };

  /// Each attempt has its own.
  std::uint64_t number = 0;
  std::string table;
  hbase::RowMutation change;
  /// For a check-and-put: a column, and the value that it must have, if any.
  std::optional<hbase::Mutation> condition;

  bool is_write() const { return !change.mutations.empty(); }
};

}  // namespace gemel::sim::regions
