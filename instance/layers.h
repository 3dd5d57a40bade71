// Gemel's databases, described alike, so that servers, benchmarks and tests can treat them
// alike.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "base/clock.h"
#include "base/protocol.h"
#include "base/random.h"
#include "base/server_options.h"
#include "base/service.h"
#include "storage/image.h"
#include "storage/open_engine.h"

namespace gemel {

namespace document {
class Database;
}

struct Layer {
  /// Also the name of its subfolder in a data folder.
  std::string_view name;
  std::string_view uri_scheme;
  storage::EngineKind usual_engine;
  storage::MergeFunction merge;
  std::unique_ptr<Service> (*open_service)(storage::Engine&, const Clock&, Random&,
                                           const ServerOptions&);

  // The test controls, for a service that `open_service` has given.
  storage::Image (*save)(Service&, const storage::Reader& engine);
  void (*restore)(Service&, const storage::Image&);
  /// Does at once all that housekeeping would have done by now.
  void (*follow_clock)(Service&);
  /// What the layer itself does for these two controls, before its engine does.
  void (*flush)(Service&) = [](Service&) {};
  void (*compact)(Service&) = [](Service& service) { service.CollectGarbage(); };

  std::unique_ptr<storage::Engine> (*open_engine)(const storage::EngineOptions&) =
      storage::OpenEngine;
};

extern const Layer kDocumentLayer;
extern const Layer kWideColumnLayer;
/// The wide-column layer's second model. Its tables are kept apart from those of CQL.
extern const Layer kHbaseLayer;

/// The service must be of kDocumentLayer.
document::Database& DocumentsOf(Service& service);

inline const Layer& LayerSpeaking(Protocol protocol) {
  if (protocol == Protocol::kHbase) return kHbaseLayer;
  return protocol == Protocol::kMongodb ? kDocumentLayer : kWideColumnLayer;
}

/// One layer, running on one engine of its own.
class LayerInstance {
 public:
  /// The layer supplies `options.merge`.
  LayerInstance(const Layer& layer, storage::EngineOptions options, const Clock& clock,
                const ServerOptions& server = {});

  storage::Engine& engine() { return *engine_; }
  Service& service() { return *service_; }

 private:
  SystemRandom random_;
  std::unique_ptr<storage::Engine> engine_;
  std::unique_ptr<Service> service_;
};

}  // namespace gemel
