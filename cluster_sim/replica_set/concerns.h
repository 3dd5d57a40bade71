// What a client's request must wait for. Replication is asynchronous, and each request chooses how
// much of that it will put up with.
//
// A write is made on the primary at once. Its write concern only holds back the reply, until `w`
// members have it. If that times out, or the primary steps down, the write is not undone: the
// client just does not know whether it will last.
//
// A read concern says which state to read:
//
//   local          the member's latest, which may be rolled back
//   majority       the commit point: it may be old, but it will last
//   snapshot       the same, and the client is told its time, to read there again
//   linearizable   the latest, once a majority has confirmed that this is still the primary
//
// `afterClusterTime` first waits until that state includes a time that the client has seen, which
// lets a session read its own writes from a secondary. A transaction reads the latest state, and it
// is the write concern of its commit that makes sure of it.
#pragma once

#include "cluster_sim/replica_set/elections.h"

namespace gemel::document {
struct Request;
}

namespace gemel::sim::replication {

/// Whether it is a read, to which a read preference applies.
bool MayRunOnSecondary(const document::Request& request);

class Concerns {
 public:
  Concerns(LocalMember& local, const OplogSource& source, const Elections& elections)
      : local_(local), source_(source), elections_(elections) {}

  // See document::Replication.
  document::Task Admit(document::Request& request);
  void CheckMayGoOn(const document::Request& request) const;
  document::Task Conclude(document::Request& request);

 private:
  bool IsPrimaryOf(Term term) const { return local_.is_primary() && local_.term() == term; }
  void CheckMayRead(const document::Request& request) const;
  void TakeClusterTime(const document::Request& request);

  document::Task AwaitReadConcern(document::Request& request);
  bool CanReadCommitted(const document::Request& request);
  document::Task AwaitWriteConcern(document::Request& request, Term term);
  document::Task ConfirmStillPrimary(Term term);

  LocalMember& local_;
  const OplogSource& source_;
  const Elections& elections_;
};

}  // namespace gemel::sim::replication
