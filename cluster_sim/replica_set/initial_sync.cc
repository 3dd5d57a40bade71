#include "cluster_sim/replica_set/initial_sync.h"

namespace gemel::sim::replication {
namespace {

using storage::kDefaultSpace;

constexpr std::size_t kPartBytes = std::size_t{1} << 20;

}  // namespace

InitialSync::InitialSync(LocalMember& local) : local_(local) {
  local.process().Serve<CopyData>(
      [this](NodeId from, const CopyData& request, const auto& respond) {
        if (local_.HearOf(request.term) && local_.is_primary()) respond(ReadPart(from, request));
      });
  local.OnChange([this] {
    loans_.clear();
    Begin();
  });
}

void InitialSync::Begin() {
  question_.reset();
  snapshot_taken_at_.reset();
  retry_.Cancel();
  if (local_.role() != Role::kSyncing || !local_.primary()) return;
  local_.process().EraseRange(DataKeys());
  question_ =
      std::make_shared<const CopyData>(local_.term(), local_.process().Elapsed(), DataKeys().begin);
  Ask();
}

void InitialSync::Ask() {
  if (!local_.primary()) return;
  local_.process().Call<CopyData>(
      *local_.primary(), question_, [this, asked = question_](const CopyData::Reply& reply) {
        const bool is_wanted = local_.role() == Role::kSyncing && asked->term == local_.term();
        if (is_wanted && asked == question_) Hear(reply);
      });
  retry_ = local_.process().After(local_.settings().heartbeat_interval, [this] { Ask(); });
}

void InitialSync::Hear(const CopyData::Reply& reply) {
  if (snapshot_taken_at_.value_or(reply.taken_at) != reply.taken_at) return Begin();
  snapshot_taken_at_ = reply.taken_at;
  local_.process().disk().Write(reply.data);
  if (!reply.next_key.empty()) {
    question_ =
        std::make_shared<const CopyData>(question_->term, question_->attempt, reply.next_key);
    return Ask();
  }
  local_.process().Note("initial sync", "it has copied the primary's data");
  local_.FinishSync();
}

CopyData::Reply InitialSync::ReadPart(NodeId borrower, const CopyData& request) {
  Loan& loan = loans_[borrower];
  if (!loan.snapshot || request.attempt > loan.attempt) {
    loan.snapshot.reset();
    loan = {request.attempt, local_.process().Elapsed(), local_.process().disk().TakeSnapshot()};
  }
  // The engine cannot reuse the space that a snapshot pins, so it is kept only while it is in use.
  loan.expiry = local_.process().After(local_.settings().election_timeout,
                                       [&loan] { loan.snapshot.reset(); });

  CopyData::Reply part{loan.taken_at};
  auto keys = loan.snapshot->Scan(kDefaultSpace, {request.from_key, DataKeys().end});
  for (keys->SeekToFirst(); keys->valid() && part.data.size_bytes() < kPartBytes; keys->Next()) {
    part.data.Put(kDefaultSpace, keys->key(), keys->value());
  }
  part.next_key = keys->key();
  keys.reset();
  if (part.next_key.empty()) loan.snapshot.reset();
  return part;
}

}  // namespace gemel::sim::replication
