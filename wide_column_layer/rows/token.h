// A partition's token is the hash of its key. It is the partition's place on the ring, and so also
// the order in which a scan of a table meets partitions.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace gemel::wide_column {

using Token = std::int64_t;

/// Stands before every partition, and after every one too, since the ring is closed.
inline constexpr Token kMinimumToken = std::numeric_limits<Token>::min();

/// Exactly what Cassandra's Murmur3Partitioner gives.
Token TokenOf(std::string_view partition_key);

}  // namespace gemel::wide_column
