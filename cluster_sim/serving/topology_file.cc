#include "cluster_sim/serving/topology_file.h"

#include <fmt/core.h>
#include <xxhash.h>

#include "base/text.h"
#include "storage/data_folder.h"

namespace gemel::sim {
namespace fs = std::filesystem;

namespace {

std::string ChecksumLine(std::string_view topology) {
  return fmt::format("# checksum {:016x}", XXH3_64bits(topology.data(), topology.size()));
}

}  // namespace

std::optional<std::string> ReadTopologyFile(const fs::path& folder) {
  const fs::path file = folder / kTopologyFile;
  if (!fs::exists(file)) {
    const auto is_node = [](const fs::directory_entry& entry) { return entry.is_directory(); };
    if (fs::exists(folder) && std::ranges::any_of(fs::directory_iterator(folder), is_node)) {
      throw storage::StorageError(file.string() + " is missing");
    }
    return std::nullopt;
  }
  std::string text = ReadFile(file);
  // Before format 3 there was no checksum.
  if (!text.starts_with('#')) return text;
  std::string_view topology = text;
  if (const std::string_view line = TakeLine(topology); line != ChecksumLine(topology)) {
    storage::FailAsDamaged(file, "it does not match its checksum");
  }
  return std::string(topology);
}

void WriteTopologyFile(const fs::path& folder, const storage::EngineOptions& engines,
                       const std::string& topology) {
  if (engines.kind == storage::EngineKind::kMemory) return;
  fs::create_directory(folder);
  if (engines.durability == storage::Durability::kUnsynced) return;
  const fs::path file = folder / kTopologyFile;
  const std::string text = ChecksumLine(topology) + '\n' + topology;
  if (!fs::exists(file) || ReadFile(file) != text) WriteFileDurably(file, text);
  storage::ListInManifest(folder.parent_path(), file);
}

}  // namespace gemel::sim
