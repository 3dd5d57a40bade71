// A ring's part of a data folder:
//
//   ring/topology.txt    the partitioner, and each node with its tokens (see topology.h)
//   ring/node1/ ...      each node's engine files
//
// Where a row is stored follows from the topology, so a start with another one would lose sight of
// data. It is refused.
#pragma once

#include <filesystem>
#include <optional>

#include "cluster_sim/ring/ring.h"
#include "storage/open_engine.h"

namespace gemel::sim {

class RingFolder final : public Disks {
 public:
  static constexpr std::string_view kName = "ring";

  /// `engine` gives the kind and the durability.
  RingFolder(const std::filesystem::path& data_folder, const storage::EngineOptions& engine);

  /// Nothing if the folder holds no ring. Throws if the record is damaged.
  std::optional<Topology> Recorded() const;

  std::unique_ptr<storage::Engine> Open(NodeId node) override;
  void Record(const Topology& topology) override;

 private:
  std::filesystem::path folder_;
  storage::EngineOptions engine_;
  std::size_t members_ = 1;
};

}  // namespace gemel::sim
