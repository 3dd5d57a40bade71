#include "cluster_sim/columns/paxos_acceptor.h"

#include <algorithm>
#include <array>

namespace gemel::sim {
namespace {

enum Field : cql::ColumnId { kPromised = cql::kFirstColumnId, kAccepted, kCommitted };

std::string KeyOf(std::string_view partition) {
  return std::string(kPaxosPrefix).append(partition);
}

void Record(LocalNode& local, std::string_view partition, Field field, Ballot ballot,
            std::span<const StoredRow> rows) {
  const std::string value = EncodeRows(rows);
  std::array cell = {cql::Cell{.column = field, .timestamp = ballot, .value = value}};
  local.process.Merge(KeyOf(partition), cql::EncodeRow(cell));
}

}  // namespace

KeyRange PaxosKeysOf(const KeyRange& partitions) {
  return {KeyOf(partitions.begin), KeyOf(partitions.end)};
}

PaxosState LoadPaxosState(LocalNode& local, std::string_view partition) {
  PaxosState state;
  const auto row = local.process.disk().Get(kDefaultSpace, KeyOf(partition));
  for (cql::CellReader reader(row.value_or("")); const cql::Cell* cell = reader.Next();) {
    // To accept or commit a ballot is also to promise it.
    state.promised = std::max(state.promised, cell->timestamp);
    if (cell->column == kAccepted) state.accepted = {cell->timestamp, DecodeRows(cell->value)};
    if (cell->column == kCommitted) state.committed = {cell->timestamp, DecodeRows(cell->value)};
  }
  return state;
}

void RecordCommit(LocalNode& local, const WriteRequest& commit) {
  Record(local, cql::PrefixOfKey(commit.key()), kCommitted, commit.ballot, commit.rows);
}

void ServePaxos(LocalNode& local) {
  local.process.Serve<Prepare>(
      [&local](NodeId, const Prepare& request, const Responder<PaxosState>& reply) {
        PaxosState state = LoadPaxosState(local, request.partition);
        // Strictly above, so two proposers that pick the same ballot cannot both get a quorum.
        if (request.ballot > state.promised)
          Record(local, request.partition, kPromised, request.ballot, {});
        reply(std::move(state));
      });
  local.process.Serve<Propose>(
      [&local](NodeId, const Propose& request, const Responder<Vote>& reply) {
        const auto& [ballot, rows] = request.proposal;
        const PaxosState state = LoadPaxosState(local, request.partition);
        if (ballot >= state.promised) Record(local, request.partition, kAccepted, ballot, rows);
        if (ballot >= state.promised || ballot == state.accepted.ballot)
          return reply(Vote::kAccepted);
        reply(ballot > state.accepted.ballot ? Vote::kRefused : Vote::kOvertaken);
      });
}

}  // namespace gemel::sim
