#include "cluster_sim/columns/moves.h"

#include <algorithm>
#include <map>

#include "cluster_sim/columns/paxos_acceptor.h"

namespace gemel::sim {

void StreamMovingRanges(LocalNode& local, const Done& done) {
  std::vector<Task> streams;
  for (const TablePtr& table : local.service.database().UserTables()) {
    std::map<std::pair<NodeId, NodeId>, std::vector<KeyRange>> ranges_by_route;
    for (const Transfer& transfer : local.PlacementOf(table->id)->placement->Transfers()) {
      ranges_by_route[{transfer.from, transfer.to}].push_back(KeysOf(*table, transfer.tokens));
    }
    for (const auto& [route, ranges] : ranges_by_route) {
      // The Paxos state goes first, so that it never tells of a commit that the rows lack.
      Stream paxos{route.first, route.second, table, ranges, {}, "paxos state streamed"};
      std::ranges::transform(ranges, paxos.ranges.begin(), PaxosKeysOf);
      streams.push_back(StreamingTask(local, std::move(paxos)));
      streams.push_back(
          StreamingTask(local, {route.first, route.second, table, ranges, {}, "range streamed"}));
    }
  }
  RunInOrder(local.process, std::move(streams), done);
}

// The index entries of these rows are left to the sweeper.
void EraseForeignRanges(LocalNode& local) {
  for (const TablePtr& table : local.service.database().UserTables()) {
    const ReplicaSet set = *local.PlacementOf(table->id);
    for (const ReplicatedRange& range : set.placement->ranges()) {
      if (range.IsWrittenTo(local.id())) continue;
      const KeyRange rows = KeysOf(*table, range.tokens);
      for (const KeyRange& keys : {rows, PaxosKeysOf(rows)}) {
        if (local.Load(keys, 1).empty()) continue;
        local.process.EraseRange(keys);
        local.process.Count("range cleaned up");
      }
    }
  }
}

}  // namespace gemel::sim
