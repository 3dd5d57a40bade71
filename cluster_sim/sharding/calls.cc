#include "cluster_sim/sharding/calls.h"

#include <algorithm>

#include "base/random.h"
#include "cluster_sim/replica_set/local_member.h"
#include "document_layer/commands/operations.h"
#include "document_layer/session/error_labels.h"

namespace gemel::sim::sharding {
namespace {

using namespace std::chrono_literals;
using Status = ReplyMessage::Status;

constexpr Duration kResendInterval = 250ms;
constexpr int kMaxSilences = 20;
constexpr Duration kSearchInterval = Surveyor::kPatience;
/// Long enough for an election.
constexpr int kMaxSearches = 150;
/// After this long without a word from it, a primary is looked for afresh.
constexpr Duration kTrustInPrimary = 1s;

/// Nobody waits for this read any longer.
struct AbandonRead {
  std::uint64_t caller;
  std::uint64_t number;
};

/// Null if there is none of that name.
const replication::SetConfig* FindSet(const Directory& directory, std::string_view name) {
  const auto found = std::ranges::find(directory, name, &replication::SetConfig::name);
  return found == directory.end() ? nullptr : &*found;
}

RoleReport ReportOf(replication::LocalMember& member) {
  return {.set = member.config().name,
          .node = member.id(),
          .is_primary = member.is_primary(),
          .is_secondary = member.role() == replication::Role::kSecondary,
          .term = member.term(),
          .last_write = std::chrono::seconds(document::SecondsOf(member.applied().time))};
}

}  // namespace

std::string CommandMessage::Label() const { return std::string(command.view().First().name); }

void Call::Outcome::Set(Bson answer) {
  reply = std::move(answer);
  if (observer) std::exchange(observer, nullptr)(*reply);
  arrived.Notify();
}

bool Call::Advance() {
  if (!outcome_->reply) budget_->Sleep({.signal = &outcome_->arrived});
  return outcome_->reply.has_value();
}

Task AwaitAll(std::vector<Call>& calls) {
  for (Call& call : calls) co_await call;
}

Caller::Caller(Process& process, const Directory& directory, document::State& state)
    : process_(process), directory_(directory), state_(state), life_(process.random().Next()) {
  process.On<IAmPrimary>([this](NodeId from, const IAmPrimary& news) { Hear(from, news); });
  process.On<RoleReport>([this](NodeId /*from*/, const RoleReport& report) { Hear(report); });
  process.On<ReplyMessage>([this](NodeId from, const ReplyMessage& reply) { Hear(from, reply); });
}

Call Caller::Ask(std::string_view set, std::string_view database, Bson command,
                 Addressee addressee) {
  const auto outcome = std::make_shared<Call::Outcome>();
  pending_[++last_number_] = {std::string(set), std::string(database), std::move(command), outcome,
                              std::move(addressee)};
  Proceed(last_number_);
  return {outcome, state_.budget};
}

Call Caller::Sleep(Duration time) {
  const auto outcome = std::make_shared<Call::Outcome>();
  process_.Later(time, [outcome] { outcome->Set({}); });
  return {outcome, state_.budget};
}

void Caller::Proceed(std::uint64_t number) {
  Pending& call = pending_.at(number);
  if (!call.sent_to) call.sent_to = Choose(call);
  if (!call.sent_to) return Search(number, call);
  if (++call.silences > kMaxSilences) return GiveUp(number, Code::kHostUnreachable, "is silent");
  process_.Send(call.sent_to->node,
                CommandMessage{life_, number, pending_.begin()->first, call.sent_to->term,
                               call.database, call.command, state_.oplog.last_given()});
  call.timer = process_.After(kResendInterval, [this, number] { Proceed(number); });
}

std::optional<Caller::Server> Caller::Choose(const Pending& call) {
  const auto& [preference, secondary] = call.addressee;
  if (secondary) return Server{*secondary, kAnyTerm};
  if (preference.mode == ReadPreference::kPrimary) {
    const auto known = primaries_.find(call.set);
    const bool is_trusted =
        known != primaries_.end() && process_.Elapsed() - known->second.heard_at <= kTrustInPrimary;
    return is_trusted ? std::optional(known->second) : std::nullopt;
  }
  const replication::SetConfig* set = FindSet(directory_, call.set);
  const std::optional<RoleReport> member = set ? surveyor_.Choose(*set, preference) : std::nullopt;
  if (!member) return std::nullopt;
  return Server{member->node, member->is_primary ? member->term : kAnyTerm};
}

void Caller::Search(std::uint64_t number, Pending& call) {
  constexpr Code kNotFound = Code::kFailedToSatisfyReadPreference;
  const ReadPreference mode = call.addressee.preference.mode;
  const replication::SetConfig* set = FindSet(directory_, call.set);
  if (set == nullptr) return GiveUp(number, kNotFound, "has no members");
  if (mode == ReadPreference::kSecondary && set->members.size() == 1) {
    return GiveUp(number, kNotFound, "has one member, and so no secondary");
  }
  const bool wants_primary = mode == ReadPreference::kPrimary;
  if (++call.searches > kMaxSearches) {
    return GiveUp(number, kNotFound,
                  wants_primary ? "has no primary" : "has no member for this read preference");
  }
  if (wants_primary) {
    for (const auto& member : set->members) process_.Send(member.node, WhoIsPrimary{});
  }
  call.timer = process_.After(kSearchInterval, [this, number] { Proceed(number); });
}

void Caller::Hear(NodeId from, const IAmPrimary& news) {
  const auto known = primaries_.find(news.set);
  if (known != primaries_.end() && known->second.term > news.term) return;
  primaries_[news.set] = {from, news.term, process_.Elapsed()};
  ProceedWithThoseFor(news.set);
}

void Caller::Hear(const RoleReport& report) {
  surveyor_.Take(report);
  ProceedWithThoseFor(report.set);
}

void Caller::ProceedWithThoseFor(std::string_view set) {
  for (auto& [number, call] : pending_) {
    if (call.set != set || call.sent_to) continue;
    call.sent_to = Choose(call);
    if (call.sent_to) Proceed(number);
  }
}

void Caller::Hear(NodeId from, const ReplyMessage& message) {
  const auto found = pending_.find(message.number);
  if (message.caller != life_ || found == pending_.end()) return;
  Pending& call = found->second;
  if (!call.sent_to || call.sent_to->term != message.term) return;
  call.silences = 0;
  state_.oplog.AdvanceTimeTo(message.time);
  const auto known = primaries_.find(call.set);
  const bool is_known = known != primaries_.end() && known->second.term == message.term;
  if (message.status == Status::kNeverRan) {
    if (is_known) primaries_.erase(known);
    surveyor_.Forget(call.set);
    call.sent_to.reset();
    return Proceed(message.number);
  }
  if (message.status == Status::kForgotten) {
    return GiveUp(message.number, Code::kHostUnreachable, "has restarted");
  }
  if (is_known) known->second = {from, message.term, process_.Elapsed()};
  if (message.status == Status::kRunning) {
    if (call.outcome.use_count() == 1 && document::OnlyReads(call.command.view())) {
      process_.Send(from, AbandonRead{life_, message.number});
    }
    return;
  }
  // A driver would take such an error to be about the server that it is talking to.
  if (document::IsChangeOfState(CodeOf(message.reply))) {
    return GiveUp(message.number, Code::kHostUnreachable, "changed roles during the command");
  }
  if (message.term == kAnyTerm) call.outcome->secondary = from;
  pending_.extract(found).mapped().outcome->Set(message.reply);
}

void Caller::GiveUp(std::uint64_t number, Code code, std::string_view why) {
  const Pending call = std::move(pending_.extract(number).mapped());
  primaries_.erase(call.set);
  surveyor_.Forget(call.set);
  call.outcome->Set(ErrorReply(Error(code, fmt::format("{} {}", call.set, why))));
}

void Caller::Lose(NodeId node) {
  std::erase_if(primaries_, [node](const auto& known) { return known.second.node == node; });
  surveyor_.ForgetAll();
  std::vector<std::uint64_t> lost;
  for (const auto& [number, call] : pending_) {
    if (call.sent_to && call.sent_to->node == node) lost.push_back(number);
  }
  for (const std::uint64_t number : lost) GiveUp(number, Code::kHostUnreachable, "hung up");
}

/// One command, from its first turn until its caller no longer asks for the reply.
class Callee::Job final : public Channel {
 public:
  Job(replication::LocalMember& member, NodeId from, const CommandMessage& message)
      : process_(member.process()),
        oplog_(member.state().oplog),
        from_(from),
        state_{message.caller, message.number, message.term, Status::kRunning} {
    client_.channel = this;
    client_.admission.database = "admin";  // The servers of a cluster trust each other.
    const Document command = message.command.view();
    const auto bytes =
        std::make_shared<const std::string>(std::string(command.bytes()) + message.database);
    const std::string_view database = std::string_view(*bytes).substr(command.bytes().size());
    operation_ = member.database().Start({bytes, Document(*bytes), {}, database}, reply_, client_);
  }

