// A thin client for the CQL native protocol, version 4. It drives Gemel and Cassandra alike.
//
// Values are bytes in the protocol's own form: wide_column::Serialize makes them from numbers, and
// LoadBig reads them back. Sending and receiving are separate calls, so that one thread can keep
// many connections busy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/login.h"
#include "client/connection.h"
#include "wide_column_layer/types/notation.h"
#include "wide_column_layer/wire/protocol.h"

namespace gemel::client {

using CqlValue = wide_column::Value;

struct CqlOptions {
  std::span<const CqlValue> values;
  /// Bit i sends value i as "not set".
  std::uint64_t unset_mask = 0;
  /// Sends every null as "not set", so that an insert leaves no tombstones.
  bool unsets_nulls = false;
  /// 0 asks for all rows at once.
  std::int32_t page_size = 0;
  /// From the reply with the previous page.
  CqlValue paging_state;
  bool skip_metadata = false;
  std::optional<std::int64_t> timestamp;
  wide_column::Consistency consistency = wide_column::Consistency::kOne;
};

struct CqlBatchEntry {
  std::string_view prepared_id;
  std::span<const CqlValue> values;
};

struct CqlColumn {
  std::string name;
  wide_column::TypePtr type;
};

/// A view of one reply frame. It lasts until the next call on the client that received it.
class CqlReply {
 public:
  explicit CqlReply(std::string_view frame);

  const wide_column::FrameHeader& header() const { return header_; }
  bool is_error() const { return header_.opcode == wide_column::Opcode::kError; }
  std::int32_t error_code() const { return error_code_; }
  std::string_view error_message() const { return error_message_; }
  const std::vector<std::string_view>& warnings() const { return warnings_; }
  /// The UUID of the trace, if the request asked for one.
  std::string_view trace_id() const { return trace_id_; }
  /// Throws a ClientError with the server's message if this is an error.
  CqlReply& OrThrow();

  wide_column::ResultKind kind() const { return kind_; }
  /// What follows the parts that have been read.
  std::string_view rest() const { return body_.rest(); }

  // For rows.
  std::size_t row_count() const { return row_count_; }
  std::size_t column_count() const { return columns_.count; }
  /// Null on the last page.
  CqlValue paging_state() const { return paging_state_; }
  /// The values come row after row, column_count() to a row.
  CqlValue NextValue() { return body_.ReadBytes(); }
  /// Decodes the metadata, of rows or of a prepared statement's result. Empty if it was skipped.
  std::vector<CqlColumn> Columns() const { return Decode(columns_); }
  /// Equal bytes decode alike.
  std::string_view encoded_columns() const { return columns_.specifications; }

  // For a prepared statement.
  std::string_view prepared_id() const { return prepared_id_; }
  std::vector<CqlColumn> Markers() const { return Decode(markers_); }
  const std::vector<std::uint16_t>& partition_key_markers() const { return key_markers_; }

 private:
  struct Metadata {
    std::int32_t flags = wide_column::rows_flag::kNoMetadata;
    std::size_t count = 0;
    std::string_view specifications;
  };

  void ReadResult();
  Metadata ReadMetadata(bool of_markers);
  static std::vector<CqlColumn> Decode(const Metadata& metadata);

  wide_column::FrameHeader header_;
  wide_column::NotationReader body_;
  std::string_view trace_id_;
  std::vector<std::string_view> warnings_;
  std::int32_t error_code_ = 0;
  std::string_view error_message_;
  wide_column::ResultKind kind_ = wide_column::ResultKind::kVoid;
  Metadata columns_;
  Metadata markers_;
  std::vector<std::uint16_t> key_markers_;
  CqlValue paging_state_;
  std::size_t row_count_ = 0;
  std::string_view prepared_id_;
};

/// Where a frame of this protocol ends.
Framing CqlFraming();

class CqlClient {
 public:
  /// Sends STARTUP, logs in if the server asks for that, and waits until it is ready.
  explicit CqlClient(std::unique_ptr<Connection> connection,
                     const std::optional<Login>& login = std::nullopt);

  /// For the requests that follow. A reply has the stream of its request.
  void UseStream(std::int16_t stream) { stream_ = stream; }
  void UseTracing(bool traces) { traces_ = traces; }
  /// Holds requests back until the next Flush or Receive, so that many share one system call.
  void Gather() { gathers_ = true; }
  void Flush();

  void SendQuery(std::string_view text, const CqlOptions& options = {});
  void SendPrepare(std::string_view text);
  void SendExecute(std::string_view prepared_id, const CqlOptions& options);
  void SendBatch(wide_column::BatchKind kind, std::span<const CqlBatchEntry> entries,
                 wide_column::Consistency consistency = wide_column::Consistency::kOne);

  /// Waits for the next reply. An error from the server is a reply like any other.
  CqlReply Receive();

  // These send, receive, and throw if the server answers with an error.
  CqlReply Query(std::string_view text, const CqlOptions& options = {});
  /// Returns the statement's id, which is good on every connection to the server.
  std::string Prepare(std::string_view text);

  Connection& connection() { return *connection_; }

 private:
  void LogIn(const std::optional<Login>& login);
  void Begin(wide_column::Opcode opcode);
  void AppendValues(const CqlOptions& options);
  void AppendOptions(const CqlOptions& options);
  void Send();

  std::unique_ptr<Connection> connection_;
  std::string request_;
  std::size_t frame_start_ = 0;
  std::int16_t stream_ = 0;
  bool traces_ = false;
  bool gathers_ = false;
};

}  // namespace gemel::client
