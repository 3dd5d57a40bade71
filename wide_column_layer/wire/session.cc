#include "wide_column_layer/wire/session.h"

#include <algorithm>

#include "wide_column_layer/cql/system_tables.h"
#include "wide_column_layer/open_service.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

constexpr std::size_t kMaxBodyBytes = std::size_t{16} << 20;
// Further requests wait until one of these has finished.
constexpr std::size_t kMaxUnfinished = 128;
constexpr std::size_t kMaxMessageBytes = 2000;
constexpr std::int16_t kEventStream = -1;

template <class... Args>
CqlError ProtocolError(fmt::format_string<Args...> message, Args&&... args) {
  return Error(ErrorCode::kProtocol, message, std::forward<Args>(args)...);
}

void AppendError(std::string& out, std::int16_t stream, const CqlError& error) {
  const std::size_t frame =
      BeginFrame(out, {kProtocolVersion | kResponseBit, 0, stream, Opcode::kError});
  AppendInt(out, static_cast<std::int32_t>(error.code()));
  // A message may quote any bytes that the client sent, and drivers insist on UTF-8.
  std::string message = std::string(error.what()).substr(0, kMaxMessageBytes);
  if (!IsUtf8(message))
    std::ranges::replace_if(message, [](char c) { return (c & 0x80) != 0; }, '?');
  AppendString(out, message);
  out += error.details();
  EndFrame(out, frame);
}

}  // namespace

std::unique_ptr<Service> OpenService(storage::Engine& engine, const Clock& clock, Random& random) {
  return std::make_unique<CqlService>(engine, clock, random);
}

std::unique_ptr<Session> CqlService::Connect(Channel& channel) {
  return std::make_unique<CqlSession>(*this, channel);
}

Database& CqlService::database() {
  if (!database_) return database_.emplace(engine_, clock_, random_);
  if (is_stale_) database_->Reload();
  is_stale_ = false;
  return *database_;
}

void CqlService::Commit() {
  try {
    engine_.Commit();
  } catch (const storage::StorageError&) {
    is_stale_ = true;
    throw;
  }
}

CqlSession::CqlSession(CqlService& service, Channel& channel)
    : service_(service), channel_(channel) {
  request_.local = channel.LocalEndpoint();
}

template <class Work>
void CqlSession::AnswerErrors(std::int16_t stream, Work work) {
  const std::size_t size_before = channel_.Output().size();
  const auto answer = [&](const CqlError& error) {
    channel_.Output().resize(size_before);
    AppendError(channel_.Output(), stream, error);
  };
  try {
    work();
  } catch (const CqlError& error) {
    answer(error);
  } catch (const std::exception& error) {
    answer({ErrorCode::kServer, error.what()});
  }
}

template <class AppendBody>
void CqlSession::Reply(std::int16_t stream, Opcode opcode, AppendBody append_body,
                       std::uint8_t flags) {
  std::string& out = channel_.Output();
  const std::size_t frame =
      BeginFrame(out, {kProtocolVersion | kResponseBit, flags, stream, opcode});
  append_body(out);
  EndFrame(out, frame);
}

void CqlSession::ReplyWith(std::int16_t stream, const Result& result, bool skips_metadata) {
  const auto append_body = [&](std::string& out) {
    if (!result.warnings.empty()) AppendStringList(out, result.warnings);
    AppendResult(out, result, skips_metadata);
  };
  Reply(stream, Opcode::kResult, append_body, result.warnings.empty() ? 0 : frame_flag::kWarnings);
}

