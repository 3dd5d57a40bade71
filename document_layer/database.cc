#include "document_layer/database.h"

#include <algorithm>
#include <optional>

#include "base/test_controls.h"
#include "document_layer/bson/validate.h"
#include "document_layer/commands/commands.h"
#include "document_layer/commands/dispatch.h"
#include "document_layer/commands/expiry.h"
#include "document_layer/commands/operations.h"
#include "document_layer/commands/replication.h"

namespace gemel::document {
namespace {

/// As in MongoDB. A document outlives its time by up to this long.
constexpr std::chrono::seconds kExpiryInterval{60};
constexpr std::int64_t kExpiryStepsPerTick = 16 * Budget::kStepsPerTurn;
/// So that a time limit has surely passed when its alarm rings.
constexpr std::chrono::milliseconds kAlarmSlack{1};

/// The counter of ids, the oplog with its segments and pre-images, and a cluster's own state.
std::vector<storage::KeyRange> KeysThatOutlastRestore() {
  return {{std::string(kNextIdKey), PreImageKey(UINT64_MAX, 0)},
          storage::KeyRange::WithPrefix(RecordPrefix(kOplogId)),
          {"\xFF", ""}};
}

Code CodeOf(Stopped::Cause cause) {
  if (cause == Stopped::Cause::kServerStops) return Code::kInterruptedAtShutdown;
  const bool is_time = cause == Stopped::Cause::kTimeLimit || cause == Stopped::Cause::kOthersWait;
  return is_time ? Code::kMaxTimeMSExpired : Code::kInterrupted;
}

/// A step tries a query on one document, which takes longer the longer the query is.
std::int64_t StepsPerTurnOf(bson::Document command) {
  constexpr std::int64_t kUsualBytes = 16 << 10;
  constexpr std::int64_t kFewestSteps = 64;
  const std::int64_t size = std::ssize(command.bytes());
  if (size <= kUsualBytes || !OnlyReads(command)) return Budget::kStepsPerTurn;
  return std::max(kFewestSteps, Budget::kStepsPerTurn * kUsualBytes / size);
}

class CommandOperation final : public Operation {
 public:
  CommandOperation(State& state, Client& client, Message message, std::string& reply)
      : message_(std::move(message)),
        bytes_(reply),
        reply_start_(reply.size()),
        reply_(reply),
        request_{.state = state,
                 .client = client,
                 .message = message_,
                 .command = message_.body.First(),
                 .arguments = {message_.body, message_.body.First().name},
                 .reply = reply_,
                 .now = state.clock.Now(),
                 .database = message_.database} {}

  bool Advance() override {
    State& state = request_.state;
    state.budget.Set(StepsPerTurnOf(message_.body));
    subscription_.reset();
    long_turn_began_.reset();
    bool done = true;
    try {
      const Vigil vigil([this](Duration worked) { CheckLongTurn(worked); });
      done = Work();
    } catch (const Error& error) {
      ReplaceReply(error);
    } catch (const Stopped& stop) {
      ReplaceReply(Error(CodeOf(stop.cause()), stop.what()));
    } catch (const std::exception& error) {  // The disk, or memory.
      ReplaceReply(Error(Code::kInternalError, error.what()));
    }
    if (done) End();
    state.store.Enter(nullptr);
    state.store.ReleaseCursors();
    const std::optional<Pause> pause = state.budget.TakePause();
    if (!done) AskForNextTurn(pause);
    return done;
  }

  void RingAlarm() override {
    has_alarm_ = false;
    request_.alarm_rang = true;
  }

  Sequel sequel() const override { return request_.sequel; }

  /// For a caller who has nothing else to run, and so would wait for ever.
  void RunToEnd() {
    while (!Advance()) {
      if (!is_blocked_) continue;
      ReplaceReply(Error(Code::kLockTimeout, "the command would have to wait for a transaction"));
      return End();
    }
  }

 private:
  bool Work() {
    Replication* replication = request_.state.replication;
    if (task_ && replication != nullptr) replication->CheckMayGoOn(request_);
    if (!task_) {
      task_.emplace(Dispatch(request_));
    } else if (request_.state.reloads != reloads_at_start_ && request_.role != Role::kGreets) {
      // A member reloads when it rolls back, and a client may then try another.
      Fail(replication != nullptr ? Code::kInterruptedDueToReplStateChange : Code::kInternalError,
           "the database was reloaded while the command was running");
    } else {
      CheckIsWanted(request_.state.clock.Now());
      if (request_.transaction != nullptr) request_.Enter(request_.transaction);
    }
    if (!task_->Advance()) return false;
    reply_.Finish();
    return true;
  }

  void CheckIsWanted(Time now) const {
    using enum Stopped::Cause;
    if (request_.deadline && now > *request_.deadline) throw Stopped(kTimeLimit);
    if (listing_ && listing_->is_killed()) throw Stopped(kKilled);
    Channel* channel = request_.client.channel;
    if (channel != nullptr && HasClientLeft(*channel) && OnlyReads(message_.body)) {
      throw Stopped(kClientLeft);
    }
  }

  /// The clock of a cluster's node stands still during a turn, so it is read only once.
  void CheckLongTurn(Duration worked) {
    if (!long_turn_began_) {
      long_turn_began_ = request_.state.clock.Now() - worked;
      request_.state.budget.Spend(Budget::kStepsPerTurn);
    }
    CheckIsWanted(*long_turn_began_ + worked);
  }

