#include "document_layer/commands/dispatch.h"

#include "base/test_controls.h"
#include "document_layer/commands/cluster_role.h"
#include "document_layer/commands/replication.h"
#include "document_layer/session/error_labels.h"
#include "document_layer/store/transaction.h"
#include "storage/on_disk.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;

/// How long a client may come back to a snapshot outside a transaction, as in MongoDB.
constexpr std::chrono::minutes kSnapshotLease{5};

/// Keeps a session for one request.
class Checkout {
 public:
  explicit Checkout(Request& request) : request_(request) { request.session->is_busy = true; }
  Checkout(const Checkout&) = delete;

  /// Half a statement cannot be taken back, so a transaction does not outlive a failure.
  ~Checkout() {
    if (!has_succeeded_ && request_.transaction != nullptr) request_.session->Abort();
    request_.session->is_busy = false;
    request_.state.sessions.freed().Notify();
  }

  void Succeed() { has_succeeded_ = true; }

 private:
  Request& request_;
  bool has_succeeded_ = false;
};

Attempt AttemptOf(const Request& request) {
  if (request.options.is_in_transaction) {
    return request.role == Role::kEndsTransaction ? Attempt::kEndOfTransaction
                                                  : Attempt::kInTransaction;
  }
  if (request.options.transaction_number) return Attempt::kRetryableWrite;
  return OpensChangeStream(request) ? Attempt::kChangeStream : Attempt::kOther;
}

void AddLabels(const Request& request, std::string_view usual, bson::Builder& reply) {
  if (request.fault == nullptr || !request.fault->labels) {
    if (!usual.empty()) reply.OpenArray("errorLabels").Push(usual);
  } else if (!request.fault->labels->empty()) {
    bson::Builder labels = reply.OpenArray("errorLabels");
    for (const std::string& label : *request.fault->labels) labels.Push(label);
  }
}

/// A session sends these times back, to ask that it read nothing older. Nothing is signed.
void AddClusterTime(const Request& request, bson::Builder& reply) {
  if (request.options.session_id.empty()) return;
  constexpr char kBlankHash[25] = {20};  // A binary's payload: its size, its subtype, 20 zeros.
  const Value latest =
      TimestampValue(request.operation_time.value_or(request.state.oplog.latest()));
  reply.OpenDocument("$clusterTime")
      .Add("clusterTime", latest)
      .OpenDocument("signature")
      .Add("hash", Value(bson::Type::kBinary, {kBlankHash, sizeof kBlankHash}))
      .Add("keyId", std::int64_t{0});
  reply.Add("operationTime", latest);
}

Task SufferFault(Request& request) {
  const Fault& fault = *request.fault;
  for (std::optional<Duration> alarm = fault.delay; fault.delay && !request.alarm_rang;) {
    request.state.budget.Sleep({.alarm = std::exchange(alarm, std::nullopt)});
    co_await YieldIfSpent(request.state.budget);
  }
  request.alarm_rang = false;
  if (fault.closes_connection) {
    request.sequel = Sequel::kHangUp;
    Fail(Code::kSocketException, "the fail point failCommand closed the connection");
  }
  if (!fault.code) co_return;
  if (IsChangeOfState(*fault.code)) request.state.topology.Change();
  throw Error(*fault.code, "Failing command via 'failCommand' failpoint", fault.error_details);
}

const Command& CommandOf(const Request& request) {
  const State& state = request.state;
  const std::string_view name = request.command.name;
  const Command* own = state.cluster_role ? state.cluster_role->FindOwnCommand(name) : nullptr;
  if (own == nullptr && state.replication != nullptr) own = state.replication->FindCommand(name);
  return own != nullptr ? *own : FindCommand(name);
}

Code CodeOf(Document error) {
  return Location(static_cast<std::int32_t>(error.Get("code").ExactInteger().value_or(0)));
}

std::shared_ptr<const Fault> FaultFor(const Request& request) {
  const Value target = request.command.value;
  return request.state.fail_point.Strike(
      request.command.name,
      target.is_string() ? fmt::format("{}.{}", request.database, target.string())
                         : std::string(request.database),
      request.client.application);
}

std::shared_ptr<const Fault> InjectedFaultFor(const Request& request) {
  TestControls* controls = request.state.options.controls;
  if (controls == nullptr || controls->faults().empty()) return nullptr;
  const Value target = request.command.name == "getMore" ? request.message.body.Get("collection")
                                                         : request.command.value;
  const std::optional<InjectedFault> injected = controls->Strike(
      {.verb = request.command.name,
       .database = request.database,
       .table = target.is_string() ? target.string() : "",
       .touches_user_data = request.role == Role::kReads || request.role == Role::kWrites});
  return injected ? std::make_shared<Fault>(AsFailCommand(*injected)) : nullptr;
}

