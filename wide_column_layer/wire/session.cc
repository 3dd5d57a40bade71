#include "wide_column_layer/wire/session.h"

#include <algorithm>

#include "base/vigil.h"
#include "base/wording.h"
#include "wide_column_layer/cql/select.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/wire/faults.h"

namespace gemel::wide_column {
namespace {

// Further requests wait until one of these has finished.
constexpr std::size_t kMaxReadyJobs = 128;
constexpr std::size_t kMaxUnfinished = 4096;
// One segment can hold thousands of reads. Once their replies are this long, the rest wait a turn.
constexpr std::size_t kMaxReplyBytesAtOnce = std::size_t{1} << 20;
constexpr std::size_t kMaxUnsentEvents = 100'000;
constexpr std::size_t kMaxIdleRowBytes = std::size_t{4} << 20;
constexpr std::size_t kMostTracedQueryBytes = 1000;
constexpr std::string_view kPreparing = "Preparing CQL3 query";

bool IsTraceable(Opcode opcode) {
  return opcode == Opcode::kQuery || opcode == Opcode::kPrepare || opcode == Opcode::kExecute ||
         opcode == Opcode::kBatch;
}

// A payload is for plug-ins, and there are none.
void SkipCustomPayload(NotationReader& body) {
  for (int left = body.ReadShort(); left > 0; --left) {
    body.ReadString();
    body.ReadBytes();
  }
}

MetadataReply ChooseMetadataReply(const Statement& statement, const QueryOptions& options) {
  // Preparing gave the client no columns if they depend on the outcome, as those of a condition do.
  const Metadata* columns = statement.signature.result.get();
  if (columns == nullptr) return MetadataReply::kSent;
  if (options.metadata_id && options.metadata_id != View(MetadataIdOf(columns))) {
    return MetadataReply::kChanged;
  }
  return options.skips_metadata ? MetadataReply::kSkipped : MetadataReply::kSent;
}

bool IsSelect(const StatementPtr& statement) {
  return dynamic_cast<const SelectStatement*>(statement.get()) != nullptr;
}

std::string DescribeAnswer(const Result& result) {
  if (result.kind != ResultKind::kRows) return "Answering the client";
  return "Answering the client with " + Counted(result.row_count, "row");
}

}  // namespace

CqlSession::CqlSession(CqlService& service, Channel& channel)
    : service_(service),
      channel_(channel),
      transport_(channel),
      handshake_(transport_, service.login()) {
  request_.local = channel.LocalEndpoint();
}

template <class Work>
void CqlSession::AnswerErrors(std::int16_t stream, Work work) {
  const std::size_t size_before = channel_.Output().size();
  const auto answer = [&](const CqlError& error) {
    channel_.Output().resize(size_before);
    if (!service_.tracer().is_on()) return transport_.SendError(stream, error);
    transport_.SendError(stream, error, EndTrace(fmt::format("Failed: {}", error.what())));
  };
  try {
    const Vigil vigil;
    work();
  } catch (const CqlError& error) {
    answer(error);
  } catch (const std::exception& error) {
    answer({ErrorCode::kServer, error.what()});
  }
}

void CqlSession::ReplyWith(std::int16_t stream, const Result& result, MetadataReply metadata) {
  const bool is_traced = service_.tracer().is_on();
  const auto append_body = [&](std::string& out) {
    if (is_traced) out += EndTrace(DescribeAnswer(result));
    if (!result.warnings.empty()) AppendStringList(out, result.warnings);
    AppendResult(out, transport_.version(), result, metadata);
  };
  transport_.Send(stream, Opcode::kResult, append_body,
                  (result.warnings.empty() ? 0 : frame_flag::kWarnings) |
                      (is_traced ? frame_flag::kTracing : 0));
  if (result.kind == ResultKind::kSchemaChange) service_.Announce(Event::OfSchema(result.event));
}

void CqlSession::Tell(const Event& event) {
  if (std::ranges::count(event_types_, event.type) == 0) return;
  // A driver that connects again learns what it has missed.
  if (events_.size() >= kMaxUnsentEvents) return channel_.Close();
  events_.push_back(event);
  channel_.Wake();
}

bool CqlSession::IsBusy() const {
  // A read that waits for other nodes will hold their rows, whether or not the client takes them.
  if (unfinished_.size() >= kMaxReadyJobs && unfinished_.back().result.kind == ResultKind::kRows) {
    return true;
  }
  return ready_.size() >= kMaxReadyJobs || unfinished_.size() + delayed_.size() >= kMaxUnfinished;
}

std::size_t CqlSession::Receive(std::string_view input) {
  if (transport_.has_request() || IsBusy()) return 0;
  const std::size_t size = transport_.Take(input);
  AnswerTakenRequests();
  return size;
}

void CqlSession::AnswerTakenRequests() {
  const std::size_t enough_output = channel_.Output().size() + kMaxReplyBytesAtOnce;
  while (!IsBusy() && channel_.Output().size() < enough_output) {
    const std::optional<Frame> request = exposed_ = transport_.NextRequest();
    if (!request) return;
    Answer(*request);
  }
  if (transport_.has_request() && !IsBusy()) channel_.Wake();
}

void CqlSession::Resume() {
  // Whichever request has woken the session, the turn is for all of them.
  const Tracer::Scope untraced(service_.tracer(), nullptr, {});
  for (const Event& event : std::exchange(events_, {})) {
    transport_.Send(kEventStream, Opcode::kEvent, [&](std::string& out) {
      AppendString(out, event.type);
      out += event.body;
    });
  }
  if (!delayed_.empty()) AnswerDelayedRequests();
  AdvanceJobs();
  AnswerTakenRequests();
}

// If so, the request is not to run now.
bool CqlSession::IsStruck(const Statement& statement, bool is_in_batch) {
  TestControls* controls = service_.controls();
  if (controls == nullptr || controls->faults().empty() || !exposed_) return false;
  const std::optional<InjectedFault> fault =
      StrikeFault(service_.database().node().catalog(), *controls, statement, is_in_batch,
                  request_.consistency);
  if (!fault) return false;
  if (fault->effect == InjectedFault::Effect::kDisconnect) {
    channel_.Close();
  } else {
    delayed_.emplace(controls->TrueNow() + fault->delay,
                     Delayed{exposed_->header, std::string(exposed_->body)});
    channel_.Wake();
  }
  return true;
}

void CqlSession::AnswerDelayedRequests() {
  exposed_.reset();
  const Time now = service_.controls()->TrueNow();
  while (!delayed_.empty() && delayed_.begin()->first <= now) {
    const Delayed due = std::move(delayed_.extract(delayed_.begin()).mapped());
    Answer({due.header, due.body});
  }
  if (!delayed_.empty()) channel_.SetAlarm(delayed_.begin()->first - now);
}

void CqlSession::PutAside(Unfinished work) {
  work.trace = service_.tracer().current();
  Schedule(unfinished_.insert(unfinished_.end(), std::move(work)));
}

void CqlSession::Schedule(JobList::iterator work) {
  if (work->job->is_waiting()) return work->job->WhenReady([this, work] { Schedule(work); });
  ready_.push_back(work);
  channel_.Wake();
}

// The jobs take turns. One that stops without finishing has used up the turn.
void CqlSession::AdvanceJobs() {
  const std::size_t enough_output = channel_.Output().size() + kMaxReplyBytesAtOnce;
  for (bool paused = false;
       !paused && !ready_.empty() && channel_.Output().size() < enough_output;) {
    const JobList::iterator work = ready_.front();
    ready_.pop_front();
    if (HasClientLeft(channel_) && std::ranges::all_of(work->statements, IsSelect)) {
      unfinished_.erase(work);
      continue;
    }
    std::optional<Tracer::Scope> traced;
    if (work->trace) traced.emplace(service_.tracer(), work->trace, service_.node_name());
    AnswerErrors(work->stream, [&] {
      paused = !work->job->Advance(work->result);
      if (!paused) ReplyWith(work->stream, work->result, work->metadata);
    });
    if (paused) {
      Schedule(work);
    } else {
      unfinished_.erase(work);
    }
  }
  if (!ready_.empty()) channel_.Wake();
}

void CqlSession::Answer(const Frame& request) {
  const FrameHeader& header = request.header;
  const auto answer = [&] { AnswerErrors(header.stream, [&] { Dispatch(request); }); };
  if ((header.flags & frame_flag::kTracing) == 0 || !IsTraceable(header.opcode)) return answer();

  AnswerErrors(header.stream, [&] {
    // This throws unless the client has logged in. A stranger leaves no trace.
    NotationReader body(request.body, ErrorCode::kProtocol);
    handshake_.Answer(header, body);
    Tracer& tracer = service_.tracer();
    const std::string& here = service_.node_name();
    const Tracer::Scope traced(tracer,
                               tracer.Begin(service_.database().node().NextTimeUuid(), here), here);
    answer();
  });
}

void CqlSession::TraceRequest(std::string_view kind, std::string_view text) {
  Tracer& tracer = service_.tracer();
  RequestTrace& trace = *tracer.current();
  trace.request = kind;
  if (!text.empty()) {
    trace.parameters["query"] =
        Printable(Shortened(text, kMostTracedQueryBytes), LineBreaks::kKept);
  }
  if (kind == kPreparing) return;
  trace.parameters["consistency_level"] = NameOf(request_.consistency);
  tracer.Add(fmt::format("Running at consistency {}", NameOf(request_.consistency)));
}

std::string_view CqlSession::EndTrace(std::string_view outcome) {
  Tracer& tracer = service_.tracer();
  tracer.Add(Printable(Shortened(outcome, kMostTracedQueryBytes)));
  tracer.End();
  return tracer.current()->id;
}

void CqlSession::Dispatch(const Frame& request) {
  const FrameHeader& header = request.header;
  NotationReader body(request.body, ErrorCode::kProtocol);
  if ((header.flags & frame_flag::kCustomPayload) != 0) SkipCustomPayload(body);
  if (handshake_.Answer(header, body)) return;

  switch (header.opcode) {
    case Opcode::kRegister:
      return Register(header.stream, body);
    case Opcode::kPrepare:
      return Prepare(header.stream, body);
    case Opcode::kQuery:
      return Query(header.stream, body);
    case Opcode::kExecute:
      return Execute(header.stream, body);
    case Opcode::kBatch:
      return Batch(header.stream, body);
    default:
      throw ProtocolError("Unexpected opcode {}", static_cast<int>(header.opcode));
  }
}

void CqlSession::Register(std::int16_t stream, NotationReader& body) {
  for (int left = body.ReadShort(); left > 0; --left) {
    const std::string name = ToLower(body.ReadString());
    const auto* type =
        std::ranges::find_if(Event::kTypes, [&](std::string_view t) { return ToLower(t) == name; });
    if (type == Event::kTypes.end()) throw ProtocolError("Unknown kind of event '{}'", name);
    if (event_types_.empty()) service_.listeners.push_back(this);
    if (std::ranges::count(event_types_, *type) == 0) event_types_.push_back(*type);
  }
  transport_.Send(stream, Opcode::kReady, [](std::string&) {});
}

void CqlSession::Prepare(std::int16_t stream, NotationReader& body) {
  const std::string_view text = body.ReadLongString();
  const bool names_keyspace =
      transport_.version() >= kVersion5 && (body.ReadInt() & prepare_flag::kKeyspace) != 0;
  Database& database = service_.database();
  const bool is_traced = service_.tracer().is_on();
  if (is_traced) TraceRequest(kPreparing, text);
  const std::string id =
      database.Prepare(text, names_keyspace ? std::string(body.ReadString()) : keyspace_);
  const auto append_body = [&](std::string& out) {
    if (is_traced) out += EndTrace("Prepared the statement");
    AppendPrepared(out, transport_.version(), id, database.FindPrepared(id)->signature);
  };
  transport_.Send(stream, Opcode::kResult, append_body, is_traced ? frame_flag::kTracing : 0);
}

void CqlSession::Query(std::int16_t stream, NotationReader& body) {
  const std::string_view text = body.ReadLongString();
  const QueryOptions options = ReadQueryOptions(body, transport_.version(), request_);
  if (service_.tracer().is_on()) TraceRequest("Execute CQL3 query", text);
  Run(stream, service_.database().Compile(text, options.keyspace.value_or(keyspace_)), options);
}

void CqlSession::Execute(std::int16_t stream, NotationReader& body) {
  const std::string_view id = body.ReadString();
  const Value metadata_id = transport_.version() >= kVersion5 ? body.ReadString() : Value();
  QueryOptions options = ReadQueryOptions(body, transport_.version(), request_);
  options.metadata_id = metadata_id;
  if (service_.tracer().is_on()) {
    TraceRequest("Execute CQL3 prepared query", service_.database().TextOfPrepared(id));
  }
  Run(stream, service_.database().FindPrepared(id), options);
}

void CqlSession::Run(std::int16_t stream, const StatementPtr& statement,
                     const QueryOptions& options) {
  if (IsStruck(*statement, /*is_in_batch=*/false)) return;
  if (!options.value_names.empty()) {
    request_.values =
        OrderByMarkers(request_.values, options.value_names, statement->signature.markers);
  }
  const MetadataReply metadata = ChooseMetadataReply(*statement, options);
  result_.Clear();
  if (std::unique_ptr<Job> job = service_.database().Execute(*statement, request_, result_)) {
    return PutAside({stream, metadata, {statement}, std::move(job), std::move(result_)});
  }
  ReplyWith(stream, result_, metadata);
  if (result_.rows.capacity() > kMaxIdleRowBytes) std::string().swap(result_.rows);

  if (result_.kind == ResultKind::kSetKeyspace) keyspace_ = result_.event.keyspace;
}

void CqlSession::Batch(std::int16_t stream, NotationReader& body) {
  BatchMessage batch = ReadBatch(body);
  const QueryOptions options = ReadQueryOptions(body, transport_.version(), request_);
  const std::string keyspace = options.keyspace.value_or(keyspace_);
  if (service_.tracer().is_on()) TraceRequest("Execute batch of CQL3 queries", "");

  Database& database = service_.database();
  std::vector<Database::BatchEntry> entries;
  entries.reserve(batch.entries.size());
  for (BatchMessage::Entry& entry : batch.entries) {
    entries.push_back({entry.is_prepared ? database.FindPrepared(entry.text_or_id)
                                         : database.Compile(entry.text_or_id, keyspace),
                       std::move(entry.values)});
  }
  if (!entries.empty() && IsStruck(*entries.front().statement, /*is_in_batch=*/true)) return;
  result_.Clear();
  std::unique_ptr<Job> job = database.ExecuteBatch(batch.kind, entries, request_, result_);
  if (!job) return ReplyWith(stream, result_, MetadataReply::kSent);
  std::vector<StatementPtr> statements;
  statements.reserve(entries.size());
  for (Database::BatchEntry& entry : entries) statements.push_back(std::move(entry.statement));
  PutAside(
      {stream, MetadataReply::kSent, std::move(statements), std::move(job), std::move(result_)});
}

}  // namespace gemel::wide_column
