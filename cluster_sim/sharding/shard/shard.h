// A shard: the ordinary database, and a check before each command that a router sends.
//
// Nobody tells a router that a chunk has moved. Instead each of its commands says which version of
// the map it went by:
//
//   {find: "orders", ..., routing: {names: ["shop.orders"], version: 17}}
//
// If this shard has had a part in a later change to that collection or its database, it refuses
// with StaleConfig, and the router fetches the map and tries again. While a change is being
// decided, the command waits. So a command runs only where the router and the shard agree on what
// the shard owns.
//
// A secondary learns of changes late, through the oplog. So a read that may reach one also says
// what the shard owns by the router's map, and a secondary waits until it has come so far.
#pragma once

#include <set>

#include "cluster_sim/sharding/primary_role.h"
#include "cluster_sim/sharding/shard/placement.h"
#include "cluster_sim/sharding/shard/prepared.h"

namespace gemel::sim::sharding {

// What a shard tells the router for router/key_change.h and for a find with `returnKey`.
inline constexpr Code kWouldChangeOwningShard{283};
inline constexpr std::string_view kEmigrant = "emigrant";
inline constexpr std::string_view kIndexKeyField = "$returnKey";

class Shard final : public PrimaryRole {
 public:
  Shard(replication::LocalMember& member, const Directory& directory, const Mechanisms& mechanisms);

  Task Run(Request& request, const Command& command) override;

  Placements& placements() { return placements_; }
  PreparedTransactions& prepared() { return prepared_; }

  /// Whether a command or a transaction may yet write to a collection, or anywhere in a database.
  bool IsBeingWritten(std::string_view name);

  /// From now on it refuses the writes of a session's earlier attempts: see router/statement.h.
  void FenceOff(std::string_view session_id, Duration attempt);

  /// How many reads and single writes it has been sent since this was last called.
  std::int64_t TakeLoad() { return std::exchange(load_, 0); }

 private:
  class Writing;

  void Tick() override;
  Task RunRouted(Request& request, const Command& command, Document routing);
  Task RunOnSecondary(Request& request, const Command& command, Document routing);
  bool HasCaughtUpWith(Document routing);
  bool HasChangedSince(Document routing);
  void CheckAttempt(const Request& request, Document routing);
  bool MayStart(const Request& request, const std::vector<std::string>& names);
  void CheckVersion(const Request& request, const Placement& placement, Document routing);
  std::shared_ptr<document::Horizon> HorizonOf(Document routing);

  Placements placements_{state()};
  PreparedTransactions prepared_{state()};
  /// A name for each running command that may write to it.
  std::multiset<std::string> being_written_;
  /// The latest attempt of each session that has retried a write.
  std::map<std::string, Duration, std::less<>> fences_;
  std::int64_t load_ = 0;
};

// The commands that the config server and the router send, by the files that have them.

// handover.cc
Task Freeze(Shard& shard, Request& request);
Task Settle(Shard& shard, Request& request);
Task DeleteOrphans(Shard& shard, Request& request);

// definitions.cc
Task PrepareForSharding(Shard& shard, Request& request);
Task DescribeCollections(Shard& shard, Request& request);
Task DefineCollection(Shard& shard, Request& request);

// transfer.cc
Task MeasureRanges(Shard& shard, Request& request);
Task CountOwned(Shard& shard, Request& request);
Task CloneRange(Shard& shard, Request& request);
Task TransferChanges(Shard& shard, Request& request);
Task BeginReceiving(Shard& shard, Request& request);
Task Receive(Shard& shard, Request& request);

// prepared.cc
Task PrepareTransaction(Shard& shard, Request& request);
Task FinishTransaction(Shard& shard, Request& request);
Task ResolveTransactions(Shard& shard, Request& request);

inline constexpr std::string_view kDeleteOrphans = "_shardsvrDeleteOrphans";
inline constexpr std::string_view kResolveTransactions = "_shardsvrResolveTransactions";

/// Fails if the change that the request belongs to is over: the message was held up on its way.
void CheckChangeIsOpen(Shard& shard, const Request& request, std::string_view name);
/// The documents of a collection whose keys are among `keys`, or all of them without a key.
document::StagePtr ScanKeys(std::string_view name, const std::optional<ShardKey>& key,
                            const KeyRanges& keys, document::Context& context);

}  // namespace gemel::sim::sharding
