// Elections, as in Raft (Ongaro and Ousterhout, 2014), which MongoDB's protocol follows.
//
// A secondary that hears from no primary for ten seconds begins a new term and asks for votes. Two
// rules make that safe:
//
//   - A member votes once in a term, and a winner needs a majority. So a term has one primary.
//   - It votes only for a candidate whose oplog is as recent as its own. Any two majorities share a
//     member, so the winner has every write that a majority had.
//
// The rest keeps things calm. A dry run comes first, so that a member which is cut off does not
// raise the term again and again, and depose the primary when it returns. A primary that hears from
// no majority steps down, since the others may have replaced it. A member of higher priority takes
// over once it has caught up. And a primary that leaves of its own will names an heir, who stands
// at once.
//
// Unlike MongoDB's, a new primary does not first fetch what others have beyond its own oplog.
#pragma once

#include <optional>
#include <set>

#include "cluster_sim/replica_set/heartbeats.h"
#include "cluster_sim/replica_set/oplog_source.h"

namespace gemel::sim::replication {

struct RequestVote {
  struct Reply {
    Term term = 0;
    bool is_granted = false;
  };

  /// The candidate's. A dry run asks about the term after it, and binds nobody.
  Term term = 0;
  OpTime applied;
  bool is_dry_run = false;
};

/// From a primary that is leaving, to its heir.
struct StepUp {
  Term term = 0;
};

class Elections {
 public:
  Elections(LocalMember& local, Heartbeats& heartbeats, const OplogSource& source);

  bool MayStand() const;
  /// Stands now if it may, with no dry run.
  void Stand() { AskForVotes(/*is_dry_run=*/false); }
  /// It will not stand for so long.
  void Freeze(Duration time) { frozen_until_ = local_.process().Elapsed() + time; }

  /// For a primary: the member that is up and fittest to follow it.
  std::optional<NodeId> FindHeir() const;
  /// Steps down, and asks the heir to stand.
  void HandOver(std::string_view reason);

  /// Steps down if a majority has been silent for too long. Call it about once a second.
  void CheckStillFollowed();

  /// While any replSetStepDown waits for an heir to catch up, new writes wait too.
  int hand_overs_waiting = 0;

 private:
  struct Ballot {
    Term term = 0;
    bool is_dry_run = false;
    std::set<NodeId> votes;
  };

  double PriorityOf(NodeId member) const;
  void RestartTimer();
  void TimeOut();
  void AskForVotes(bool is_dry_run);
  void CountVote(NodeId voter);
  bool Grants(NodeId candidate, const RequestVote& request);

  LocalMember& local_;
  const Heartbeats& heartbeats_;
  const OplogSource& source_;
  std::optional<Ballot> ballot_;
  Duration frozen_until_{};
  Duration elected_at_{};
  Timer timer_;
};

}  // namespace gemel::sim::replication
