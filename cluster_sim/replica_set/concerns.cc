#include "cluster_sim/replica_set/concerns.h"

#include <algorithm>

#include "cluster_sim/replica_set/read_preference.h"
#include "document_layer/commands/commands.h"
#include "document_layer/commands/dispatch.h"
#include "document_layer/commands/operations.h"
#include "document_layer/store/transaction.h"
#include "storage/on_disk.h"

namespace gemel::sim::replication {
namespace {

namespace bson = document::bson;
using bson::Value;
using document::Code;
using document::Fail;
using document::Request;
using document::Task;
using document::Timestamp;

// Besides those whose role says so. Any other command, such as ping, runs on any member.
constexpr std::string_view kWritingCommands[] = {"create",           "drop",    "dropDatabase",
                                                 "renameCollection", "collMod", "createIndexes",
                                                 "dropIndexes",      "applyOps"};
constexpr std::string_view kReadingCommands[] = {
    "count",         "explain",   "mapReduce", "mapreduce", "listCollections", "listIndexes",
    "listDatabases", "collStats", "collstats", "dbStats",   "dbstats",         "dataSize"};

/// A field of one of the generic arguments, which may be absent.
Value Option(const Request& request, std::string_view argument, std::string_view name) {
  const Value options = request.message.body.Get(argument);
  return options.is_document() ? options.document().Get(name) : Value();
}

Timestamp TimeIn(Value value) {
  return value.type() == bson::Type::kTimestamp ? value.timestamp() : 0;
}

bool HasLevel(const Request& request, std::string_view level) {
  return Option(request, "readConcern", "level").IsIdenticalTo(level);
}

bool AsksForSecondary(const Request& request) {
  const Value mode = Option(request, "$readPreference", "mode");
  return mode.is_string() && !mode.string().starts_with("primary");
}

bool Writes(const Request& request) {
  if (request.role == document::Role::kWrites || request.role == document::Role::kEndsTransaction) {
    return true;
  }
  return std::ranges::count(kWritingCommands, request.command.name) > 0 ||
         document::WritesItsResult(request.message.body);
}

bool Reads(const Request& request) {
  return request.role == document::Role::kReads ||
         std::ranges::count(kReadingCommands, request.command.name) > 0;
}

/// The others read the latest state, and then wait until a majority has it. A change stream keeps
/// behind the commit point by itself.
bool CanReadThePast(const Request& request) {
  return request.role == document::Role::kReads && request.database != "local" &&
         !Writes(request) && !request.message.body.Get("tailable").IsTrue() &&
         !OpensChangeStream(request);
}

/// When the event happened that a change stream is to go on after. Zero if there is none.
Timestamp ResumeTimeOf(const Request& request) {
  if (!OpensChangeStream(request)) return 0;
  const Value stage = request.message.body.Get("pipeline").document().First().value;
  const Value options = stage.document().First().value;
  for (const std::string_view name : {"resumeAfter", "startAfter"}) {
    const Value token = options.is_document() ? options.document().Get(name) : Value();
    if (token.is_document()) return document::StreamPosition::Parse(token.document()).time;
  }
  return 0;
}

struct WriteConcern {
  static constexpr std::int64_t kMostCopies = 50;

  WriteConcern(const Request& request, const SetConfig& config)
      : copies(Option(request, "writeConcern", "w")), is_implicit(copies.missing()) {
    // With an arbiter, one member that is down would otherwise stop every write.
    const int data_members = config.CountDataMembers();
    const bool is_fragile =
        data_members < std::ssize(config.members) && data_members <= config.majority_of_votes();
    if (is_implicit) copies = is_fragile ? Value(1) : Value("majority");

    if (copies.is_document()) document::Unsupported("a write concern of tags");
    if (!copies.is_string() &&
        (!copies.is_number() || copies.ToInt64() < 0 || copies.ToInt64() > kMostCopies)) {
      Fail(Code::kFailedToParse, "w must be a name, or a number from 0 to {}", kMostCopies);
    }
    const Value written = Option(request, "writeConcern", "wtimeout");
    if (written.is_number()) timeout_ms = std::clamp<std::int64_t>(written.ToInt64(), 0, INT32_MAX);
  }

  bool is_majority() const { return copies.IsIdenticalTo("majority"); }

