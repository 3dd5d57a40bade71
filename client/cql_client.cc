#include "client/cql_client.h"

#include <fmt/core.h>

#include <utility>

namespace gemel::client {

using namespace wide_column;  // The protocol's numbers and notation.

CqlReply::CqlReply(std::string_view frame)
    : header_(FrameHeader::Parse(frame)),
      body_(frame.substr(FrameHeader::kSize), ErrorCode::kProtocol) {
  constexpr std::size_t kTraceIdSize = 16;
  if ((header_.flags & frame_flag::kTracing) != 0) trace_id_ = body_.Take(kTraceIdSize);
  if ((header_.flags & frame_flag::kWarnings) != 0) {
    for (int left = body_.ReadShort(); left > 0; --left) warnings_.push_back(body_.ReadString());
  }
  if (is_error()) {
    error_code_ = body_.ReadInt();
    error_message_ = body_.ReadString();
  } else if (header_.opcode == Opcode::kResult) {
    ReadResult();
  }
}

CqlReply& CqlReply::OrThrow() {
  if (!is_error()) return *this;
  throw ClientError(fmt::format("CQL error {:04x}: {}", error_code_, error_message_));
}

void CqlReply::ReadResult() {
  kind_ = static_cast<ResultKind>(body_.ReadInt());
  if (kind_ == ResultKind::kRows) {
    columns_ = ReadMetadata(false);
    row_count_ = body_.Read<std::uint32_t>();
  } else if (kind_ == ResultKind::kPrepared) {
    prepared_id_ = body_.ReadString();
    markers_ = ReadMetadata(true);
    columns_ = ReadMetadata(false);
  }
}

namespace {

// Calls visit(name, type) for each column specification.
template <class Visit>
void ReadSpecifications(NotationReader& reader, std::int32_t flags, std::size_t count,
                        Visit visit) {
  if ((flags & rows_flag::kNoMetadata) != 0) return;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || (flags & rows_flag::kOneTable) == 0) {
      reader.ReadString();  // The keyspace,
      reader.ReadString();  // and the table.
    }
    const std::string_view name = reader.ReadString();
    visit(name, reader.ReadType());
  }
}

}  // namespace

CqlReply::Metadata CqlReply::ReadMetadata(bool of_markers) {
  Metadata metadata{.flags = body_.ReadInt(), .count = body_.Read<std::uint32_t>()};
  if (of_markers) {
    for (int left = body_.ReadInt(); left > 0; --left) key_markers_.push_back(body_.ReadShort());
  }
  if ((metadata.flags & rows_flag::kMorePages) != 0) paging_state_ = body_.ReadBytes();
  metadata.specifications = body_.rest();
  ReadSpecifications(body_, metadata.flags, metadata.count, [](auto, const auto&) {});
  metadata.specifications.remove_suffix(body_.rest().size());
  return metadata;
}

std::vector<CqlColumn> CqlReply::Decode(const Metadata& metadata) {
  std::vector<CqlColumn> columns;
  NotationReader reader(metadata.specifications, ErrorCode::kProtocol);
  ReadSpecifications(reader, metadata.flags, metadata.count, [&](auto name, const auto& type) {
    columns.push_back({std::string(name), type});
  });
  return columns;
}

Framing CqlFraming() {
  return {FrameHeader::kSize, [](std::string_view header) {
            return FrameHeader::kSize + FrameHeader::Parse(header).body_size;
          }};
}

CqlClient::CqlClient(std::unique_ptr<Connection> connection, const std::optional<Login>& login)
    : connection_(std::move(connection)) {
  Begin(Opcode::kStartup);
  AppendShort(request_, 1);
  AppendString(request_, "CQL_VERSION");
  AppendString(request_, "3.0.0");
  Send();
  if (Receive().OrThrow().header().opcode != Opcode::kReady) LogIn(login);
}

