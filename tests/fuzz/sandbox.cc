#include "fuzz/sandbox.h"

#include <algorithm>
#include <utility>

#include "base/wording.h"
#include "document_layer/bson/validate.h"
#include "document_layer/wire/message.h"
#include "fuzz/target.h"
#include "wide_column_layer/types/notation.h"
#include "wide_column_layer/wire/protocol.h"
#include "wide_column_layer/wire/segments.h"

namespace gemel::fuzz {
namespace {

using namespace std::chrono_literals;

constexpr Time kStart{std::chrono::sys_days(2025y / 1 / 1)};
constexpr int kMostTurns = 200;
/// A request that yields has done the work of many that do not.
constexpr int kTurnsOfAYield = 20;

/// JavaScript runs in another program, by another project's parser. No worker is ever started.
constexpr const char* kNoScriptProgram = "/dev/null";

/// Both layers turn any stray exception into an internal error, and give one on purpose for these.
constexpr std::string_view kIntendedInternalErrors[] = {
    kNoScriptProgram, "failpoint", "The request ends too soon", "are not decimals"};

void RequireIntended(std::string_view error) {
  const auto is_said = [&](std::string_view words) { return error.find(words) != error.npos; };
  if (std::ranges::none_of(kIntendedInternalErrors, is_said)) {
    throw Finding{"internal error: " + Printable(error)};
  }
}

/// The frames of a CQL connection's output, which may be in segments of either kind.
std::string WithoutSegments(std::string_view output) {
  using wide_column::kVersion4;
  if (static_cast<std::uint8_t>(output.front()) == wide_column::ResponseVersion(kVersion4)) {
    return std::string(output);
  }
  for (const bool with_lz4 : {false, true}) {
    try {
      std::string frames;
      if (wide_column::ReadSegment(output, with_lz4, frames) > 0) return frames;
    } catch (const wide_column::CqlError&) {  // NOLINT(bugprone-empty-catch): try the next.
    }
  }
  return std::string(output);
}

void InspectCqlReply(std::string_view output) {
  using wide_column::FrameHeader;
  const std::string frame = WithoutSegments(output);
  const FrameHeader header = FrameHeader::Parse(frame);
  if (header.opcode != wide_column::Opcode::kError || header.flags != 0) return;
  wide_column::NotationReader body(std::string_view(frame).substr(FrameHeader::kSize));
  if (wide_column::ErrorCode{body.ReadInt()} == wide_column::ErrorCode::kServer) {
    RequireIntended(body.rest());
  }
}

void InspectMongoReply(std::string_view output) {
  namespace wire = document::wire;
  if (wire::ReadHeader(output).opcode != wire::Opcode::kMessage) return;
  const document::bson::Document reply = document::bson::Validate(output.substr(wire::kBodyOffset));
  if (reply.Get("codeName").content() == "InternalError") {
    RequireIntended(reply.Get("errmsg").content());
  }
}

/// Looks at the first reply only, and not into a compressed one.
void InspectReplies(Protocol protocol, std::string_view output) {
  if (protocol == Protocol::kMongodb) InspectMongoReply(output);
  if (protocol == Protocol::kCql) InspectCqlReply(output);
}

}  // namespace

class Sandbox::Line final : public client::Connection, private Channel {
 public:
  explicit Line(Sandbox& sandbox) : sandbox_(sandbox), session_(sandbox.service_->Connect(*this)) {}

  void Send(std::string_view bytes) override {
    if (is_closed_) throw client::ConnectionClosed();
    sandbox_.on_send(bytes);
    input_.append(bytes);
    do {
      if (sandbox_.turns_ >= kMostTurns) throw OutOfTurns();
    } while (TakeTurn());
  }

  std::string_view Receive(const client::Framing& framing) override {
    if (replies_.size() < framing.header_size) throw client::ConnectionClosed();
    reply_ = replies_.substr(0, framing.frame_size(replies_));
    replies_.erase(0, reply_.size());
    return reply_;
  }

  std::optional<int> descriptor() const override { return std::nullopt; }

 private:
  std::string& Output() override { return output_; }
  void Wake() override { wants_resume_ = true; }
  void SetAlarm(Duration delay) override { alarm_ = delay; }
  void CancelAlarm() override { alarm_.reset(); }
  void Close() override { is_closed_ = true; }
  Endpoint LocalEndpoint() const override { return {.address = "127.0.0.1"}; }

  /// False if the session had nothing to do.
  bool TakeTurn() try {
    if (is_closed_ || !(OfferInput() || Rouse())) return false;
    ++sandbox_.turns_;
    sandbox_.clock_.Advance(1ms);
    if (sandbox_.service_->HasUncommittedWrites()) sandbox_.service_->Commit();
    if (!output_.empty()) InspectReplies(sandbox_.protocol_, output_);
    replies_ += std::exchange(output_, {});
    return true;
  } catch (const std::exception& error) {
    throw Finding{std::string("a session threw, or gave a broken reply: ") + error.what()};
  }

  bool OfferInput() {
    if (input_.empty()) return false;
    // With no spare room behind it, and freed at once, so that the sanitizer sees a stray read.
    const std::vector<char> exact(input_.begin(), input_.end());
    const std::size_t taken = session_->Receive({exact.data(), exact.size()});
    input_.erase(0, taken);
    return taken > 0;
  }

  bool Rouse() {
    if (std::exchange(wants_resume_, false)) {
      session_->Resume();
    } else if (const std::optional<Duration> delay = std::exchange(alarm_, std::nullopt)) {
      sandbox_.clock_.Advance(std::clamp<Duration>(*delay, 0h, 1h));
      session_->Alarm();
    } else {
      return false;
    }
    sandbox_.turns_ += kTurnsOfAYield;
    return true;
  }

  Sandbox& sandbox_;
  std::string input_;
  std::string output_;
  std::string replies_;
  std::string reply_;
  std::optional<Duration> alarm_;
  bool wants_resume_ = false;
  bool is_closed_ = false;
  std::unique_ptr<Session> session_;
};

Sandbox::Sandbox(Protocol protocol, const storage::Image& contents, std::optional<Login> login)
    : protocol_(protocol), clock_(kStart) {
  const Layer& layer = LayerSpeaking(protocol);
  engine_ = storage::OpenEngine({.merge = layer.merge});
  contents.WriteTo(*engine_, /*spared=*/{});
  engine_->Commit();
  service_ = layer.open_service(*engine_, clock_, random_,
                                {.login = std::move(login),
                                 .allows_test_controls = true,
                                 .script_program = kNoScriptProgram});
}

std::unique_ptr<client::Connection> Sandbox::Connect() { return std::make_unique<Line>(*this); }

void Sandbox::Age() {
  clock_.Advance(24h);
  service_->Tick();
  service_->Commit();
}

}  // namespace gemel::fuzz
