#include "cluster_sim/columns/hints.h"

#include <algorithm>

#include "base/random.h"
#include "cluster_sim/columns/truncation.h"

namespace gemel::sim {
namespace {

constexpr std::size_t kHintsAtOnce = 128;

struct TakeHints {
  using Reply = Ack;
  /// As they are on disk.
  std::vector<StoredRow> hints;
};

std::string PrefixOfHintsFor(NodeId replica) {
  return std::string(kHintPrefix) + cql::Serialize(replica);
}

}  // namespace

bool MayReplay(LocalNode& local, std::string_view key, Time written_at) {
  const TablePtr table = local.FindTable(cql::TableIdOfKey(key));
  return table && written_at > TruncatedAt(local, table->id) &&
         local.process.Now() - written_at < std::chrono::seconds(table->gc_grace_seconds);
}

std::map<NodeId, std::size_t> CountHintsOn(const storage::Reader& disk, std::size_t most) {
  std::map<NodeId, std::size_t> counts;
  const auto cursor = disk.Scan(kDefaultSpace, KeyRange::WithPrefix(kHintPrefix));
  for (cursor->SeekToFirst(); cursor->valid();) {
    const auto replica = LoadBig<NodeId>(&cursor->key()[kHintPrefix.size()]);
    ++counts[replica] < most ? cursor->Next() : cursor->Seek(PrefixOfHintsFor(replica + 1));
  }
  return counts;
}

Hints::Hints(LocalNode& local) : local_(local) {
  local.membership.Watch([this](NodeId node, PeerEvent event) {
    if (event == PeerEvent::kUp && may_have_hints_ && local_.has_schema()) DeliverTo(node);
  });
  local.process.Serve<TakeHints>(
      [this](NodeId, const TakeHints& request, const Responder<Ack>& reply) {
        for (const auto& [key, hint] : request.hints) local_.process.Put(key, hint);
        may_have_hints_ = true;
        reply({});
      });
}

bool Hints::Keep(NodeId replica, const KeptWrite& write) {
  if (!local_.settings.hinted_handoff) return false;
  if (local_.membership.Downtime(replica) > local_.settings.hint_window) {
    local_.process.Note("hint window passed", "for {}", NodeName(replica));
    return false;
  }
  local_.process.Note("hint stored", "for {}", NodeName(replica));
  Store(replica, write);
  return true;
}

void Hints::Store(NodeId replica, const KeptWrite& write) {
  std::string key = PrefixOfHintsFor(replica);
  AppendBig(key, write.written_at.time_since_epoch().count());
  AppendBig(key, local_.process.random().Next());
  local_.process.Put(key, write.Encode());
  may_have_hints_ = true;
}

void Hints::Deliver() {
  if (!std::exchange(may_have_hints_, false)) return;
  for (KeyRange rest = KeyRange::WithPrefix(kHintPrefix);;) {
    const std::vector<StoredRow> first = local_.Load(rest, 1);
    if (first.empty()) return;
    may_have_hints_ = true;
    const auto replica = LoadBig<NodeId>(&first.front().key[kHintPrefix.size()]);
    DeliverTo(replica);
    rest.begin = storage::KeyAfterPrefix(PrefixOfHintsFor(replica));
  }
}

// If the range has moved since, the hint is addressed anew to those that keep it now.
bool Hints::IsStillFor(NodeId replica, const KeptWrite& write) {
  const std::string& key = write.rows.front().key;
  if (!MayReplay(local_, key, write.written_at)) {
    local_.process.Note("hint expired", "for {}", NodeName(replica));
    return false;
  }
  const ReplicaSet set = *local_.ReplicasOf(key);
  if (set.range->IsWrittenTo(replica)) return true;
  for (const NodeId heir : set.range->replicas) Store(heir, write);
  for (const NodeId heir : set.range->pending) Store(heir, write);
  return false;
}

void Hints::DeliverTo(NodeId replica) {
  const Announcement* about = local_.membership.Find(replica);
  const bool has_left = about != nullptr && about->status == Status::kLeft;
  if (being_delivered_.contains(replica) || !(local_.membership.IsUp(replica) || has_left)) return;
  const std::vector<StoredRow> hints =
      local_.Load(KeyRange::WithPrefix(PrefixOfHintsFor(replica)), kHintsAtOnce);
  if (hints.empty()) return;

  being_delivered_.insert(replica);
  const Finish one_ended = WhenAll(hints.size(), [this, replica](const auto&) {
    being_delivered_.erase(replica);
    local_.process.Later(Duration::zero(), [this, replica] { DeliverTo(replica); });
  });
  for (const StoredRow& hint : hints) {
    KeptWrite write = KeptWrite::Decode(hint.row);
    if (!IsStillFor(replica, write)) {
      local_.process.Erase(hint.key);
      one_ended(std::nullopt);
      continue;
    }
    const auto then = [this, replica, one_ended, key = hint.key](const std::set<NodeId>& silent) {
      if (silent.empty()) {
        local_.process.Note("hint delivered", "to {}", NodeName(replica));
        local_.process.Erase(key);
      }
      one_ended(std::nullopt);
    };
    Poll<WriteRequest>::Run(
        local_.process, {std::move(write.rows)},
        {.nodes = {replica}, .timeout = local_.settings.write_timeout, .then = then});
  }
}

void Hints::HandOver(const Done& done) {
  const std::vector<StoredRow> hints = local_.Load(KeyRange::WithPrefix(kHintPrefix), kHintsAtOnce);
  if (hints.empty()) return done(std::nullopt);
  const std::vector<NodeId> members = local_.membership.Members();
  const auto heir = std::ranges::find_if(members, [&](NodeId node) {
    return local_.membership.IsUp(node) && local_.membership.Find(node)->status == Status::kNormal;
  });
  if (heir == members.end()) return done("no node is up to take the hints");

  const auto then = [this, hints, done](const std::set<NodeId>& silent) {
    if (!silent.empty()) return done(NodeName(*silent.begin()) + " did not take the hints");
    for (const StoredRow& hint : hints) local_.process.Erase(hint.key);
    HandOver(done);
  };
  Poll<TakeHints>::Run(
      local_.process, {hints},
      {.nodes = {*heir}, .timeout = local_.settings.write_timeout, .insists = true, .then = then});
}

std::size_t Hints::Count() {
  std::size_t total = 0;
  for (const auto& [replica, count] : CountHintsOn(local_.process.disk(), SIZE_MAX)) total += count;
  return total;
}

}  // namespace gemel::sim
