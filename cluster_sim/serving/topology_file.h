// The record of a served cluster's nodes, topology.txt in the cluster's part of a data folder.
//
// With a line lost or a token's digit changed it would still be a topology, and the nodes would
// look for data in the wrong places. So its first line is a comment with a checksum of the rest.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "storage/open_engine.h"

namespace gemel::sim {

inline constexpr std::string_view kTopologyFile = "topology.txt";

/// Nothing if `folder` holds no cluster. Throws StorageError if the record is damaged.
std::optional<std::string> ReadTopologyFile(const std::filesystem::path& folder);

/// Makes `folder` if the engines have files, and records the topology if they are synced.
void WriteTopologyFile(const std::filesystem::path& folder, const storage::EngineOptions& engines,
                       const std::string& topology);

}  // namespace gemel::sim