std::size_t CqlSession::Receive(std::string_view input) {
  if (input.empty() || unfinished_.size() >= kMaxUnfinished) return 0;
  // Drivers try their newest version first, and look for these very words on stream 0.
  if (const int version = input.front() & ~kResponseBit & 0xFF; version != kProtocolVersion) {
    return Hangup(
        input, {},
        fmt::format("Invalid or unsupported protocol version ({}); supported versions are (4/v4)",
                    version));
  }
  if (input.size() < FrameHeader::kSize) return 0;
  const FrameHeader header = FrameHeader::Parse(input);
  if (header.body_size > kMaxBodyBytes) {
    return Hangup(input, header,
                  fmt::format("Request is too big: the limit is {} bytes", kMaxBodyBytes));
  }
  const std::size_t frame_size = FrameHeader::kSize + header.body_size;
  if (input.size() < frame_size) return 0;
  AnswerErrors(header.stream,
               [&] { Dispatch(header, input.substr(FrameHeader::kSize, header.body_size)); });
  return frame_size;
}

// There is no telling where the next frame starts.
std::size_t CqlSession::Hangup(std::string_view input, const FrameHeader& header,
                               const std::string& reason) {
  AppendError(channel_.Output(), header.stream, {ErrorCode::kProtocol, reason});
  channel_.Close();
  return input.size();
}

void CqlSession::Dispatch(const FrameHeader& header, std::string_view bytes) {
  if (header.version != kProtocolVersion)
    throw ProtocolError("Expected a request, but got a response");
  if ((header.flags & frame_flag::kCompressed) != 0)
    throw ProtocolError("No compression was agreed on");
  NotationReader body(bytes, ErrorCode::kProtocol);
  if ((header.flags & frame_flag::kCustomPayload) != 0) {
    // A payload is for plug-ins, and there are none.
    for (int left = body.ReadShort(); left > 0; --left) {
      body.ReadString();
      body.ReadBytes();
    }
  }

  const std::int16_t stream = header.stream;
  if (header.opcode == Opcode::kOptions) return Options(stream);
  if (started_ == (header.opcode == Opcode::kStartup)) {
    throw ProtocolError("STARTUP must come once, before any request but OPTIONS");
  }
  if ((header.flags & frame_flag::kTracing) != 0) throw Unsupported("tracing");
  switch (header.opcode) {
    case Opcode::kStartup:
      return Startup(stream, body);
    case Opcode::kRegister:
      return Register(stream, body);
    case Opcode::kPrepare:
      return Prepare(stream, body);
    case Opcode::kQuery: {
      const std::string_view text = body.ReadLongString();
      const ReplyOptions options = ReadQueryOptions(body, request_);
      return Execute(stream, service_.database().Compile(text, keyspace_), options);
    }
    case Opcode::kExecute: {
      const std::string_view id = body.ReadString();
      const ReplyOptions options = ReadQueryOptions(body, request_);
      return Execute(stream, service_.database().FindPrepared(id), options);
    }
    case Opcode::kBatch:
      return Batch(stream, body);
    default:
      throw ProtocolError("Unexpected opcode {}", static_cast<int>(header.opcode));
  }
}

void CqlSession::Options(std::int16_t stream) {
  const ByName<std::vector<std::string>> supported = {{"COMPRESSION", {}},
                                                      {"CQL_VERSION", {std::string(kCqlVersion)}},
                                                      {"PROTOCOL_VERSIONS", {"4/v4"}}};
  Reply(stream, Opcode::kSupported, [&](std::string& out) {
    AppendShort(out, supported.size());
    for (const auto& [option, values] : supported) {
      AppendString(out, option);
      AppendStringList(out, values);
    }
  });
}

void CqlSession::Startup(std::int16_t stream, NotationReader& body) {
  ByName<std::string> options;
  for (int left = body.ReadShort(); left > 0; --left) {
    const std::string option = ToLower(body.ReadString());
    options[option] = body.ReadString();
  }
  if (options["cql_version"] < "3")
    throw ProtocolError("STARTUP needs a CQL_VERSION of at least 3.0.0");
  if (options.contains("compression")) {
    throw ProtocolError("Unknown compression algorithm: {}", options["compression"]);
  }
  started_ = true;
  Reply(stream, Opcode::kReady, [](std::string&) {});
}