  void AskForNextTurn(const std::optional<Pause>& pause) {
    Channel* channel = request_.client.channel;
    if (channel == nullptr) {
      request_.alarm_rang |= pause && pause->alarm;
      is_blocked_ = pause && !pause->alarm;
      return;
    }
    if (!listing_) listing_.emplace(request_);
    if (!pause) return channel->Wake();
    if (pause->signal != nullptr) subscription_.emplace(*pause->signal, [=] { channel->Wake(); });

    std::optional<Duration> alarm = pause->alarm;
    if (request_.deadline && (alarm || !has_alarm_)) {
      const Duration time_left = *request_.deadline - request_.state.clock.Now();
      alarm = std::min(alarm.value_or(Duration::max()), time_left + kAlarmSlack);
    }
    if (!alarm) return;
    channel->SetAlarm(*alarm);
    has_alarm_ = true;
  }

  void End() {
    listing_.reset();
    task_.reset();
    request_.transaction.reset();
    if (std::exchange(has_alarm_, false)) request_.client.channel->CancelAlarm();
  }

  void ReplaceReply(const Error& error) {
    task_.reset();  // Its builders close first.
    reply_.Finish();
    bytes_.resize(reply_start_);
    if (request_.sequel == Sequel::kMayRepeat) request_.sequel = Sequel::kNothing;
    bson::Builder fields(bytes_);
    AddErrorOf(request_, error, fields);
  }

  Message message_;
  std::string& bytes_;
  std::size_t reply_start_;
  bson::Builder reply_;
  Request request_;
  std::uint64_t reloads_at_start_ = request_.state.reloads;
  std::optional<Task> task_;
  std::optional<Signal::Subscription> subscription_;
  std::optional<Listing> listing_;
  std::optional<Time> long_turn_began_;
  bool has_alarm_ = false;
  bool is_blocked_ = false;
};

}  // namespace

struct Database::Expiry {
  Task pass;
};

Database::Database(storage::Engine& engine, const Clock& clock, Random& random,
                   const ServerOptions& options)
    : engine_(engine),
      state_(std::make_unique<State>(engine, clock, random, options)),
      last_expiry_(clock.Now()) {}

Database::~Database() = default;

std::unique_ptr<Operation> Database::Start(Message message, std::string& reply, Client& client) {
  return std::make_unique<CommandOperation>(*state_, client, std::move(message), reply);
}

std::unique_ptr<Operation> Database::Start(Message message, std::string& reply) {
  return Start(std::move(message), reply, direct_client_);
}

std::string Database::Run(std::string_view database, bson::Document command) {
  const auto bytes =
      std::make_shared<const std::string>(std::string(command.bytes()).append(database));
  const std::string_view own_database = std::string_view(*bytes).substr(command.bytes().size());
  std::string reply;
  CommandOperation(*state_, direct_client_, {bytes, bson::Validate(*bytes), {}, own_database},
                   reply)
      .RunToEnd();
  return reply;
}

Traffic& Database::traffic() { return state_->traffic; }

void Database::Commit() {
  try {
    engine_.Commit();
  } catch (const storage::StorageError&) {
    Reload();
    throw;
  }
}

void Database::Reload() {
  ++state_->reloads;
  state_->sessions.Forget();
  state_->catalog.Forget();
  state_->oplog.Forget();
}

void Database::Tick() {
  const Time now = state_->clock.Now();
  state_->cursors.KillIdle(now);
  state_->sessions.Expire(now);
  state_->store.history().EndLeases(now);
  state_->script_pool.RetireIdle();
  if (!state_->oplog.takes_writes()) return expiry_.reset();  // The primary's deletions will come.
  if (expiry_ == nullptr) {
    if (now - last_expiry_ < kExpiryInterval) return;
    last_expiry_ = now;
    expiry_ = std::make_unique<Expiry>(DeleteExpired(*state_));
  }
  state_->budget.Set(kExpiryStepsPerTick);
  try {
    if (expiry_->pass.Advance()) expiry_.reset();
  } catch (const std::runtime_error&) {
    expiry_.reset();  // A collection went, or the disk is full. The next pass tries again.
  }
  state_->store.ReleaseCursors();
}

void Database::ExpireNow() {
  expiry_.reset();
  last_expiry_ = state_->clock.Now() - kExpiryInterval;
  do {
    Tick();
  } while (expiry_ != nullptr);
}

storage::Image Database::Save() const { return {engine_, KeysThatOutlastRestore()}; }

void Database::Restore(const storage::Image& image, std::uint64_t oplog_time) {
  storage::WriteBatch fresh_oplog;
  state_->oplog.StartAfresh(fresh_oplog, oplog_time);
  expiry_.reset();
  last_expiry_ = state_->clock.Now();
  state_->cursors.KillIf([](std::string_view) { return true; });
  state_->fail_point.Set(nullptr, {});
  Reload();
  image.WriteTo(engine_, KeysThatOutlastRestore(), std::move(fresh_oplog));
  state_->oplog.grown().Notify();  // Those who wait for more are told that there will be none.
}

std::optional<std::string> Database::FindById(std::string_view database,
                                              std::string_view collection, bson::Value id) {
  const TestControls* controls = state_->options.controls;
  if (state_->fail_point.is_set() || (controls != nullptr && !controls->faults().empty())) {
    return std::nullopt;
  }
  const std::shared_ptr<Collection> found = state_->catalog.Find(database, collection);
  if (found == nullptr || !found->has_id_index()) return std::nullopt;
  std::string buffer;
  const std::optional<Row> row = found->FindById(state_->store, id, buffer);
  return std::string(row ? row->document.bytes() : "");
}

bool IsCommand(std::string_view name) try {
  FindCommand(name);
  return true;
} catch (const Error&) {
  return false;
}

void AppendErrorReply(std::string& reply, const Error& error) {
  bson::Builder fields(reply);
  AddError(error, fields);
}

}  // namespace gemel::document
