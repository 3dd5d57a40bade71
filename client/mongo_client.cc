#include "client/mongo_client.h"

#include <fmt/core.h>

#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"
#include "document_layer/bson/validate.h"
#include "document_layer/error.h"
#include "document_layer/wire/message.h"

namespace gemel::client {
namespace {

namespace bson = document::bson;
namespace wire = document::wire;

std::size_t FrameSize(std::string_view header) {
  const std::size_t size = wire::ReadHeader(header).size;
  if (size <= wire::kBodyOffset || size > wire::kMaxMessageSize) {
    throw ClientError("the server does not speak MongoDB's protocol");
  }
  return size;
}

bson::Value Expect(bson::Document holder, std::string_view name, bson::Type type) {
  const bson::Value value = holder.Get(name);
  if (value.type() != type) throw ClientError(fmt::format("the reply lacks its '{}'", name));
  return value;
}

bson::Document CursorOf(bson::Document reply) {
  return Expect(reply, "cursor", bson::Type::kDocument).document();
}

}  // namespace

void MongoClient::Send(std::string_view database, Document command) {
  frame_.clear();
  wire::StartFrame(frame_, {.request_id = ++last_request_id_});
  bson::Builder(frame_).AddFieldsOf(command).AddFieldsOf(Document(session_)).Add("$db", database);
  wire::FinishFrame(frame_);
  connection_->Send(frame_);
}

MongoClient::Document MongoClient::Receive() {
  constexpr std::size_t kLegacyBodyOffset = wire::kHeaderSize + 20;
  const std::string_view frame = connection_->Receive({wire::kHeaderSize, FrameSize});
  const bool legacy = wire::ReadHeader(frame).opcode == wire::Opcode::kReply;
  const std::size_t offset = legacy ? kLegacyBodyOffset : wire::kBodyOffset;
  try {
    return bson::Validate(frame.substr(std::min(offset, frame.size())));
  } catch (const document::Error& error) {
    throw ClientError(fmt::format("the server sent a broken reply: {}", error.what()));
  }
}

MongoClient::Document MongoClient::Run(std::string_view database, Document command) {
  Send(database, command);
  const Document reply = Receive();
  RequireSuccess(reply);
  return reply;
}

void MongoClient::Drain(Document reply, const std::function<void(Document)>& visit) {
  for (;; reply = Receive()) {
    RequireSuccess(reply);
    for (const bson::Value found : bson::Elements(BatchOf(reply))) {
      if (!found.is_document()) throw ClientError("a cursor holds something other than documents");
      visit(found.document());
    }
    if (!SendGetMore(reply)) return;
  }
}

MongoClient::Document MongoClient::BatchOf(Document reply) {
  const Document cursor = CursorOf(reply);
  const std::string_view name = cursor.Get("firstBatch").missing() ? "nextBatch" : "firstBatch";
  return Expect(cursor, name, bson::Type::kArray).document();
}

bool MongoClient::SendGetMore(Document reply, std::int64_t batch_size) {
  const bson::Value id = Expect(CursorOf(reply), "id", bson::Type::kInt64);
  if (id.integer() == 0) return false;
  const std::string_view name = Expect(CursorOf(reply), "ns", bson::Type::kString).string();
  const std::size_t dot = name.find('.');
  std::string bytes;
  bson::Builder command(bytes);
  command.Add("getMore", id).Add("collection", name.substr(dot + 1));
  if (batch_size > 0) command.Add("batchSize", batch_size);
  Send(name.substr(0, dot), command.Finish());
  return true;
}

void MongoClient::RequireSuccess(Document reply) {
  bson::Value cause = reply.Get("writeErrors");
  if (cause.missing()) cause = reply.Get("writeConcernError");
  if (reply.Get("ok").IsTrue() && cause.missing()) return;
  if (cause.missing()) cause = reply.Get("errmsg");
  throw ClientError("the server refused a command: " + bson::ToText(cause));
}

}  // namespace gemel::client
