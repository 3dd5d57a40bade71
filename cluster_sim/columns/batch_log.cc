#include "cluster_sim/columns/batch_log.h"

#include <algorithm>

#include "base/random.h"

namespace gemel::sim {
namespace {

constexpr std::size_t kKeepers = 2;
constexpr std::size_t kBatchesAtOnce = 128;

struct KeepBatch {
  using Reply = Ack;
  std::uint64_t id;
  std::vector<StoredRow> rows;
};

struct ForgetBatch {
  std::uint64_t id;
};

std::string KeyOf(std::uint64_t id) { return std::string(kBatchLogPrefix) + cql::Serialize(id); }

}  // namespace

BatchLog::BatchLog(LocalNode& local, SchemaSync& schema, Writes& writes)
    : local_(local), writes_(writes) {
  local.process.Serve<KeepBatch>(
      [this, &schema](NodeId from, const KeepBatch& batch, const Responder<Ack>& reply) {
        // A replay would take a table that this node has not heard of for one that was dropped.
        const auto unknown = std::ranges::find_if(batch.rows, [this](const StoredRow& row) {
          return !local_.FindTable(cql::TableIdOfKey(row.key));
        });
        const StoredRow& to_know = unknown == batch.rows.end() ? batch.rows.front() : *unknown;
        schema.WhenKnown(from, cql::TableIdOfKey(to_know.key), [this, batch, reply] {
          Keep(batch.id, {local_.process.Now(), batch.rows});
          reply({});
        });
      });
  local.process.On<ForgetBatch>(
      [this](NodeId, const ForgetBatch& batch) { local_.process.Erase(KeyOf(batch.id)); });
}

void BatchLog::Keep(std::uint64_t id, const KeptWrite& batch) {
  local_.process.Put(KeyOf(id), batch.Encode());
  may_have_batches_ = true;
}

// Other nodes of this data centre, and on other racks if there are any.
std::vector<NodeId> BatchLog::ChooseKeepers(Consistency level) {
  const Membership& membership = local_.membership;
  std::vector<NodeId> nodes = membership.Members();
  std::erase_if(nodes, [&](NodeId node) {
    return node == local_.id() || !local_.IsInOwnDatacenter(node) ||
           !AnswersReads(membership.Find(node)->status);
  });
  if (nodes.empty()) return {local_.id()};
  std::erase_if(nodes, [&](NodeId node) { return !membership.IsUp(node); });
  if (nodes.empty()) return level == Consistency::kAny ? std::vector{local_.id()} : nodes;

  std::ranges::rotate(nodes, nodes.begin() + local_.process.random().Below(nodes.size()));
  std::ranges::stable_partition(
      nodes, [&](NodeId node) { return membership.Find(node)->rack != membership.own().rack; });
  nodes.resize(std::min(nodes.size(), kKeepers));
  return nodes;
}

void BatchLog::Write(const std::vector<WritePtr>& partitions, Consistency level,
                     const Finish& finish) {
  const std::vector<NodeId> keepers = ChooseKeepers(level);
  if (keepers.empty()) return finish(cql::Unavailable(Consistency::kOne, 1, 0));
  KeepBatch batch{local_.process.random().Next()};
  for (const WritePtr& partition : partitions)
    std::ranges::copy(partition->rows, std::back_inserter(batch.rows));
  local_.process.Count("batch logged");

  const auto when_written = [this, keepers, level, finish,
                             id = batch.id](const std::optional<CqlError>& error) {
    // A replica has gone down since the check. But Unavailable would say that nothing happened.
    if (error && error->code() == cql::ErrorCode::kUnavailable)
      return finish(WriteTimeout(level, 0, 1, "BATCH"));
    for (const NodeId keeper : keepers) {
      if (!error) local_.process.Send(keeper, ForgetBatch{id});
    }
    finish(error);
  };
  const auto when_kept = [=, this](const std::set<NodeId>& silent) {
    if (!silent.empty()) {
      const Consistency needed = keepers.size() == 1 ? Consistency::kOne : Consistency::kTwo;
      return finish(
          WriteTimeout(needed, keepers.size() - silent.size(), keepers.size(), "BATCH_LOG"));
    }
    const Finish part_ended = WhenAll(partitions.size(), when_written);
    for (const WritePtr& partition : partitions)
      writes_.Write(partition, level, "BATCH", part_ended);
  };
  Poll<KeepBatch>::Run(
      local_.process, std::move(batch),
      {.nodes = keepers, .timeout = local_.settings.write_timeout, .then = when_kept});
}

void BatchLog::SpreadSafely(std::vector<StoredRow> rows, const Action& then) {
  const std::uint64_t id = local_.process.random().Next();
  KeptWrite batch{local_.process.Now(), std::move(rows)};
  Keep(id, batch);
  writes_.Spread(std::move(batch), [this, id, then] {
    local_.process.Erase(KeyOf(id));
    then();
  });
}

void BatchLog::Replay() {
  if (!std::exchange(may_have_batches_, false)) return;
  for (KeyRange rest = KeyRange::WithPrefix(kBatchLogPrefix);;) {
    const std::vector<StoredRow> entries = local_.Load(rest, kBatchesAtOnce);
    if (entries.empty()) return;
    may_have_batches_ = true;
    rest.begin = storage::KeyAfter(entries.back().key);

    for (const StoredRow& entry : entries) {
      KeptWrite batch = KeptWrite::Decode(entry.row);
      // Its coordinator may still be at work.
      if (abs(local_.process.Now() - batch.written_at) < 2 * local_.settings.write_timeout)
        continue;
      if (!being_replayed_.insert(entry.key).second) continue;
      std::erase_if(batch.rows, [&](const StoredRow& row) {
        return !MayReplay(local_, row.key, batch.written_at);
      });
      local_.process.Note("batch replayed", "{}", CountOfRows(batch.rows.size()));
      writes_.Spread(std::move(batch), [this, key = entry.key] {
        being_replayed_.erase(key);
        local_.process.Erase(key);
      });
    }
  }
}

}  // namespace gemel::sim
