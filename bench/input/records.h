// Where a benchmark's records come from: the user's files, or a seed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::bench {

/// Each record is a BSON document.
using Records = std::vector<std::string>;

/// Leaves room below both databases' 16 MiB limit on a write.
inline constexpr std::size_t kLargestRecordBytes = 15'000'000;

/// Tells the user of something that was decided for them.
using Notify = std::function<void(const std::string&)>;

/// What is wrong with a line of a file.
class InputError : public std::runtime_error {
 public:
  InputError(std::size_t line, const std::string& problem)
      : std::runtime_error("line " + std::to_string(line) + ": " + problem) {}
};

/// Reads a file of JSON or CSV in UTF-8, or every such file in a folder. Throws unless there is at
/// least one record.
Records ReadRecords(const std::filesystem::path& file_or_folder, const Notify& notify);

/// Takes objects one after another, arrays of them, or a GeoJSON FeatureCollection. Extended JSON
/// such as {"$date": ...} keeps its types.
Records ParseJson(std::string_view text);

/// Takes a header and rows, separated by commas, semicolons, tabs or bars.
Records ParseCsv(std::string_view text, const Notify& notify);

/// Records of about 1.1 kB, like YCSB's: ten texts of 100 letters, and a number.
Records GenerateRecords(std::size_t count, std::uint64_t seed);

/// Throws InputError if the record cannot be loaded as it is.
void CheckRecord(std::string_view record, std::size_t line);

}  // namespace gemel::bench
