#include "wide_column_layer/wire/compression.h"

#include <lz4.h>
#include <snappy.h>

#include "wide_column_layer/types/notation.h"
#include "wide_column_layer/wire/protocol.h"

namespace gemel::wide_column {
namespace {

CqlError Damaged() { return ProtocolError("The compressed bytes are damaged"); }

}  // namespace

void AppendLz4Block(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  const int size = static_cast<int>(bytes.size());
  const int room = LZ4_compressBound(size);
  out.resize(start + room);
  out.resize(start + LZ4_compress_default(bytes.data(), &out[start], size, room));
}

std::string DecompressLz4Block(std::string_view block, std::size_t size) {
  std::string bytes(size, '\0');
  const int made = LZ4_decompress_safe(block.data(), bytes.data(), static_cast<int>(block.size()),
                                       static_cast<int>(size));
  if (made != static_cast<int>(size)) throw Damaged();
  return bytes;
}

void AppendCompressedBody(std::string& out, Compression compression, std::string_view body) {
  if (compression == Compression::kLz4) {
    AppendInt(out, std::ssize(body));
    AppendLz4Block(out, body);
  } else {
    std::string compressed;
    snappy::Compress(body.data(), body.size(), &compressed);
    out += compressed;
  }
}

std::string DecompressBody(Compression compression, std::string_view compressed) {
  std::size_t size = 0;
  if (compression == Compression::kLz4) {
    NotationReader reader(compressed, ErrorCode::kProtocol);
    size = reader.Read<std::uint32_t>();
    compressed = reader.rest();
  } else if (!snappy::GetUncompressedLength(compressed.data(), compressed.size(), &size)) {
    throw Damaged();
  }
  if (size > kMaxRequestBytes)
    throw Invalid("The request decompresses to over {} bytes", kMaxRequestBytes);

  if (compression == Compression::kLz4) return DecompressLz4Block(compressed, size);
  std::string body;
  if (!snappy::Uncompress(compressed.data(), compressed.size(), &body)) throw Damaged();
  return body;
}

}  // namespace gemel::wide_column
