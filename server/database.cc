#include "server/database.h"

#include "server/access.h"

namespace gemel::server {
namespace {

class SingleNode final : public Database {
 public:
  SingleNode(const Layer& layer, const storage::EngineOptions& engine, ServerOptions options,
             const std::optional<Endpoint>& endpoint)
      : layer_(layer),
        engine_kind_(engine.kind),
        instance_(layer, engine, controls(), WithControls(std::move(options))),
        host_(instance_.service(), endpoint) {}

  Host& host() override { return host_; }
  bool is_cluster() const override { return false; }
  const storage::Engine* engine() override { return &instance_.engine(); }
  Endpoint Entrance() override { return {.address = kLoopback}; }

  LayerStatus Status() override {
    LayerStatus status = StatusOf(layer_, engine_kind_);
    host_.Run([&] { status.statistics = instance_.engine().Statistics(); });
    return status;
  }

  sim::Answer Control(std::string_view name, sim::Words words) override {
    if (name != "flush" && name != "compact") {
      throw sim::BadCommand(
          "this server has no ring or replica set. Start one with --nodes 3 or --replica-set 3");
    }
    words.ExpectEnd();
    host_.Run([&] {
      (name == "flush" ? layer_.flush : layer_.compact)(instance_.service());
      name == "flush" ? instance_.engine().Flush() : instance_.engine().Compact();
    });
    return {};
  }

  Snapshot Save() override {
    Snapshot snapshot;
    host_.Run([&] {
      snapshot.images.push_back(layer_.save(instance_.service(), instance_.engine()));
      snapshot.clock_lead = controls().lead();
    });
    return snapshot;
  }

  void Restore(const Snapshot& snapshot) override {
    host_.Run([&] {
      RestoreControls(snapshot);
      layer_.restore(instance_.service(), snapshot.ImageAt(0));
    });
  }

  void Advance(Duration by) override {
    host_.Run([&] {
      controls().set_lead(controls().lead() + by);
      layer_.follow_clock(instance_.service());
    });
  }

 private:
  ServerOptions WithControls(ServerOptions options) {
    options.controls = &controls();
    return options;
  }

  const Layer& layer_;
  storage::EngineKind engine_kind_;
  LayerInstance instance_;
  Host host_;
};

}  // namespace

const storage::Image& Snapshot::ImageAt(std::size_t position) const {
  static const storage::Image empty;
  return images.empty() ? empty : images.at(position);
}

LayerStatus Database::StatusOf(const Layer& layer, storage::EngineKind engine) {
  LayerStatus status{.layer = layer.name, .engine = storage::EngineName(engine)};
  const Listener* listener = host().listener();
  if (listener == nullptr || listener->endpoint().address.empty()) return status;
  const auto& [address, port] = listener->endpoint();
  status.uri = fmt::format("{}://{}", layer.uri_scheme, HostAndPort(address, port));
  status.connections = listener->CountConnections();
  return status;
}

std::unique_ptr<Database> OpenSingleNode(const Layer& layer, const storage::EngineOptions& engine,
                                         ServerOptions options,
                                         const std::optional<Endpoint>& endpoint) {
  return std::make_unique<SingleNode>(layer, engine, std::move(options), endpoint);
}

}  // namespace gemel::server
