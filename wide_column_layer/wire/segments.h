// From version 5 on, once STARTUP has been answered, frames travel inside checksummed segments.
// (The specification calls these "frames", and renames the old frames "envelopes".)
//
//   header (3 or 5 bytes)  CRC24 of the header (3)  payload  CRC32 of the payload (4)
//
// All are little-endian. From its lowest bit, the header holds:
//
//   the payload's size (17 bits)
//   only with LZ4: its size once decompressed, or 0 if it was left as it is (17)
//   whether it is self-contained (1)
//
// A self-contained payload is one or more whole frames. Any other is a piece of one large frame.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gemel::wide_column {

/// Appends as many segments as the frame needs.
void AppendSegments(std::string& out, std::string_view frame, bool with_lz4);

/// Appends the payload of the segment at the front of `input` to `frames`. Returns the segment's
/// size, or 0 if it is not whole yet. Throws a protocol error if it is damaged.
std::size_t ReadSegment(std::string_view input, bool with_lz4, std::string& frames);

}  // namespace gemel::wide_column
