// How one server has the primary of a replica set run a command, over a network that loses and
// repeats messages. It is the work that TCP and a driver do for MongoDB.
//
// The caller asks the members who is primary, and sends that one the command with a number and the
// term. It sends it again until there is a reply, and the number keeps it from running twice. So a
// call has three outcomes:
//
//   - the reply;
//   - "I am no longer primary, and never ran it", after which it goes to the next primary;
//   - HostUnreachable: silence, or a server that has restarted and cannot know. The command may or
//     may not have run, and only the caller can say whether to try again.
//
// A read may go to a secondary instead (see surveyor.h). It then names no term, since running it
// twice does no harm.
//
// Each message also carries its sender's time, which the receiver's oplog never stays behind. So
// whatever follows from a write is later than it, on any server: a Lamport clock.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cluster_sim/kernel/process.h"
#include "cluster_sim/replica_set/config.h"
#include "cluster_sim/sharding/bson.h"
#include "cluster_sim/sharding/surveyor.h"
#include "document_layer/commands/request.h"
#include "document_layer/commands/task.h"
#include "document_layer/signal.h"

namespace gemel::sim::replication {
class LocalMember;
}

namespace gemel::sim::sharding {

using document::Task;

/// The members of each set by its name, as a name service would give them.
using Directory = std::deque<replication::SetConfig>;

struct WhoIsPrimary {};
struct IAmPrimary {
  std::string set;
  std::int64_t term;
};

/// In place of a term, for a read that a member is to run whatever its role.
inline constexpr std::int64_t kAnyTerm = -1;

/// Which member of a set a command is for. By default, the primary.
struct Addressee {
  Preference preference;
  /// Overrides the preference, as a cursor does.
  std::optional<NodeId> secondary;
};

struct CommandMessage {
  /// Tells the lives of a caller apart.
  std::uint64_t caller;
  std::uint64_t number;
  /// The caller waits for no call before this one.
  std::uint64_t oldest;
  std::int64_t term;
  std::string database;
  Bson command;
  document::Timestamp time;

  /// The command's name, for whoever observes the network.
  std::string Label() const;
};

struct ReplyMessage {
  enum class Status { kDone, kRunning, kNeverRan, kForgotten };

  std::uint64_t caller;
  std::uint64_t number;
  std::int64_t term;
  Status status;
  Bson reply;
  document::Timestamp time = 0;
};

/// A reply to come. `co_await` gives it, and a failure is a reply like any other.
class Call final : public document::Work {
 public:
  struct Outcome {
    std::optional<Bson> reply;
    std::optional<NodeId> secondary;
    document::Signal arrived;
    /// Sees the reply first.
    std::function<void(const Bson&)> observer;

    void Set(Bson answer);
  };

  Call(std::shared_ptr<Outcome> outcome, document::Budget& budget)
      : outcome_(std::move(outcome)), budget_(&budget) {}

  void Observe(std::function<void(const Bson&)> observer) {
    outcome_->observer = std::move(observer);
  }

  bool Advance() override;
  Bson await_resume() const { return *outcome_->reply; }
  bool is_over() const { return outcome_->reply.has_value(); }

  // These are only for one that is over.
  const Bson& reply() const { return *outcome_->reply; }
  /// The member that replied, unless that was the primary.
  std::optional<NodeId> secondary() const { return outcome_->secondary; }

 private:
  std::shared_ptr<Outcome> outcome_;
  document::Budget* budget_;
};

/// Waits for calls that are under way together.
Task AwaitAll(std::vector<Call>& calls);

class Caller {
 public:
  /// `state` is that of the database whose requests will wait for the calls.
  Caller(Process& process, const Directory& directory, document::State& state);

  const Directory& directory() const { return directory_; }

  /// Sends it at once. It goes on whether or not anybody waits for the reply.
  Call Ask(std::string_view set, std::string_view database, Bson command, Addressee addressee = {});
  /// Lets this much of the simulation's time pass.
  Call Sleep(Duration time);

  /// Gives up on a node at once, as when its connection breaks.
  void Lose(NodeId node);

 private:
  struct Server {
    NodeId node;
    std::int64_t term;
    Duration heard_at;
  };
  struct Pending {
    std::string set;
    std::string database;
    Bson command;
    std::shared_ptr<Call::Outcome> outcome;
    Addressee addressee;
    /// Nothing while a member is being looked for.
    std::optional<Server> sent_to;
    int silences = 0;
    int searches = 0;
    Timer timer;
  };

  void Proceed(std::uint64_t number);
  std::optional<Server> Choose(const Pending& call);
  void Search(std::uint64_t number, Pending& call);
  void Hear(NodeId from, const IAmPrimary& news);
  void Hear(const RoleReport& report);
  void Hear(NodeId from, const ReplyMessage& message);
  void ProceedWithThoseFor(std::string_view set);
  void GiveUp(std::uint64_t number, Code code, std::string_view why);

  Process& process_;
  const Directory& directory_;
  document::State& state_;
  std::uint64_t life_;
  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, Pending> pending_;
  std::map<std::string, Server, std::less<>> primaries_;
  Surveyor surveyor_{process_};
};

/// The other end, on each member of a set.
class Callee {
 public:
  explicit Callee(replication::LocalMember& member);
  ~Callee();

  /// Whether a request has come this way, and not from a client that is connected to the member.
  static bool HasBrought(const document::Request& request);

 private:
  class Job;
  struct Jobs {
    std::uint64_t oldest = 0;
    std::map<std::uint64_t, std::shared_ptr<Job>> by_number;
  };

  void Hear(NodeId from, const CommandMessage& message);

  replication::LocalMember& member_;
  /// What it ran in this term or before, it ran in an earlier life.
  std::int64_t term_at_start_;
  std::map<std::uint64_t, Jobs> jobs_;  // By caller.
};

}  // namespace gemel::sim::sharding
