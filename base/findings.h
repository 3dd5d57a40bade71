// What `gemel check` has to say of one engine's data. Each layer checks its own keys, and reports
// in these terms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace gemel {

struct Findings {
  /// One cause can spoil millions of entries, so the rest are only counted.
  static constexpr std::size_t kMostFaultsKept = 20;

  void AddFault(std::string fault) {
    if (++fault_count <= kMostFaultsKept) faults.push_back(std::move(fault));
  }

  /// What was read, such as "2 collections, 40 documents, 80 index entries".
  std::string summary;
  std::vector<std::string> faults;
  std::uint64_t fault_count = 0;
};

}  // namespace gemel
