#include "document_layer/database.h"

#include <optional>

#include "document_layer/bson/validate.h"
#include "document_layer/commands/commands.h"
#include "document_layer/commands/expiry.h"

namespace gemel::document {
namespace {

/// As in MongoDB. A document outlives its time by up to this long.
constexpr std::chrono::seconds kExpiryInterval{60};
constexpr std::int64_t kExpiryStepsPerTick = 16 * Budget::kStepsPerTurn;

class CommandOperation final : public Operation {
 public:
  CommandOperation(State& state, Message message, std::string& reply)
      : message_(std::move(message)),
        bytes_(reply),
        reply_start_(reply.size()),
        reply_(reply),
        request_{.state = state,
                 .message = message_,
                 .command = message_.body.First(),
                 .arguments = {message_.body, message_.body.First().name},
                 .reply = reply_,
                 .now = state.clock.Now(),
                 .database = message_.database} {}

  bool Advance() override {
    State& state = request_.state;
    state.budget.Set(Budget::kStepsPerTurn);
    bool done = true;
    try {
      done = Work();
    } catch (const Error& error) {
      ReplaceReply(error);
    } catch (const std::exception& error) {  // The disk, or memory.
      ReplaceReply(Error(Code::kInternalError, error.what()));
    }
    if (done) task_.reset();
    state.store.ReleaseCursors();
    return done;
  }

 private:
  bool Work() {
    if (!task_) {
      const Command& command = FindCommand(request_.command.name);
      TakeGenericArguments(request_);
      task_.emplace(command.run(request_));
    } else if (request_.state.failed_commits != failed_commits_at_start_) {
      Fail(Code::kInternalError, "a commit failed while the command was running");
    } else if (request_.deadline && request_.state.clock.Now() > *request_.deadline) {
      Fail(Code::kMaxTimeMSExpired, "operation exceeded time limit");
    }
    if (!task_->Advance()) return false;
    reply_.Add("ok", 1.0).Finish();
    return true;
  }

  void ReplaceReply(const Error& error) {
    task_.reset();  // Its builders close first.
    reply_.Finish();
    bytes_.resize(reply_start_);
    AppendErrorReply(bytes_, error);
  }

  Message message_;
  std::string& bytes_;
  std::size_t reply_start_;
  bson::Builder reply_;
  Request request_;
  std::uint64_t failed_commits_at_start_ = request_.state.failed_commits;
  std::optional<Task> task_;
};

}  // namespace

struct Database::Expiry {
  Task pass;
};

Database::Database(storage::Engine& engine, const Clock& clock, Random& random)
    : engine_(engine),
      state_(std::make_unique<State>(engine, clock, random)),
      last_expiry_(clock.Now()) {}

Database::~Database() = default;

std::unique_ptr<Operation> Database::Start(Message message, std::string& reply) {
  return std::make_unique<CommandOperation>(*state_, std::move(message), reply);
}

std::string Database::Run(std::string_view database, bson::Document command) {
  const auto bytes =
      std::make_shared<const std::string>(std::string(command.bytes()).append(database));
  const std::string_view own_database = std::string_view(*bytes).substr(command.bytes().size());
  std::string reply;
  CommandOperation operation(*state_, {bytes, bson::Validate(*bytes), {}, own_database}, reply);
  while (!operation.Advance()) {
  }
  return reply;
}

void Database::Commit() {
  try {
    engine_.Commit();
  } catch (const storage::StorageError&) {
    state_->catalog.Forget();
    ++state_->failed_commits;
    throw;
  }
}

void Database::Tick() {
  const Time now = state_->clock.Now();
  state_->cursors.KillIdle(now);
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

void AppendErrorReply(std::string& reply, const Error& error) {
  bson::Builder fields(reply);
  fields.Add("ok", 0.0)
      .Add("errmsg", error.what())
      .Add("code", static_cast<std::int32_t>(error.code()))
      .Add("codeName", CodeName(error.code()));
  if (!error.details().empty()) fields.AddFieldsOf(bson::Document(error.details()));
}

}  // namespace gemel::document