// A node that is alone has no changes of topology or status to tell of.
void CqlSession::Register(std::int16_t stream, NotationReader& body) {
  for (int left = body.ReadShort(); left > 0; --left) {
    const std::string event = ToLower(body.ReadString());
    if (event == "schema_change") {
      if (std::ranges::count(service_.listeners, this) == 0) service_.listeners.push_back(this);
    } else if (event != "topology_change" && event != "status_change") {
      throw ProtocolError("Unknown kind of event '{}'", event);
    }
  }
  Reply(stream, Opcode::kReady, [](std::string&) {});
}

void CqlSession::Prepare(std::int16_t stream, NotationReader& body) {
  Database& database = service_.database();
  const std::string id = database.Prepare(body.ReadLongString(), keyspace_);
  const Statement::Signature& signature = database.FindPrepared(id)->signature;
  Reply(stream, Opcode::kResult, [&](std::string& out) { AppendPrepared(out, id, signature); });
}

void CqlSession::Execute(std::int16_t stream, const StatementPtr& statement,
                         const ReplyOptions& options) {
  if (!options.value_names.empty()) {
    request_.values =
        OrderByMarkers(request_.values, options.value_names, statement->signature.markers);
  }
  // The client can do without metadata only if preparing gave it some.
  const bool skips_metadata = options.skips_metadata && statement->signature.result;
  result_.Clear();
  if (std::unique_ptr<Job> job = service_.database().Execute(*statement, request_, result_)) {
    unfinished_.push_back({stream, skips_metadata, statement, std::move(job), std::move(result_)});
    return channel_.Wake();
  }
  ReplyWith(stream, result_, skips_metadata);

  if (result_.kind == ResultKind::kSetKeyspace) keyspace_ = result_.event.keyspace;
  if (result_.kind == ResultKind::kSchemaChange) {
    for (CqlSession* listener : service_.listeners) {
      listener->events_.push_back(result_.event);
      listener->channel_.Wake();
    }
  }
}

void CqlSession::Batch(std::int16_t stream, NotationReader& body) {
  enum class Given : std::uint8_t { kAsText, kById };
  Database& database = service_.database();
  const auto kind = static_cast<BatchKind>(body.ReadByte());
  if (kind > BatchKind::kCounter) throw ProtocolError("Invalid BATCH message type");

  std::vector<Database::BatchEntry> entries(body.ReadShort());
  for (auto& [statement, values] : entries) {
    const auto given = static_cast<Given>(body.ReadByte());
    if (given > Given::kById) throw ProtocolError("Invalid query kind in BATCH message");
    statement = given == Given::kById ? database.FindPrepared(body.ReadString())
                                      : database.Compile(body.ReadLongString(), keyspace_);
    ReadValues(body, values);
  }
  ReadQueryOptions(body, request_);
  result_.Clear();
  database.ExecuteBatch(kind, entries, request_, result_);
  ReplyWith(stream, result_, false);
}

void CqlSession::Resume() {
  for (const SchemaEvent& event : std::exchange(events_, {})) {
    Reply(kEventStream, Opcode::kEvent, [&](std::string& out) {
      AppendString(out, "SCHEMA_CHANGE");
      AppendSchemaEvent(out, event);
    });
  }
  if (unfinished_.empty()) return;

  // The jobs take turns.
  Unfinished work = std::move(unfinished_.front());
  unfinished_.pop_front();
  AnswerErrors(work.stream, [&] {
    if (work.job->Advance(work.result))
      return ReplyWith(work.stream, work.result, work.skips_metadata);
    unfinished_.push_back(std::move(work));
  });
  if (!unfinished_.empty()) channel_.Wake();
}

std::string CqlSession::Retract(std::string_view unsent_replies, std::string_view cause) {
  std::string errors;
  while (!unsent_replies.empty()) {
    const FrameHeader header = FrameHeader::Parse(unsent_replies);
    if (header.stream != kEventStream)
      AppendError(errors, header.stream, {ErrorCode::kServer, std::string(cause)});
    unsent_replies.remove_prefix(FrameHeader::kSize + header.body_size);
  }
  return errors;
}

}  // namespace gemel::wide_column