// PasswordAuthenticator takes one message of SASL PLAIN (RFC 4616).
void CqlClient::LogIn(const std::optional<Login>& login) {
  if (!login) throw ClientError("the CQL server asks for a user and a password");
  Begin(Opcode::kAuthResponse);
  AppendBytes(request_, '\0' + login->user + '\0' + login->password);
  Send();
  if (Receive().OrThrow().header().opcode != Opcode::kAuthSuccess) {
    throw ClientError("only Cassandra's PasswordAuthenticator is supported");
  }
}

void CqlClient::SendQuery(std::string_view text, const CqlOptions& options) {
  Begin(Opcode::kQuery);
  AppendBytes(request_, text);
  AppendOptions(options);
  Send();
}

void CqlClient::SendPrepare(std::string_view text) {
  Begin(Opcode::kPrepare);
  AppendBytes(request_, text);
  Send();
}

void CqlClient::SendExecute(std::string_view prepared_id, const CqlOptions& options) {
  Begin(Opcode::kExecute);
  AppendString(request_, prepared_id);
  AppendOptions(options);
  Send();
}

void CqlClient::SendBatch(BatchKind kind, std::span<const CqlBatchEntry> entries,
                          Consistency consistency) {
  constexpr char kByPreparedId = 1;
  constexpr char kNoFlags = 0;
  Begin(Opcode::kBatch);
  request_.push_back(static_cast<char>(kind));
  AppendShort(request_, entries.size());
  for (const CqlBatchEntry& entry : entries) {
    request_.push_back(kByPreparedId);
    AppendString(request_, entry.prepared_id);
    AppendValues({.values = entry.values});
  }
  AppendShort(request_, static_cast<std::uint16_t>(consistency));
  request_.push_back(kNoFlags);
  Send();
}

CqlReply CqlClient::Receive() {
  Flush();
  return CqlReply(connection_->Receive(CqlFraming()));
}

CqlReply CqlClient::Query(std::string_view text, const CqlOptions& options) {
  SendQuery(text, options);
  return Receive().OrThrow();
}

std::string CqlClient::Prepare(std::string_view text) {
  SendPrepare(text);
  return std::string(Receive().OrThrow().prepared_id());
}

void CqlClient::Begin(Opcode opcode) {
  const std::uint8_t flags = traces_ ? frame_flag::kTracing : 0;
  frame_start_ = BeginFrame(request_, {.flags = flags, .stream = stream_, .opcode = opcode});
}

void CqlClient::AppendValues(const CqlOptions& options) {
  AppendShort(request_, options.values.size());
  std::uint64_t unset_mask = options.unset_mask;
  for (const CqlValue& value : options.values) {
    if ((unset_mask & 1) != 0 || (options.unsets_nulls && !value)) {
      AppendInt(request_, kUnsetSize);
    } else {
      AppendBytes(request_, value);
    }
    unset_mask >>= 1;
  }
}

void CqlClient::AppendOptions(const CqlOptions& options) {
  AppendShort(request_, static_cast<std::uint16_t>(options.consistency));
  request_.push_back(static_cast<char>((options.values.empty() ? 0 : query_flag::kValues) |
                                       (options.skip_metadata ? query_flag::kSkipMetadata : 0) |
                                       (options.page_size > 0 ? query_flag::kPageSize : 0) |
                                       (options.paging_state ? query_flag::kPagingState : 0) |
                                       (options.timestamp ? query_flag::kTimestamp : 0)));
  if (!options.values.empty()) AppendValues(options);
  if (options.page_size > 0) AppendInt(request_, options.page_size);
  if (options.paging_state) AppendBytes(request_, options.paging_state);
  if (options.timestamp) AppendBig(request_, *options.timestamp);
}

void CqlClient::Send() {
  EndFrame(request_, frame_start_);
  if (!gathers_) Flush();
}

void CqlClient::Flush() {
  gathers_ = false;
  if (request_.empty()) return;
  connection_->Send(request_);
  request_.clear();
}

}  // namespace gemel::client