  Value copies;
  bool is_implicit;
  /// Zero for no limit.
  std::int64_t timeout_ms = 0;
};

void ReportUnmet(const Request& request, const WriteConcern& concern, Code code,
                 std::string_view message) {
  std::string bytes;
  bson::Builder error(bytes);
  error.Add("code", static_cast<std::int32_t>(code))
      .Add("codeName", CodeName(code))
      .Add("errmsg", message);
  {
    bson::Builder details = error.OpenDocument("errInfo");
    if (code == Code::kWriteConcernFailed) details.Add("wtimeout", true);
    details.OpenDocument("writeConcern")
        .Add("w", concern.copies)
        .Add("wtimeout", Value::Integer(concern.timeout_ms))
        .Add("provenance", concern.is_implicit ? "implicitDefault" : "clientSupplied");
  }
  AddWriteConcernError(request, error.Finish());
}

}  // namespace

bool MayRunOnSecondary(const Request& request) {
  return Reads(request) && !Writes(request) && !request.options.is_in_transaction;
}

Task Concerns::Admit(Request& request) {
  const bool writes = Writes(request);
  if (!writes && !request.options.is_in_transaction && !Reads(request)) co_return;

  if (writes || request.options.is_in_transaction) {
    const WriteConcern concern(request, local_.config());  // A malformed one must write nothing.
    co_await local_.Await([this] { return elections_.hand_overs_waiting == 0; });
    if (!local_.is_primary()) {
      if (document::WritesItsResult(request.message.body) && AsksForSecondary(request)) {
        document::Unsupported("writing a result from a secondary");
      }
      // A client that awaits no reply can be told in no other way.
      if (request.message.awaits_no_reply) request.sequel = document::Sequel::kHangUp;
      Fail(Code::kNotWritablePrimary, "not primary");
    }
    if (request.role == document::Role::kWrites) {
      const auto reason = storage::ReasonToSpareDisk(local_.process().disk());
      if (reason) Fail(Code::kInternalError, "{}", *reason);
    }
    request.writes_in_term = local_.term();
    // Until then the old primary's commit may yet come back, and "it was aborted" would be untrue.
    if (request.command.name == "commitTransaction" && concern.is_majority()) {
      co_await local_.Await([this] { return local_.commit_point().term == local_.term(); });
    }
  } else {
    CheckMayRead(request);
    if (HasLevel(request, "linearizable")) request.writes_in_term = local_.term();
    // The token may come from a member that is further on.
    const Timestamp resumed = ResumeTimeOf(request);
    co_await local_.Await([&] { return local_.is_primary() || local_.applied().time >= resumed; });
  }
  TakeClusterTime(request);
  if (!request.message.body.Get("readConcern").missing()) co_await AwaitReadConcern(request);
}

void Concerns::CheckMayRead(const Request& request) const {
  const Value mode = Option(request, "$readPreference", "mode");
  if (!mode.missing() && (!mode.is_string() || !FindReadPreference(mode.string()))) {
    Fail(Code::kFailedToParse, "the mode of $readPreference is not one of the five");
  }
  if (local_.is_primary()) return;
  if (mode.missing() || mode.string() == "primary") {
    Fail(Code::kNotPrimaryNoSecondaryOk, "not primary and secondaryOk=false");
  }
  if (local_.role() != Role::kSecondary) {
    Fail(Code::kNotPrimaryOrSecondary, "node is not in primary or recovering state");
  }
  if (HasLevel(request, "linearizable")) {
    Fail(Code::kNotWritablePrimary, "cannot satisfy linearizable read concern on non-primary node");
  }
}

// Clients pass on the latest time that they have seen, so a write is later than all that caused it.
void Concerns::TakeClusterTime(const Request& request) {
  constexpr std::chrono::days kMostDrift{365};
  constexpr std::int32_t kClusterTimeFailsRateLimiter = 205;
  const Timestamp heard = TimeIn(Option(request, "$clusterTime", "clusterTime"));
  document::Oplog& oplog = local_.state().oplog;
  if (heard > std::max(oplog.latest(), document::FirstTimestampAt(request.now + kMostDrift))) {
    Fail(document::Location(kClusterTimeFailsRateLimiter), "$clusterTime is over a year ahead");
  }
  oplog.AdvanceTimeTo(heard);
}

Task Concerns::AwaitReadConcern(Request& request) {
  document::RequestOptions& options = request.options;
  const Timestamp wanted = std::max(TimeIn(Option(request, "readConcern", "afterClusterTime")),
                                    options.snapshot_time.value_or(0));
  // The time may be that of another shard, or of a write that was rolled back.
  if (local_.is_primary() && wanted > local_.applied().time) {
    local_.state().oplog.AdvanceTimeTo(wanted);
    local_.WriteNoOp("advancing the cluster's time");
  }
  co_await local_.Await([&] { return local_.applied().time >= wanted; });

  const bool reads_committed = HasLevel(request, "majority") && CanReadThePast(request);
  if (options.is_in_transaction || (!reads_committed && !options.wants_snapshot)) co_return;
  co_await local_.Await(
      [&] { return local_.commit_point().time >= wanted && CanReadCommitted(request); });
  const Timestamp committed = local_.commit_point().time;
  if (options.wants_snapshot) {
    options.snapshot_time = options.snapshot_time.value_or(committed);
  } else {
    request.operation_time = committed;
    request.Enter(std::make_shared<document::Transaction>(
        local_.state().store, committed, document::Transaction::Access::kCommitted));
  }
}

// Old values are kept only in memory, so after a restart the commit point must first catch up. So
// it must with a change to the collection's definition, of which there is only the latest.
bool Concerns::CanReadCommitted(const Request& request) {
  const Timestamp committed = local_.commit_point().time;
  const document::History& history = local_.state().store.history();
  if (committed == 0 || !history.Reaches(committed)) return false;
  if (!request.command.value.is_string()) return true;
  const document::Contents* definition =
      history.At(document::CatalogKey(request.database, request.command.value.string()), committed);
  return definition == nullptr || !definition->has_value();
}

void Concerns::CheckMayGoOn(const Request& request) const {
  if (!request.writes_in_term || IsPrimaryOf(*request.writes_in_term)) return;
  Fail(Code::kInterruptedDueToReplStateChange, "operation was interrupted: no longer primary");
}

Task Concerns::Conclude(Request& request) {
  const std::optional<Term> term = std::exchange(request.writes_in_term, std::nullopt);
  const bool ends_transaction = request.role == document::Role::kEndsTransaction;
  if (request.options.is_in_transaction && !ends_transaction) co_return;
  if (term) {
    Task wait = Writes(request) ? AwaitWriteConcern(request, *term) : ConfirmStillPrimary(*term);
    co_await wait;
  } else if (Reads(request) && HasLevel(request, "majority") && request.transaction == nullptr &&
             !OpensChangeStream(request)) {
    const OpTime read = local_.applied();
    co_await local_.Await([&] { return local_.commit_point() >= read; });
  }
}

// It waits for the latest entry, not just its own: a write that found nothing to do, or a retry,
// has an answer that rests on those before it.
Task Concerns::AwaitWriteConcern(Request& request, Term term) {
  const WriteConcern concern(request, local_.config());
  if (concern.copies.is_string() && !concern.is_majority()) {
    co_return ReportUnmet(request, concern, Code::kUnknownReplWriteConcern,
                          "no write concern mode of this name is in the configuration");
  }
  if (concern.copies.is_number() && concern.copies.ToInt64() > local_.config().CountDataMembers()) {
    co_return ReportUnmet(request, concern, Code::kUnsatisfiableWriteConcern,
                          "Not enough data-bearing nodes");
  }

  const OpTime written = local_.applied();
  const auto is_met = [&] {
    if (!concern.is_majority()) return source_.CountCopiesOf(written) >= concern.copies.ToInt64();
    return local_.commit_point() >= written || !local_.settings().waits_for_majority;
  };
  // Running out of maxTimeMS must not hide that the write was made.
  const std::optional<Time> deadline = std::exchange(request.deadline, std::nullopt);
  std::optional<Duration> patience;
  if (concern.timeout_ms > 0) patience = std::chrono::milliseconds(concern.timeout_ms);
  const Duration time_left = deadline ? *deadline - local_.process().Now() : Duration::max();
  const bool has_deadline_first = time_left < patience.value_or(Duration::max());
  if (has_deadline_first) patience = std::max(time_left, Duration::zero());

  co_await local_.Await([&] { return !IsPrimaryOf(term) || is_met(); }, patience);
  if (!IsPrimaryOf(term)) {
    ReportUnmet(request, concern, Code::kInterruptedDueToReplStateChange,
                "the primary stepped down while waiting for replication");
  } else if (!is_met()) {
    local_.process().Count("write concern timed out");
    ReportUnmet(request, concern,
                has_deadline_first ? Code::kMaxTimeMSExpired : Code::kWriteConcernFailed,
                "waiting for replication timed out");
  }
}

// If a majority takes an entry that was written after the read, no other primary had been elected
// when the read began.
Task Concerns::ConfirmStillPrimary(Term term) {
  local_.WriteNoOp("linearizable read");
  const OpTime written = local_.applied();
  co_await local_.Await([&] { return !IsPrimaryOf(term) || local_.commit_point() >= written; });
  if (IsPrimaryOf(term)) co_return;
  Fail(Code::kPrimarySteppedDown, "the primary stepped down before it could confirm the read");
}

}  // namespace gemel::sim::replication