void JoinSession(Request& request) {
  const RequestOptions& options = request.options;
  const std::int64_t number = *options.transaction_number;
  LogicalSession& session = *request.session;
  if (!options.is_in_transaction) return session.BeginOrRetryWrite(number);

  State& state = request.state;
  if (options.starts_transaction) {
    const Timestamp time = options.snapshot_time.value_or(state.oplog.latest());
    session.BeginTransaction(
        number, std::make_shared<Transaction>(state.store, time, Transaction::Access::kReadWrite),
        request.now);
  }
  session.ContinueTransaction(number, request.command.name == "commitTransaction");
  if (request.role != Role::kEndsTransaction) request.Enter(session.transaction());
}

void TakeSnapshot(Request& request) {
  State& state = request.state;
  const Timestamp time = request.options.snapshot_time.value_or(state.oplog.latest());
  request.Enter(std::make_shared<Transaction>(state.store, time, Transaction::Access::kReadOnly));
  state.store.history().Lease(time, request.now + kSnapshotLease);
}

}  // namespace

Task RunInSession(Request& request, const Command& command) {
  State& state = request.state;
  std::optional<Checkout> checkout;
  if (request.options.transaction_number) {
    request.session = state.sessions.Use(request.options.session_id, request.now);
    while (request.session->is_busy) {
      state.budget.Sleep({.signal = &state.sessions.freed()});
      co_await YieldIfSpent(state.budget);
    }
    checkout.emplace(request);
    JoinSession(request);
  } else if (request.options.wants_snapshot) {
    TakeSnapshot(request);
  }

  for (;;) {
    try {
      co_await command.run(request);
      break;
    } catch (const MustWait& obstacle) {
      state.budget.Sleep({.signal = &obstacle.signal});
    }
    co_await YieldIfSpent(state.budget);
  }
  if (checkout) checkout->Succeed();
}

Task Dispatch(Request& request) {
  State& state = request.state;
  if (state.options.login) RequireLogin(request);
  ClusterRole* role = state.cluster_role;
  const Command& command = CommandOf(request);
  CountCommand(request);
  request.role = command.role;
  TakeGenericArguments(request);
  if (command.role == Role::kGreets) NoteApplication(request);
  if (state.fail_point.is_set()) request.fault = FaultFor(request);
  if (request.fault == nullptr) request.fault = InjectedFaultFor(request);
  if (request.fault != nullptr) co_await SufferFault(request);

  // A deletion is always tried, since it may make room.
  if (state.reloads > 0 && command.role == Role::kWrites && request.command.name != "delete") {
    storage::RefuseIfStillFailing(state.engine);
  }
  if (state.replication != nullptr) co_await state.replication->Admit(request);
  Task work = role != nullptr ? role->Run(request, command) : RunInSession(request, command);
  co_await work;

  const bool may_write = command.role != Role::kReads && command.role != Role::kGreets;
  if (request.fault != nullptr && !request.fault->write_concern_error.empty() && may_write) {
    const Document error(request.fault->write_concern_error);
    if (IsChangeOfState(CodeOf(error))) state.topology.Change();
    AddWriteConcernError(request, error);
  } else if (state.replication != nullptr) {
    co_await state.replication->Conclude(request);
  }
  AddClusterTime(request, request.reply.Add("ok", 1.0));
}

void AddWriteConcernError(const Request& request, Document error) {
  const Code code = CodeOf(error);
  bson::Builder fields = request.reply.OpenDocument("writeConcernError");
  fields.AddFieldsOf(error);
  if (IsChangeOfState(code)) request.state.topology.AddVersion(fields);
  fields.Finish();
  const Attempt attempt = AttemptOf(request);
  AddLabels(
      request,
      LabelOf(code, attempt == Attempt::kEndOfTransaction ? Attempt::kRetryableWrite : attempt),
      request.reply);
}

void AddError(const Error& error, bson::Builder& reply) {
  reply.Add("ok", 0.0)
      .Add("errmsg", error.what())
      .Add("code", static_cast<std::int32_t>(error.code()))
      .Add("codeName", CodeName(error.code()));
  if (!error.details().empty()) reply.AddFieldsOf(Document(error.details()));
}

void AddErrorOf(const Request& request, const Error& error, bson::Builder& reply) {
  AddLabels(request, LabelOf(error.code(), AttemptOf(request)), reply);
  if (IsChangeOfState(error.code())) request.state.topology.AddVersion(reply);
  AddError(error, reply);
  // After an internal error the oplog may be past reading.
  if (error.code() != Code::kInternalError) AddClusterTime(request, reply);
}

}  // namespace gemel::document
