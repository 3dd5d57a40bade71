#include "cluster_sim/serving/document_folder.h"

#include "base/random.h"
#include "cluster_sim/cluster_kinds.h"
#include "cluster_sim/script/lines.h"
#include "cluster_sim/serving/topology_file.h"
#include "storage/data_folder.h"

namespace gemel::sim {
namespace {

/// A cluster's nodes share the memory that one server would have.
constexpr std::size_t kRowCacheShare = 8;

}  // namespace

std::optional<std::string> DocumentFolder::Recorded() const try {
  std::optional<std::string> topology = ReadTopologyFile(folder_);
  SeededRandom random(0);
  DocumentDisks nowhere;
  if (topology) ReadDocumentCluster(*topology, random, {}, nowhere);
  return topology;
} catch (const LineError& error) {
  storage::FailAsDamaged(folder_ / kTopologyFile, error.what());
}

std::unique_ptr<storage::Engine> DocumentFolder::Open(const std::string& node_name) {
  storage::EngineOptions options = engine_;
  options.folder = folder_ / node_name;
  options.row_cache_bytes /= kRowCacheShare;
  std::unique_ptr<storage::Engine> engine = storage::OpenEngine(options);
  storage::ListInManifest(folder_.parent_path(), options);
  return engine;
}

void DocumentFolder::Record(const std::string& topology) {
  WriteTopologyFile(folder_, engine_, topology);
}

std::unique_ptr<DocumentCluster> ReadDocumentCluster(std::string_view topology, Random& random,
                                                     const KernelOptions& options,
                                                     DocumentDisks& disks) {
  std::unique_ptr<DocumentCluster> cluster;
  for (const Line& line : ReadLines(topology)) {
    try {
      Words words(line.text);
      const std::string verb = words.Take("a command");
      const ClusterKind* kind = KindDescribedBy(verb);
      if (cluster == nullptr && kind != nullptr && kind->make_documents != nullptr) {
        cluster = kind->make_documents(random, options, disks);
      }
      if (cluster == nullptr || !cluster->ReadTopology(verb, words)) {
        throw BadCommand("'{}' does not describe this cluster", verb);
      }
    } catch (const BadCommand& error) {
      throw LineError(line.number, error.what());
    }
  }
  if (cluster == nullptr) throw LineError(1, "there are no members. Begin with: members 3");
  return cluster;
}

}  // namespace gemel::sim
