// Carries frames to the database and its replies back. A connection has one request under way at a
// time, as in MongoDB; those behind it wait in the input.
#include "document_layer/wire/service.h"

#include "base/vigil.h"
#include "document_layer/wire/compressed_frame.h"
#include "document_layer/wire/message.h"
#include "document_layer/wire/parse_frame.h"

namespace gemel::document {
namespace {

using wire::Opcode;

/// A connection keeps its buffers between requests, unless one has made them larger than this.
constexpr std::size_t kMaxIdleBufferSize = 1 << 20;

void Recycle(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kMaxIdleBufferSize) buffer.shrink_to_fit();
}

class WireSession final : public Session {
 public:
  WireSession(Database& database, Channel& channel)
      : database_(database),
        traffic_(database.traffic()),
        channel_(channel),
        client_{.channel = &channel} {
    ++traffic_.connections;
    ++traffic_.open_connections;
  }
  ~WireSession() override { --traffic_.open_connections; }

  std::size_t Receive(std::string_view input) override {
    if (operation_ != nullptr || input.size() < wire::kHeaderSize) return 0;
    const std::size_t size = wire::ReadHeader(input).size;
    if (size < wire::kHeaderSize || size > wire::kMaxMessageSize) return HangUp(input);
    if (input.size() < size) return 0;
    ++traffic_.requests;
    traffic_.bytes_in += static_cast<std::int64_t>(size);
    // A frame that cannot be opened gives no way to say what is wrong with it.
    if (!Open(input.substr(0, size))) return HangUp(input);

    const wire::Header header = wire::ReadHeader(*request_);
    const bool is_query = header.opcode == Opcode::kQuery;
    StartReply(header.request_id, is_query ? Opcode::kReply : Opcode::kMessage);
    try {
      Message message =
          is_query ? wire::ParseQuery(request_) : wire::ParseMessage(request_, flags_);
      message.awaits_no_reply = !wants_reply();
      operation_ = database_.Start(std::move(message), reply_, client_);
    } catch (const Error& error) {
      AppendErrorReply(reply_, error);
      SendReply();
      Recycle(*request_);
    }
    Resume();
    return size;
  }

  void Resume() override {
    if (operation_ == nullptr || !operation_->Advance()) return;
    const Sequel sequel = operation_->sequel();
    operation_.reset();
    if (sequel == Sequel::kHangUp) return channel_.Close();
    if (sequel == Sequel::kMayRepeat && wants_reply() && (flags_ & wire::kExhaustAllowed) != 0 &&
        !HasClientLeft(channel_)) {
      return SendReplyAndRepeat();
    }
    SendReply();
    if (request_.use_count() == 1) Recycle(*request_);
  }

  void Alarm() override {
    if (operation_ != nullptr) operation_->RingAlarm();
    Resume();
  }

  std::string Retract(std::string_view unsent_replies, std::string_view cause) override {
    const Error error(Code::kInternalError, std::string(cause));
    std::string errors;
    // The client of a stream takes an error for its end, and would not expect the rest.
    if ((flags_ & wire::kExhaustAllowed) != 0) channel_.Close();
    for (std::string_view rest = unsent_replies; !rest.empty();
         rest.remove_prefix(wire::ReadHeader(rest).size)) {
      std::string frame;
      wire::Header header = wire::ReadHeader(rest);
      if (header.opcode == Opcode::kCompressed) header.opcode = Opcode::kMessage;
      wire::StartFrame(frame, header);
      AppendErrorReply(frame, error);
      wire::FinishFrame(frame);
      errors += frame;
    }
    return errors;
  }

 private:
  std::size_t HangUp(std::string_view input) {
    channel_.Close();
    return input.size();
  }

  bool wants_reply() const { return (flags_ & wire::kMoreToCome) == 0; }

  /// Makes a plain copy that can outlive this call, and checks its flags. The last copy is reused
  /// unless a cursor still has it.
  bool Open(std::string_view frame) {
    if (request_.use_count() != 1) request_ = std::make_shared<std::string>();
    compressor_.reset();
    if (wire::ReadHeader(frame).opcode == Opcode::kCompressed) {
      compressor_ = wire::ExpandFrame(frame, *request_);
      if (!compressor_) return false;
    } else {
      request_->assign(frame);
    }
    const Opcode opcode = wire::ReadHeader(*request_).opcode;
    const std::optional<std::uint32_t> flags =
        opcode == Opcode::kMessage ? wire::CheckFlags(*request_) : std::nullopt;
    flags_ = flags.value_or(0);
    return flags || opcode == Opcode::kQuery;
  }

  void StartReply(std::int32_t response_to, Opcode opcode) {
    last_reply_id_ = last_reply_id_ == INT32_MAX ? 1 : last_reply_id_ + 1;
    wire::StartFrame(reply_,
                     {.request_id = last_reply_id_, .response_to = response_to, .opcode = opcode});
  }

  /// The reply was built apart because it may have taken several turns. When it is the only one
  /// waiting, as it nearly always is, the two buffers just change places.
  void SendReply() {
    if (wants_reply()) {
      wire::FinishFrame(reply_);
      if (compressor_) reply_ = wire::CompressFrame(reply_, *compressor_);
      traffic_.bytes_out += std::ssize(reply_);
      std::string& output = channel_.Output();
      if (output.empty()) {
        output.swap(reply_);
      } else {
        output += reply_;
      }
    }
    Recycle(reply_);
  }

  /// For an exhaust cursor or a streaming hello: goes on as if the client had answered this reply
  /// with the same request.
  void SendReplyAndRepeat() {
    StoreLittle(&reply_[wire::kHeaderSize], wire::kMoreToCome);
    SendReply();
    StartReply(last_reply_id_, Opcode::kMessage);
    Message again = wire::ParseMessage(request_, flags_);
    again.is_repeat = true;
    operation_ = database_.Start(std::move(again), reply_, client_);
    channel_.Wake();
  }

  Database& database_;
  Traffic& traffic_;
  Channel& channel_;
  Client client_;
  std::int32_t last_reply_id_ = 0;

  // Of the request under way.
  std::shared_ptr<std::string> request_;
  std::uint32_t flags_ = 0;
  std::optional<std::uint8_t> compressor_;
  std::string reply_;
  std::unique_ptr<Operation> operation_;
};

}  // namespace

std::unique_ptr<Session> WireService::Connect(Channel& channel) {
  return std::make_unique<WireSession>(database_, channel);
}

}  // namespace gemel::document
