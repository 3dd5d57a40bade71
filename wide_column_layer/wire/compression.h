// The compression that a client may ask for in STARTUP.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gemel::wide_column {

enum class Compression { kNone, kLz4, kSnappy };

/// Each reply says whether it is compressed, and shorter ones are not worth the time.
inline constexpr std::size_t kLeastCompressedBytes = 512;

// The functions that decompress throw a protocol error if the bytes are damaged.

/// A bare LZ4 block, which does not know its own size.
void AppendLz4Block(std::string& out, std::string_view bytes);
std::string DecompressLz4Block(std::string_view block, std::size_t size);

/// A frame's body in version 4. Both forms start with the size, which is checked against the limit.
void AppendCompressedBody(std::string& out, Compression compression, std::string_view body);
std::string DecompressBody(Compression compression, std::string_view compressed);

}  // namespace gemel::wide_column