  bool is_done() const { return operation_ == nullptr; }
  void Report() { process_.Send(from_, state_); }

  void Advance() {
    if (is_done()) return;
    const auto start = std::chrono::steady_clock::now();
    wants_turn_ = false;
    if (operation_->Advance()) return Finish(Bson(std::move(reply_)));
    // When served, a turn must take its time, or an endless query would stop the cluster's clock.
    if (wants_turn_ && Lookout::OfThisThread() != nullptr) {
      AskForTurn(std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start));
    }
  }

  void Abandon() {
    if (!is_done()) Finish(ErrorReply(Error(Code::kInterrupted, "the read was given up")));
  }

  std::string& Output() override { return reply_; }
  void Wake() override { AskForTurn({}); }
  void SetAlarm(Duration delay) override {
    alarm_ = process_.After(delay, [this] {
      operation_->RingAlarm();
      Advance();
    });
  }
  void CancelAlarm() override { alarm_.Cancel(); }
  void Close() override {}
  Endpoint LocalEndpoint() const override { return {}; }

 private:
  void AskForTurn(Duration delay) {
    wants_turn_ = true;
    turn_ = process_.After(delay, [this] { Advance(); });
  }

  void Finish(Bson reply) {
    operation_.reset();
    alarm_.Cancel();
    state_.status = Status::kDone;
    state_.time = oplog_.last_given();
    state_.reply = std::move(reply);
    Report();
  }

