#include "wide_column_layer/wire/transport.h"

#include <algorithm>

#include "base/vigil.h"
#include "wide_column_layer/wire/messages.h"
#include "wide_column_layer/wire/segments.h"

namespace gemel::wide_column {
namespace {

/// DataStax's drivers begin with this one. HTTP's methods begin with later letters.
constexpr std::uint8_t kHighestVersionInUse = 'B';
constexpr std::size_t kMaxIdleBufferBytes = std::size_t{256} << 10;

void NoteKeptInput(Channel& channel, std::size_t bytes) {
  if (auto* real = dynamic_cast<ClientChannel*>(&channel)) real->NoteKeptInput(bytes);
}

std::uint8_t VersionOf(std::string_view frame) {
  return static_cast<std::uint8_t>(frame.front()) & ~kResponseBit;
}

/// Drivers try their newest version first, and look for these very words.
CqlError UnsupportedVersion(int version) {
  return ProtocolError(
      "Invalid or unsupported protocol version ({}); supported versions are (4/v4, 5/v5)", version);
}

}  // namespace

void Transport::Agree(Compression compression) {
  compression_ = compression;
  is_agreed_ = true;
  unsent_handshake_bytes_ = channel_.Output().size();
  unsent_streams_.clear();
}

std::size_t Transport::Take(std::string_view input) {
  if (!uses_segments()) return TakeFrame(input);
  try {
    payloads_.erase(0, payloads_.size() - taken_.size());
    const std::size_t size = ReadSegment(input, compression_ == Compression::kLz4, payloads_);
    taken_ = payloads_;
    if (payloads_.capacity() > kMaxIdleBufferBytes) NoteKeptInput(channel_, payloads_.size());
    return size;
  } catch (const CqlError& error) {
    taken_ = {};
    HangUp(error);
    return input.size();
  }
}

std::size_t Transport::TakeFrame(std::string_view input) {
  // The first two versions have a shorter header, so there is no telling where their frames end.
  // And a web page can have a browser post to this port, with frames of its own in the body.
  if (bytes_to_skip_ == 0 && !input.empty() &&
      (VersionOf(input) < kVersion3 || VersionOf(input) > kHighestVersionInUse)) {
    HangUp(UnsupportedVersion(VersionOf(input)));
    return input.size();
  }
  taken_ = input.substr(0, MeasureFrame(input));
  return taken_.size();
}

std::size_t Transport::MeasureFrame(std::string_view frames) const {
  if (bytes_to_skip_ > 0) return std::min(bytes_to_skip_, frames.size());
  if (frames.size() < FrameHeader::kSize) return 0;
  const std::size_t body_size = FrameHeader::Parse(frames).body_size;
  if (body_size > kMaxRequestBytes) return FrameHeader::kSize;
  return FrameHeader::kSize + body_size <= frames.size() ? FrameHeader::kSize + body_size : 0;
}

std::optional<Frame> Transport::NextRequest() {
  while (const std::size_t size = MeasureFrame(taken_)) {
    const std::string_view frame = taken_.substr(0, size);
    taken_.remove_prefix(size);
    if (bytes_to_skip_ > 0) {
      bytes_to_skip_ -= size;
      continue;
    }
    try {
      return Unwrap(frame);
    } catch (const CqlError& error) {
      SendError(FrameHeader::Parse(frame).stream, error);
    }
  }
  if (decompressed_.capacity() > kMaxIdleBufferBytes) std::string().swap(decompressed_);
  if (taken_.empty() && payloads_.capacity() > kMaxIdleBufferBytes) {
    taken_ = {};
    std::string().swap(payloads_);
    NoteKeptInput(channel_, 0);
  }
  return std::nullopt;
}

Frame Transport::Unwrap(std::string_view frame) {
  const FrameHeader header = FrameHeader::Parse(frame);
  const std::string_view body = frame.substr(FrameHeader::kSize);
  bytes_to_skip_ = header.body_size - body.size();

  const std::uint8_t version = VersionOf(frame);
  if (!is_agreed_) version_ = std::clamp(version, kVersion3, kVersion5);
  if (version != kVersion4 && version != kVersion5) throw UnsupportedVersion(version);
  if (version != version_) throw ProtocolError("This connection speaks version {}", version_);
  if (header.version != version) throw ProtocolError("Expected a request, but got a response");
  if (bytes_to_skip_ > 0)
    throw Invalid("The request is too big: the limit is {} bytes", kMaxRequestBytes);

  const bool may_be_compressed = version_ == kVersion4 && compression_ != Compression::kNone;
  if (!may_be_compressed || (header.flags & frame_flag::kCompressed) == 0) return {header, body};
  decompressed_ = DecompressBody(compression_, body);
  return {header, decompressed_};
}

void Transport::HangUp(const CqlError& error) {
  SendError(0, error);
  channel_.Close();
}

void Transport::SendError(std::int16_t stream, const CqlError& error, std::string_view trace_id) {
  const auto append_body = [&](std::string& out) {
    AppendError(out.append(trace_id), version(), error);
  };
  Send(stream, Opcode::kError, append_body, trace_id.empty() ? 0 : frame_flag::kTracing);
}

std::size_t Transport::BeginReply(std::int16_t stream, Opcode opcode, std::uint8_t flags) {
  std::string& out = channel_.Output();
  if (out.empty()) {
    unsent_handshake_bytes_ = 0;
    unsent_streams_.clear();
  }
  if (stream != kEventStream) unsent_streams_.push_back(stream);
  return BeginFrame(out, {ResponseVersion(version_), flags, stream, opcode});
}

void Transport::EndReply(std::size_t start) {
  EndFrame(channel_.Output(), start);
  Wrap(channel_.Output(), start);
}

void Transport::Wrap(std::string& out, std::size_t start) const {
  const bool compresses = compression_ != Compression::kNone &&
                          out.size() - start >= FrameHeader::kSize + kLeastCompressedBytes;
  if (!uses_segments() && !compresses) return;

  const std::string frame = out.substr(start);
  out.resize(start);
  if (uses_segments()) return AppendSegments(out, frame, compression_ == Compression::kLz4);

  FrameHeader header = FrameHeader::Parse(frame);
  header.flags |= frame_flag::kCompressed;
  BeginFrame(out, header);
  AppendCompressedBody(out, compression_, std::string_view(frame).substr(FrameHeader::kSize));
  EndFrame(out, start);
}

std::string Transport::Retract(std::string_view unsent_replies, std::string_view cause) {
  // The handshake does not depend on storage, so its replies stand.
  if (unsent_replies.empty() || !is_agreed_) return std::string(unsent_replies);
  std::string out(unsent_replies.substr(0, unsent_handshake_bytes_));
  for (const std::int16_t stream : unsent_streams_) {
    const std::size_t start =
        BeginFrame(out, {ResponseVersion(version_), 0, stream, Opcode::kError});
    AppendError(out, version(), {ErrorCode::kServer, std::string(cause)});
    EndFrame(out, start);
    Wrap(out, start);
  }
  return out;
}

}  // namespace gemel::wide_column
