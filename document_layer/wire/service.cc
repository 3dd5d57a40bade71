// Carries frames to the database and its replies back. A connection has one request under way at a
// time, as in MongoDB; those behind it wait in the input.
#include "document_layer/database.h"
#include "document_layer/open_service.h"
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
  WireSession(Database& database, Channel& channel) : database_(database), channel_(channel) {}

  std::size_t Receive(std::string_view input) override {
    if (operation_ != nullptr || input.size() < wire::kHeaderSize) return 0;
    const wire::Header header = wire::ReadHeader(input);
    if (header.size < wire::kHeaderSize || header.size > wire::kMaxMessageSize)
      return HangUp(input);
    if (input.size() < header.size) return 0;
    const std::string_view frame = input.substr(0, header.size);

    // A frame of any other kind gives no way to say what is wrong with it.
    const bool is_query = header.opcode == Opcode::kQuery;
    const std::optional<std::uint32_t> flags = is_query ? 0 : wire::CheckFlags(frame);
    if (!flags || (!is_query && header.opcode != Opcode::kMessage)) return HangUp(input);

    wants_reply_ = (*flags & wire::kMoreToCome) == 0;
    wire::StartFrame(reply_, {.request_id = static_cast<std::int32_t>(++replies_ & INT32_MAX),
                              .response_to = header.request_id,
                              .opcode = is_query ? Opcode::kReply : Opcode::kMessage});
    try {
      operation_ = database_.Start(
          is_query ? wire::ParseQuery(Keep(frame)) : wire::ParseMessage(Keep(frame), *flags),
          reply_);
    } catch (const Error& error) {
      AppendErrorReply(reply_, error);
      SendReply();
    }
    Resume();
    return header.size;
  }

  void Resume() override {
    if (operation_ == nullptr) return;
    if (!operation_->Advance()) return channel_.Wake();
    operation_.reset();
    SendReply();
  }

  std::string Retract(std::string_view unsent_replies, std::string_view cause) override {
    const Error error(Code::kInternalError, std::string(cause));
    std::string errors;
    for (std::string_view rest = unsent_replies; !rest.empty();
         rest.remove_prefix(wire::ReadHeader(rest).size)) {
      std::string frame;
      wire::StartFrame(frame, wire::ReadHeader(rest));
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

  /// A copy that can outlive this call. The last one is reused unless a cursor still has it.
  std::shared_ptr<const std::string> Keep(std::string_view frame) {
    if (request_.use_count() != 1) request_ = std::make_shared<std::string>();
    request_->assign(frame);
    return request_;
  }

  /// The reply was built apart because it may have taken several turns. When it is the only one
  /// waiting, as it nearly always is, the two buffers just change places.
  void SendReply() {
    wire::FinishFrame(reply_);
    std::string& output = channel_.Output();
    if (wants_reply_ && output.empty()) {
      output.swap(reply_);
    } else if (wants_reply_) {
      output += reply_;
    }
    Recycle(reply_);
    if (request_.use_count() == 1) Recycle(*request_);
  }

  Database& database_;
  Channel& channel_;
  std::shared_ptr<std::string> request_;
  std::string reply_;
  std::unique_ptr<Operation> operation_;
  bool wants_reply_ = true;
  std::uint32_t replies_ = 0;
};

class WireService final : public Service {
 public:
  WireService(storage::Engine& engine, const Clock& clock, Random& random)
      : database_(engine, clock, random) {}

  std::unique_ptr<Session> Connect(Channel& channel) override {
    return std::make_unique<WireSession>(database_, channel);
  }
  bool HasUncommittedWrites() const override { return database_.HasUncommittedWrites(); }
  void Commit() override { database_.Commit(); }
  void Tick() override { database_.Tick(); }

 private:
  Database database_;
};

}  // namespace

std::unique_ptr<Service> OpenService(storage::Engine& engine, const Clock& clock, Random& random) {
  return std::make_unique<WireService>(engine, clock, random);
}

}  // namespace gemel::document
