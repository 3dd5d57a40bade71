#include "instance/layers.h"

namespace gemel {

const Layer kDocumentLayer{
    .name = "documents",
    .uri_scheme = "mongodb",
    .usual_engine = storage::EngineKind::kLmdb,
    .open_service = nullptr,
};

const Layer kWideColumnLayer{
    .name = "columns",
    .uri_scheme = "cql",
    .usual_engine = storage::EngineKind::kRocksdb,
    .merge = nullptr,
    .open_service = nullptr,
};

LayerInstance::LayerInstance(const Layer& layer, storage::EngineOptions options,
                             const Clock& clock) {
  options.merge = layer.merge;
  engine_ = storage::OpenEngine(options);
  service_ = layer.open_service(*engine_, clock, random_);
}

}  // namespace gemel
