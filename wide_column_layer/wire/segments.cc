#include "wide_column_layer/wire/segments.h"

#include <zlib.h>

#include <cstdint>

#include "wide_column_layer/error.h"
#include "wide_column_layer/wire/compression.h"

namespace gemel::wide_column {
namespace {

constexpr int kSizeBits = 17;
constexpr std::size_t kMaxPayloadBytes = (std::size_t{1} << kSizeBits) - 1;
constexpr std::size_t kCrc24Bytes = 3;
constexpr std::size_t kCrc32Bytes = 4;

std::size_t HeaderBytes(bool with_lz4) { return with_lz4 ? 5 : 3; }

void AppendLowBytes(std::string& out, std::uint64_t number, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) out += static_cast<char>(number >> (8 * i));
}

std::uint64_t LoadLowBytes(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    number |= std::uint64_t{static_cast<std::uint8_t>(bytes[i])} << (8 * i);
  }
  return number;
}

std::uint32_t Crc24(std::string_view bytes) {
  constexpr std::uint32_t kStart = 0x875060;
  constexpr std::uint32_t kPolynomial = 0x1974F0B;
  std::uint32_t crc = kStart;
  for (const char byte : bytes) {
    crc ^= static_cast<std::uint8_t>(byte) << 16;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc >> 23) * kPolynomial);
  }
  return crc;
}

std::uint32_t Crc32(std::string_view bytes) {
  const auto extend = [](uLong crc, std::string_view more) {
    return crc32_z(crc, reinterpret_cast<const Bytef*>(more.data()), more.size());
  };
  // Cassandra starts with these four bytes, so that a run of zeros does not check out.
  return extend(extend(0, "\xFA\x2D\x55\xCA"), bytes);
}

void AppendSegment(std::string& out, std::string_view payload, bool is_whole, bool with_lz4) {
  std::string block;
  if (with_lz4 && payload.size() >= kLeastCompressedBytes) AppendLz4Block(block, payload);

  std::uint64_t header = is_whole ? 1 : 0;
  if (with_lz4) header <<= kSizeBits;
  if (!block.empty() && block.size() < payload.size()) {
    header |= payload.size();
    payload = block;
  }
  header = header << kSizeBits | payload.size();

  const std::size_t start = out.size();
  AppendLowBytes(out, header, HeaderBytes(with_lz4));
  AppendLowBytes(out, Crc24(std::string_view(out).substr(start)), kCrc24Bytes);
  out += payload;
  AppendLowBytes(out, Crc32(payload), kCrc32Bytes);
}

}  // namespace

void AppendSegments(std::string& out, std::string_view frame, bool with_lz4) {
  for (std::size_t at = 0; at < frame.size(); at += kMaxPayloadBytes) {
    AppendSegment(out, frame.substr(at, kMaxPayloadBytes), frame.size() <= kMaxPayloadBytes,
                  with_lz4);
  }
}

std::size_t ReadSegment(std::string_view input, bool with_lz4, std::string& frames) {
  const std::size_t header_bytes = HeaderBytes(with_lz4);
  const std::size_t payload_at = header_bytes + kCrc24Bytes;
  if (input.size() < payload_at) return 0;
  const std::string_view header = input.substr(0, header_bytes);
  if (Crc24(header) != LoadLowBytes(input.substr(header_bytes, kCrc24Bytes))) {
    throw ProtocolError("A segment's header does not match its checksum");
  }

  const std::uint64_t fields = LoadLowBytes(header);
  const std::size_t payload_size = fields & kMaxPayloadBytes;
  const std::size_t crc_at = payload_at + payload_size;
  if (input.size() < crc_at + kCrc32Bytes) return 0;
  const std::string_view payload = input.substr(payload_at, payload_size);
  if (Crc32(payload) != LoadLowBytes(input.substr(crc_at, kCrc32Bytes))) {
    throw ProtocolError("A segment's payload does not match its checksum");
  }

  const std::size_t decompressed_size = with_lz4 ? (fields >> kSizeBits) & kMaxPayloadBytes : 0;
  if (decompressed_size == 0) {
    frames += payload;
  } else {
    frames += DecompressLz4Block(payload, decompressed_size);
  }
  return crc_at + kCrc32Bytes;
}

}  // namespace gemel::wide_column
