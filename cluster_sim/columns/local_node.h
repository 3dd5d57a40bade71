// What every mechanism of this folder has at hand: the node's process, its view of the ring, and
// its own database. The database is opened on first use, so a node that only gossips never pays for
// it.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cluster_sim/ring/membership.h"
#include "wide_column_layer/wire/session.h"

namespace gemel::sim {

namespace cql = wide_column;
using cql::Consistency;
using cql::CqlError;
using cql::StorageId;
using cql::StoredRow;
using cql::Table;
using cql::TablePtr;
using cql::Timestamp;
using storage::kDefaultSpace;
using storage::KeyRange;

// Where the mechanisms keep their state on disk. See ring/disk_layout.h.
inline constexpr std::string_view kBatchLogPrefix = "\377b";
inline constexpr std::string_view kHintPrefix = "\377h";
inline constexpr std::string_view kPaxosPrefix = "\377p";
inline constexpr std::string_view kSchemaPrefix = "\377s";
inline constexpr std::string_view kTruncationPrefix = "\377t";

/// Ends a client's operation, with its error if it failed. It may be called before the call that
/// was given it returns.
using Finish = std::function<void(const std::optional<CqlError>& error)>;

/// To be called once for each of `count` parts. Calls `then` at the first error, or after the last.
Finish WhenAll(std::size_t count, Finish then);

/// The nodes that keep a range of a table, as this node saw them at one moment.
struct ReplicaSet {
  TablePtr table;
  std::shared_ptr<const Replication> replication;
  std::shared_ptr<const Placement> placement;
  /// One of the placement's.
  const ReplicatedRange* range = nullptr;
};

Replication ReplicationOf(const cql::Keyspace& keyspace);
KeyRange KeysOf(const Table& table, const TokenRange& tokens);

class LocalNode {
 public:
  /// `coordinator` is not used until the database is.
  LocalNode(Process& machine, Membership& view, const RingSettings& options,
            cql::Coordinator& coordinator);

  Process& process;
  Membership& membership;
  const RingSettings& settings;
  cql::CqlService service;

  NodeId id() const { return process.id(); }
  cql::Node& node() { return service.database().node(); }
  bool has_schema() const { return !membership.own().schema_version.empty(); }
  bool IsInOwnDatacenter(NodeId other) const;

  /// Null if it was dropped, or this node has not heard of it.
  TablePtr FindTable(StorageId id);
  /// With no range yet. Nothing if there is no such table.
  std::optional<ReplicaSet> PlacementOf(StorageId table);
  /// Of the partition that `key` is in.
  std::optional<ReplicaSet> ReplicasOf(std::string_view key);

  /// The first `most` entries, or fewer if they are large.
  std::vector<StoredRow> Load(const KeyRange& keys, std::size_t most);

 private:
  std::map<StorageId, ReplicaSet>& tables();

  std::map<StorageId, ReplicaSet> tables_;
  std::optional<std::uint64_t> version_of_tables_;
};

/// For an operation whose table went while it was under way.
CqlError TableIsGone();

}  // namespace gemel::sim
