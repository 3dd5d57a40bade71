// Turns a connection's bytes into frames, and frames into bytes.
//
// The session above it sees plain frames only. STARTUP settles what lies between: nothing, frames
// with compressed bodies (version 4), or segments (version 5).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/service.h"
#include "wide_column_layer/error.h"
#include "wide_column_layer/wire/compression.h"
#include "wide_column_layer/wire/protocol.h"

namespace gemel::wide_column {

struct Frame {
  FrameHeader header;
  std::string_view body;
};

class Transport {
 public:
  explicit Transport(Channel& channel) : channel_(channel) {}

  /// The version in which replies are written.
  std::uint8_t version() const { return version_; }

  /// Applies to all that follows the reply to STARTUP.
  void Agree(Compression compression);

  /// Takes a frame or a segment from the front of `input`, unless a request is still waiting.
  /// Returns its size, or 0 if it is not whole yet.
  std::size_t Take(std::string_view input);

  bool has_request() const { return MeasureFrame(taken_) > 0; }
  /// The next whole request among what was taken. A request that cannot be read is answered here.
  /// The body lasts until the next call, and no longer than the input.
  std::optional<Frame> NextRequest();

  /// `append_body` is given the string to append to.
  template <class AppendBody>
  void Send(std::int16_t stream, Opcode opcode, AppendBody append_body, std::uint8_t flags = 0) {
    const std::size_t start = BeginReply(stream, opcode, flags);
    append_body(channel_.Output());
    EndReply(start);
  }
  /// `trace_id` is empty unless the request was traced.
  void SendError(std::int16_t stream, const CqlError& error, std::string_view trace_id = {});

  /// See Session::Retract.
  std::string Retract(std::string_view unsent_replies, std::string_view cause);

 private:
  bool uses_segments() const { return is_agreed_ && version_ >= kVersion5; }

  std::size_t TakeFrame(std::string_view input);
  /// How much of `frames` belongs to its first frame, or 0 if more must arrive first.
  std::size_t MeasureFrame(std::string_view frames) const;
  Frame Unwrap(std::string_view frame);
  void HangUp(const CqlError& error);

  std::size_t BeginReply(std::int16_t stream, Opcode opcode, std::uint8_t flags);
  void EndReply(std::size_t start);
  /// Compresses the frame at the end of `out`, or puts it into segments.
  void Wrap(std::string& out, std::size_t start) const;

  Channel& channel_;
  std::uint8_t version_ = kVersion5;
  Compression compression_ = Compression::kNone;
  bool is_agreed_ = false;

  /// The frames that were taken and not yet given out: part of the input, or of the payloads.
  std::string_view taken_;
  std::string payloads_;
  std::string decompressed_;
  /// What is still to come of a request that was too big.
  std::size_t bytes_to_skip_ = 0;

  // Of the output that the channel still holds: how much is from before the agreement, and which
  // streams the rest answers.
  std::size_t unsent_handshake_bytes_ = 0;
  std::vector<std::int16_t> unsent_streams_;
};

}  // namespace gemel::wide_column