  Process& process_;
  document::Oplog& oplog_;
  NodeId from_;
  ReplyMessage state_;
  Timer turn_;
  bool wants_turn_ = false;
  Timer alarm_;
  std::string reply_;
  document::Client client_;
  std::unique_ptr<document::Operation> operation_;
};

Callee::Callee(replication::LocalMember& member) : member_(member), term_at_start_(member.term()) {
  Process& process = member.process();
  process.On<WhoIsPrimary>([&member](NodeId from, const WhoIsPrimary&) {
    if (!member.is_primary()) return;
    member.process().Send(from, IAmPrimary{member.config().name, member.term()});
  });
  process.On<AskRole>(
      [&member](NodeId from, const AskRole&) { member.process().Send(from, ReportOf(member)); });
  process.On<CommandMessage>(
      [this](NodeId from, const CommandMessage& message) { Hear(from, message); });
  process.On<AbandonRead>([this](NodeId /*from*/, const AbandonRead& read) {
    const auto& jobs = jobs_[read.caller].by_number;
    if (const auto job = jobs.find(read.number); job != jobs.end()) job->second->Abandon();
  });
}

Callee::~Callee() = default;

bool Callee::HasBrought(const document::Request& request) {
  return dynamic_cast<const Job*>(request.client.channel) != nullptr;
}

void Callee::Hear(NodeId from, const CommandMessage& message) {
  Jobs& jobs = jobs_[message.caller];
  jobs.oldest = std::max(jobs.oldest, message.oldest);
  for (auto job = jobs.by_number.begin();
       job != jobs.by_number.end() && job->first < jobs.oldest;) {
    job = job->second->is_done() ? jobs.by_number.erase(job) : std::next(job);
  }
  if (message.number < jobs.oldest) return;
  if (const auto earlier = jobs.by_number.find(message.number); earlier != jobs.by_number.end()) {
    return earlier->second->Report();
  }
  if (message.term != kAnyTerm && (!member_.is_primary() || member_.term() != message.term)) {
    const Status status = message.term <= term_at_start_ ? Status::kForgotten : Status::kNeverRan;
    return member_.process().Send(
        from, ReplyMessage{message.caller, message.number, message.term, status});
  }
  member_.state().oplog.AdvanceTimeTo(message.time);
  const auto job = std::make_shared<Job>(member_, from, message);
  jobs.by_number[message.number] = job;
  job->Advance();
}

}  // namespace gemel::sim::sharding
