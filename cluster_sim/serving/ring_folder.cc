#include "cluster_sim/serving/ring_folder.h"

#include "cluster_sim/script/lines.h"
#include "cluster_sim/serving/topology_file.h"
#include "storage/data_folder.h"
#include "wide_column_layer/rows/cell.h"

namespace gemel::sim {

RingFolder::RingFolder(const std::filesystem::path& data_folder,
                       const storage::EngineOptions& engine)
    : folder_(data_folder / kName), engine_(engine) {
  engine_.merge = wide_column::MergeRows;
}

std::optional<Topology> RingFolder::Recorded() const try {
  const std::optional<std::string> text = ReadTopologyFile(folder_);
  return text ? std::optional(ParseTopology(*text)) : std::nullopt;
} catch (const LineError& error) {
  storage::FailAsDamaged(folder_ / kTopologyFile, error.what());
}

std::unique_ptr<storage::Engine> RingFolder::Open(NodeId node) {
  storage::EngineOptions options = engine_;
  options.folder = folder_ / NodeName(node);
  options.row_cache_bytes /= members_;
  std::unique_ptr<storage::Engine> engine = storage::OpenEngine(options);
  storage::ListInManifest(folder_.parent_path(), options);
  return engine;
}

void RingFolder::Record(const Topology& topology) {
  members_ = topology.Members().size();
  WriteTopologyFile(folder_, engine_, topology.ToText());
}

}  // namespace gemel::sim
