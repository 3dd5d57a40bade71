// A thin client for MongoDB's wire protocol: a command goes out as BSON and its reply comes back as
// BSON. It has no pool, retries or server selection, so it costs the same whichever server it
// times.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "client/connection.h"
#include "document_layer/bson/value.h"

namespace gemel::client {

/// Replies are views that last until the next call on the client.
class MongoClient {
 public:
  using Document = document::bson::Document;

  explicit MongoClient(std::unique_ptr<Connection> connection)
      : connection_(std::move(connection)) {}

  /// Sends `command`, adding its `$db` field.
  void Send(std::string_view database, Document command);

  /// Adds these fields, such as `lsid`, to each command from now on.
  void SetSession(Document fields) { session_ = fields.bytes(); }

  /// Sends bytes as they are, to see what a server makes of them.
  void SendRaw(std::string_view bytes) { connection_->Send(bytes); }

  /// Waits for the next reply, which may report an error.
  Document Receive();

  /// Send and Receive, then RequireSuccess.
  Document Run(std::string_view database, Document command);

  /// Visits the documents of the cursor in `reply`, asking for more until there are none.
  void Drain(Document reply, const std::function<void(Document)>& visit);

  /// The documents that a reply to find, aggregate or getMore holds, as an array.
  static Document BatchOf(Document reply);

  /// Asks for the next batch of the cursor in `reply`, unless that was its last; 0 is any size.
  bool SendGetMore(Document reply, std::int64_t batch_size = 0);

  /// Throws ClientError if the command, any write in it, or its write concern failed.
  static void RequireSuccess(Document reply);

  Connection& connection() { return *connection_; }
  std::unique_ptr<Connection> Release() && { return std::move(connection_); }

 private:
  std::unique_ptr<Connection> connection_;
  std::string frame_;
  std::string session_{Document().bytes()};
  std::int32_t last_request_id_ = 0;
};

}  // namespace gemel::client
