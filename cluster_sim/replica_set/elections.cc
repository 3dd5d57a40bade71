#include "cluster_sim/replica_set/elections.h"

#include <algorithm>

#include "base/random.h"

namespace gemel::sim::replication {

Elections::Elections(LocalMember& local, Heartbeats& heartbeats, const OplogSource& source)
    : local_(local), heartbeats_(heartbeats), source_(source) {
  local.process().Serve<RequestVote>(
      [this](NodeId candidate, const RequestVote& request, const auto& respond) {
        const bool is_granted = Grants(candidate, request);
        respond({local_.term(), is_granted});
      });
  local.process().On<StepUp>([this](NodeId /*from*/, const StepUp& offer) {
    if (local_.HearOf(offer.term)) Stand();
  });
  heartbeats.on_primary_heard = [this] {
    if (PriorityOf(*local_.primary()) >= PriorityOf(local_.id())) RestartTimer();
  };
  RestartTimer();
}

double Elections::PriorityOf(NodeId member) const {
  const MemberConfig* config = local_.config().Find(member);
  return config == nullptr ? 0 : config->priority;
}

bool Elections::MayStand() const {
  return local_.role() == Role::kSecondary && PriorityOf(local_.id()) > 0 &&
         local_.process().Elapsed() >= frozen_until_;
}

// Each waits a little longer by chance, so that two seldom stand together and split the vote.
void Elections::RestartTimer() {
  constexpr int kMostExtraPercent = 15;
  const Duration timeout = local_.settings().election_timeout;
  const Duration extra(
      local_.process().random().Below(timeout.count() * kMostExtraPercent / 100 + 1));
  timer_ = local_.process().After(timeout + extra, [this] { TimeOut(); });
}

void Elections::TimeOut() {
  RestartTimer();
  if (local_.is_primary()) return;
  const Heartbeat* primary = local_.primary() ? heartbeats_.LastFrom(*local_.primary()) : nullptr;
  if (primary == nullptr) local_.Follow(std::nullopt);
  if (MayStand() && (primary == nullptr || primary->applied <= local_.applied())) {
    AskForVotes(/*is_dry_run=*/true);
  }
}

void Elections::AskForVotes(bool is_dry_run) {
  if (!MayStand()) return;
  if (!is_dry_run) {
    local_.HearOf(local_.term() + 1);
    local_.Vote(local_.id());
    local_.process().Note("stood for election", "in term {}", local_.term());
    RestartTimer();
  }
  ballot_ = {local_.term(), is_dry_run};
  const auto request =
      std::make_shared<const RequestVote>(local_.term(), local_.applied(), is_dry_run);
  for (const MemberConfig& member : local_.config().members) {
    if (member.node == local_.id()) continue;
    local_.process().Call<RequestVote>(
        member.node, request,
        [this, request, voter = member.node](const RequestVote::Reply& reply) {
          local_.HearOf(reply.term);
          const bool is_current = ballot_ && ballot_->term == request->term &&
                                  ballot_->is_dry_run == request->is_dry_run;
          if (is_current && reply.is_granted) CountVote(voter);
        });
  }
  CountVote(local_.id());
}

void Elections::CountVote(NodeId voter) {
  if (ballot_->term != local_.term() || !MayStand()) return;
  ballot_->votes.insert(voter);
  const auto votes = std::ssize(ballot_->votes);
  if (votes < local_.config().majority_of_votes()) return;
  if (std::exchange(ballot_, std::nullopt)->is_dry_run) return Stand();

  local_.process().Note("elected", "primary of term {}, with {} of {} votes", local_.term(), votes,
                        local_.config().members.size());
  local_.settings().on_elected(local_.config(), local_.term(), local_.id());
  elected_at_ = local_.process().Elapsed();
  local_.BecomePrimary();
}

bool Elections::Grants(NodeId candidate, const RequestVote& request) {
  if (!local_.HearOf(request.term)) return false;
  if (request.applied < local_.vouched_for()) {
    local_.process().Note("vote refused", "{} lacks entries", local_.process().NameOf(candidate));
    return false;
  }
  if (request.is_dry_run) {
    const std::optional<NodeId> primary = local_.primary();
    const bool is_led = local_.is_primary() || (primary && heartbeats_.LastFrom(*primary));
    return !is_led || PriorityOf(candidate) > PriorityOf(*primary);
  }
  if (local_.voted_for().value_or(candidate) != candidate) return false;
  local_.Vote(candidate);
  RestartTimer();
  return true;
}

std::optional<NodeId> Elections::FindHeir() const {
  std::optional<NodeId> heir;
  const auto fitness = [this](NodeId node) {
    return std::pair(source_.PositionOf(node), PriorityOf(node));
  };
  for (const MemberConfig& member : local_.config().members) {
    const Heartbeat* beat = heartbeats_.LastFrom(member.node);
    if (beat == nullptr || beat->role != Role::kSecondary || member.priority == 0) continue;
    if (!heir || fitness(member.node) > fitness(*heir)) heir = member.node;
  }
  return heir;
}

void Elections::HandOver(std::string_view reason) {
  if (!local_.is_primary()) return;
  if (const std::optional<NodeId> heir = FindHeir()) {
    local_.process().Send(*heir, StepUp{local_.term()});
  }
  local_.StepDown(reason);
  RestartTimer();
}

void Elections::CheckStillFollowed() {
  const bool is_new = local_.process().Elapsed() - elected_at_ < local_.settings().election_timeout;
  if (!local_.is_primary() || is_new) return;
  const auto heard = std::ranges::count_if(local_.config().members, [this](const auto& member) {
    return member.node == local_.id() || heartbeats_.HasHeardFrom(member.node);
  });
  if (heard >= local_.config().majority_of_votes()) return;
  local_.process().Count("majority lost");
  local_.StepDown("it cannot reach a majority");
  RestartTimer();
}

}  // namespace gemel::sim::replication
