#include "cluster_sim/columns/truncation.h"

#include "base/random.h"
#include "cluster_sim/columns/paxos_acceptor.h"

namespace gemel::sim {
namespace {

struct TruncateRequest {
  using Reply = Ack;
  std::uint64_t id;
  StorageId table_id;

  StorageId table() const { return table_id; }
};

std::string KeyOf(StorageId table) {
  return std::string(kTruncationPrefix) + cql::Serialize(table);
}

CqlError Failure(NodeId node, std::string_view cause) {
  return cql::Error(cql::ErrorCode::kTruncateFailure, "TRUNCATE needs every node, and {} {}",
                    NodeName(node), cause);
}

}  // namespace

Time TruncatedAt(LocalNode& local, StorageId table) {
  const auto stored = local.process.disk().Get(kDefaultSpace, KeyOf(table));
  return stored ? Time(Duration(LoadBig<Duration::rep>(stored->data()))) : Time::min();
}

Truncation::Truncation(LocalNode& local, SchemaSync& schema)
    : local_(local), recent_(local.process) {
  schema.Serve<TruncateRequest>(
      [this](const TablePtr& table, const TruncateRequest& request, const Responder<Ack>& reply) {
        if (table && recent_.IsNew(request.id)) TruncateHere(table);
        reply({});
      });
}

void Truncation::Truncate(const Table& table, const Finish& finish) {
  const std::vector<NodeId> members = local_.membership.Members();
  for (const NodeId node : members) {
    if (!local_.membership.IsUp(node)) return finish(Failure(node, "is down"));
  }
  const auto then = [finish](const std::set<NodeId>& silent) {
    silent.empty() ? finish(std::nullopt) : finish(Failure(*silent.begin(), "did not answer"));
  };
  Poll<TruncateRequest>::Run(
      local_.process, {local_.process.random().Next(), table.id},
      {.nodes = members, .timeout = local_.settings.range_timeout, .insists = true, .then = then});
}

void Truncation::TruncateHere(const TablePtr& table) {
  local_.process.Note("truncated", "{}", table->name);
  std::vector<TablePtr> tables =
      local_.node().catalog().GetKeyspace(table->keyspace).ViewsOf(table->name);
  local_.node().replica().Truncate(*table, tables);
  local_.process.EraseRange(PaxosKeysOf(cql::PartitionsOf(*table)));
  tables.push_back(table);
  for (const TablePtr& emptied : tables) {
    local_.process.Put(KeyOf(emptied->id),
                       cql::Serialize(local_.process.Now().time_since_epoch().count()));
  }
}

void Truncation::Forget(const Table& table) {
  local_.process.EraseRange(PaxosKeysOf(cql::PartitionsOf(table)));
  local_.process.Erase(KeyOf(table.id));
}

}  // namespace gemel::sim
