#include "server/check_folder.h"

#include "cluster_sim/serving/document_folder.h"
#include "cluster_sim/serving/ring_folder.h"
#include "document_layer/check_data.h"
#include "instance/layers.h"
#include "storage/data_folder.h"
#include "wide_column_layer/hbase/check_data.h"
#include "wide_column_layer/inspection/check_data.h"

namespace gemel::server {
namespace fs = std::filesystem;

namespace {

/// `part` is an engine's folder, relative to the data folder.
Findings CheckPart(const fs::path& folder, const fs::path& part, storage::EngineKind kind) try {
  const storage::EngineOptions options{
      .kind = kind, .folder = folder / part, .merge = kWideColumnLayer.merge, .row_cache_bytes = 0};
  const std::unique_ptr<storage::Engine> engine = storage::OpenToCheck(options);
  if (part == kHbaseLayer.name) return hbase::CheckData(*engine);
  if (part == kWideColumnLayer.name) return wide_column::CheckData(*engine, SystemClock());
  if (part.parent_path() == sim::RingFolder::kName) {
    const std::optional<sim::Topology> ring = sim::RingFolder(folder, options).Recorded();
    return wide_column::CheckData(*engine, SystemClock(), ring.value().partitioner);
  }
  return document::CheckData(*engine);
} catch (const std::exception& error) {
  Findings findings{.summary = "cannot be read"};
  findings.AddFault(error.what());
  return findings;
}

}  // namespace

void CheckFolder(const fs::path& folder, const std::function<void(const CheckedPart&)>& report) {
  const std::vector<storage::EngineChoice> layers{{kDocumentLayer.name}, {kWideColumnLayer.name}};
  const storage::DataFolder data(folder, layers, storage::Purpose::kCheck);
  sim::RingFolder(folder, {}).Recorded();
  sim::DocumentFolder(folder, {}).Recorded();

  for (const fs::path& file : data.manifest().files) {
    for (const auto kind : {storage::EngineKind::kLmdb, storage::EngineKind::kRocksdb}) {
      if (file.filename() != storage::MainFileOf(kind)) continue;
      report({file.parent_path(), EngineName(kind), CheckPart(folder, file.parent_path(), kind)});
    }
  }
}

}  // namespace gemel::server
