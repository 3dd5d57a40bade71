// Where a benchmark's records come from: the user's files, or a seed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "transfer/read/record_file.h"

namespace gemel::bench {

/// Each record is a BSON document.
using Records = std::vector<std::string>;

using transfer::ReadRecords;

/// Records of about 1.1 kB, like YCSB's: ten texts of 100 letters, and a number.
Records GenerateRecords(std::size_t count, std::uint64_t seed);

}  // namespace gemel::bench
