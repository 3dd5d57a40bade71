#include "cluster_sim/columns/ring_coordinator.h"

#include <algorithm>

#include "cluster_sim/columns/reads.h"
#include "cluster_sim/columns/replica_writes.h"
#include "storage/on_disk.h"
#include "wide_column_layer/types/calendar.h"

namespace gemel::sim {
namespace {

using cql::Answer;
using cql::AnswerPtr;
using Decided = SerialOperation::Decided;

Finish Finishing(const AnswerPtr& answer) {
  return [answer](const std::optional<CqlError>& error) { answer->Finish(error); };
}

void RefuseIfDiskIsLow(const cql::Node& node) {
  const std::optional<std::string> reason = storage::ReasonToSpareDisk(node.engine());
  if (reason) throw CqlError(cql::ErrorCode::kServer, *reason);
}

// Gathers the rows that a statement needs, and has it make its write from them.
void ReadAndDecide(const Prefetch& prefetch, Consistency level, Timestamp timestamp,
                   const AnswerPtr& answer, const Decided& decided) {
  prefetch.Run(level, [=](const std::optional<CqlError>& error, cql::Replica& current) {
    if (error) return decided(error, {});
    if (!answer->decide) return decided(cql::Invalid("The client has left"), {});
    cql::Mutation mutation;
    try {
      mutation = answer->decide(current, timestamp);
    } catch (const CqlError& mistake) {
      return decided(mistake, {});
    }
    decided(std::nullopt, RowsOf(std::move(mutation)));
  });
}

}  // namespace

RingCoordinator::RingCoordinator(Process& process, Membership& membership,
                                 const RingSettings& settings)
    : local(process, membership, settings, *this) {}

AnswerPtr RingCoordinator::Read(const cql::ReadCommand& command, const cql::ReadPosition& from,
                                std::size_t rows_wanted, Consistency level) {
  if (!command.scan && command.partitions.empty()) return nullptr;
  const auto answer = std::make_shared<Answer>();
  // Paxos orders the operations of one partition. A serial scan is just a scan at quorum.
  if (!IsSerial(level) || command.scan) {
    FetchExcerpt(local, command, from, rows_wanted, level,
                 [answer](const auto& error, cql::Excerpt excerpt) {
                   answer->excerpt = std::move(excerpt);
                   answer->Finish(error);
                 });
    return answer;
  }

  // The statement may be gone by the time that it is this read's turn.
  const TablePtr table = local.FindTable(command.table->id);
  if (!table) throw TableIsGone();
  const auto read = [=, this, own = command](Consistency quorum, Ballot,
                                             const Decided& decided) mutable {
    own.table = table.get();
    FetchExcerpt(local, own, from, rows_wanted, quorum,
                 [answer, decided](const auto& error, cql::Excerpt excerpt) {
                   answer->excerpt = std::move(excerpt);
                   decided(error, {});
                 });
  };
  paxos.Run({.partition = command.partitions[PartitionNumberAt(command, from)],
             .serial_level = level,
             .decide = read,
             .finish = Finishing(answer)});
  return answer;
}

AnswerPtr RingCoordinator::Write(cql::Mutation mutation, const cql::WriteOptions& options) {
  if (mutation.empty()) return nullptr;
  RefuseIfDiskIsLow(local.node());
  CheckViewKeys(local.node(), mutation);
  const auto answer = std::make_shared<Answer>();
  const bool are_increments = mutation.front().table->has_counters;
  WriteRows(RowsOf(std::move(mutation)), options, are_increments, Finishing(answer));
  return answer;
}

void RingCoordinator::WriteRows(std::vector<StoredRow> rows, const cql::WriteOptions& options,
                                bool are_increments, Finish finish) {
  const std::vector<WritePtr> partitions = SplitByPartition(std::move(rows));
  // A batch of one partition is one write, and needs no log.
  if (partitions.size() == 1 && !are_increments) {
    return writes.Write(partitions.front(), options.level, "SIMPLE", std::move(finish));
  }
  for (const WritePtr& partition : partitions) {
    if (const auto error = writes.CheckAvailable(partition->key(), options.level))
      return finish(error);
  }
  if (options.batch == cql::BatchKind::kLogged && !partitions.empty()) {
    return batch_log.Write(partitions, options.level, finish);
  }
  const Finish part_ended = WhenAll(partitions.size(), std::move(finish));
  for (const WritePtr& partition : partitions) {
    are_increments ? counters.Add(partition, options.level, part_ended)
                   : writes.Write(partition, options.level, "UNLOGGED_BATCH", part_ended);
  }
}

AnswerPtr RingCoordinator::Update(std::span<const cql::ReadCommand> reads,
                                  const cql::WriteOptions& options, cql::Decide decide) {
  RefuseIfDiskIsLow(local.node());
  const auto answer = std::make_shared<Answer>();
  answer->decide = [this, decide = std::move(decide)](cql::Replica& current, Timestamp timestamp) {
    cql::Mutation mutation = decide(current, timestamp);
    CheckViewKeys(local.node(), mutation);
    return mutation;
  };
  const Prefetch prefetch(local, reads);
  if (options.serial_level) {
    const auto step = [prefetch, answer](Consistency quorum, Ballot ballot,
                                         const Decided& decided) {
      ReadAndDecide(prefetch, quorum, ballot, answer, decided);
    };
    paxos.Run({.partition = reads.front().partitions.front(),
               .serial_level = *options.serial_level,
               .commit_level = options.level,
               .decide = step,
               .finish = Finishing(answer)});
    return answer;
  }
  ReadAndDecide(prefetch, options.level, local.node().NextTimestamp(), answer,
                [this, options, answer](const auto& error, std::vector<StoredRow> rows) {
                  error ? answer->Finish(error)
                        : WriteRows(std::move(rows), options, false, Finishing(answer));
                });
  return answer;
}

AnswerPtr RingCoordinator::Truncate(const Table& table) {
  const auto answer = std::make_shared<Answer>();
  truncation.Truncate(table, Finishing(answer));
  return answer;
}

AnswerPtr RingCoordinator::SpreadSchema() {
  const auto answer = std::make_shared<Answer>();
  schema.Spread([answer] { answer->Finish(); });
  return answer;
}

std::string RingCoordinator::SchemaVersion() {
  return local.has_schema() ? local.membership.own().schema_version
                            : std::string(cql::kUuidSize, '\0');
}

std::vector<cql::NodeInfo> RingCoordinator::Nodes() {
  std::vector<cql::NodeInfo> nodes;
  for (const NodeId node : local.membership.Members()) {
    const Announcement& about = *local.membership.Find(node);
    if (node == local.id() || about.status == Status::kJoining) continue;
    nodes.push_back({AddressOf(node), about.datacenter, about.rack, about.host_id, about.tokens});
  }
  const Announcement& own = local.membership.own();
  nodes.insert(nodes.begin(),
               {AddressOf(local.id()), own.datacenter, own.rack, own.host_id, own.tokens});
  return nodes;
}

std::vector<cql::RangeInfo> RingCoordinator::Ranges(const cql::Keyspace& keyspace) {
  const std::shared_ptr<const Placement> placement =
      local.membership.PlacementOf(ReplicationOf(keyspace));
  std::vector<cql::RangeInfo> ranges;
  for (const ReplicatedRange& range : placement->ranges()) {
    cql::RangeInfo& info = ranges.emplace_back(range.tokens.after, range.tokens.through);
    std::ranges::transform(range.replicas, std::back_inserter(info.replicas), AddressOf);
  }
  // A placement gives the range that wraps around as two.
  ranges.front().after = ranges.back().after;
  ranges.pop_back();
  return ranges;
}

}  // namespace gemel::sim
