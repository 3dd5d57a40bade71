#include "instance/layers.h"

#include "document_layer/wire/service.h"
#include "storage/deferred_engine.h"
#include "wide_column_layer/hbase/gateway/service.h"
#include "wide_column_layer/wire/session.h"

namespace gemel {
namespace {

using wide_column::CqlService;

std::unique_ptr<Service> OpenDocuments(storage::Engine& engine, const Clock& clock, Random& random,
                                       const ServerOptions& options) {
  return std::make_unique<document::WireService>(engine, clock, random, options);
}

std::unique_ptr<Service> OpenWideColumns(storage::Engine& engine, const Clock& clock,
                                         Random& random, const ServerOptions& options) {
  return std::make_unique<CqlService>(engine, clock, random, options.login, nullptr,
                                      options.controls);
}

std::unique_ptr<Service> OpenHbase(storage::Engine& engine, const Clock& clock, Random&,
                                   const ServerOptions&) {
  return std::make_unique<hbase::Gateway>(engine, clock);
}

hbase::Gateway& GatewayOf(Service& service) { return static_cast<hbase::Gateway&>(service); }

}  // namespace

document::Database& DocumentsOf(Service& service) {
  return static_cast<document::WireService&>(service).database();
}

const Layer kDocumentLayer{
    .name = "documents",
    .uri_scheme = "mongodb",
    .usual_engine = storage::EngineKind::kLmdb,
    .open_service = OpenDocuments,
    .save = [](Service& service, const storage::Reader&) { return DocumentsOf(service).Save(); },
    .restore = [](Service& service,
                  const storage::Image& image) { DocumentsOf(service).Restore(image); },
    .follow_clock = [](Service& service) { DocumentsOf(service).ExpireNow(); },
};

const Layer kWideColumnLayer{
    .name = "columns",
    .uri_scheme = "cql",
    .usual_engine = storage::EngineKind::kRocksdb,
    .merge = wide_column::MergeRows,
    .open_service = OpenWideColumns,
    .save = [](Service&, const storage::Reader& engine) { return CqlService::Save(engine); },
    .restore =
        [](Service& service, const storage::Image& image) {
          static_cast<CqlService&>(service).Restore(image);
        },
    .follow_clock = [](Service& service) { service.CollectGarbage(); },
};

const Layer kHbaseLayer{
    .name = "hbase",
    .uri_scheme = "hbase",
    .usual_engine = storage::EngineKind::kRocksdb,
    .open_service = OpenHbase,
    .save = [](Service&, const storage::Reader& engine) { return storage::Image(engine, {}); },
    .restore = [](Service& service,
                  const storage::Image& image) { GatewayOf(service).Restore(image); },
    // Each read works out for itself what has expired.
    .follow_clock = [](Service& service) { service.Tick(); },
    .flush = [](Service& service) { GatewayOf(service).Flush(); },
    .compact = [](Service& service) { GatewayOf(service).Compact(); },
    .open_engine = storage::OpenEngineWhenNeeded,
};

LayerInstance::LayerInstance(const Layer& layer, storage::EngineOptions options, const Clock& clock,
                             const ServerOptions& server) {
  options.merge = layer.merge;
  engine_ = layer.open_engine(options);
  service_ = layer.open_service(*engine_, clock, random_, server);
}

}  // namespace gemel
