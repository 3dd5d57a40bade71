#include "server/served_documents.h"

#include <algorithm>

#include "base/random.h"
#include "cluster_sim/replica_set/member.h"
#include "cluster_sim/script/lines.h"
#include "cluster_sim/serving/document_folder.h"
#include "server/cluster_host.h"

namespace gemel::server {
namespace {

/// When the calendar jumps, the members' timers run for at most so long. Any election is over by
/// then.
constexpr std::chrono::minutes kLongestRun{1};

class ServedDocuments final : public Database {
 public:
  ServedDocuments(const ServeOptions& options, std::string_view topology,
                  sim::DocumentFolder folder, storage::EngineKind engine,
                  ServerOptions node_options)
      : engine_(engine),
        folder_(std::move(folder)),
        random_(options.ring.seed),
        cluster_(sim::ReadDocumentCluster(
            topology, random_, {.calendar = &controls(), .entropy = &entropy_}, folder_)),
        host_(*cluster_, {options.listens ? kLoopback : "", options.documents.port}) {
    node_options.controls = &controls();
    host_.Settle([&] {
      cluster_->settings().server = node_options;
      // With no sockets, the ports only tell the nodes apart.
      cluster_->SetFirstEndpoint(
          {kLoopback, options.listens ? options.documents.port : ServeOptions().documents.port});
      cluster_->on_switch = [this](sim::NodeId node, bool is_on) { Switch(node, is_on); };
      cluster_->Found();
      if (cluster_->FindNode(0) == nullptr) Switch(0, false);
      first_settings_ = cluster_->settings();
    });
  }

  Host& host() override { return host_.host(); }
  bool is_cluster() const override { return true; }
  sim::Cluster* cluster() override { return cluster_.get(); }
  std::string Topology() override { return host_.NodeNames(); }

  LayerStatus Status() override {
    LayerStatus status = StatusOf(kDocumentLayer, engine_);
    if (!status.uri.empty()) host_.Run([&] { status.uri = cluster_->Uri(); });
    return status;
  }

  Endpoint Entrance() override {
    const std::optional<sim::NodeId> node = cluster_->Select(sim::ReadPreference::kPrimary);
    if (!node) throw sim::BadCommand("there is no primary. Advancing the clock may elect one");
    return cluster_->EndpointOf(*node);
  }

  sim::Answer Control(std::string_view name, sim::Words words) override {
    return host_.Control(name, std::move(words));
  }

  Snapshot Save() override {
    Snapshot snapshot{.topology = Topology()};
    host_.Run([&] {
      snapshot.images = cluster_->Save();
      snapshot.clock_lead = controls().lead();
    });
    return snapshot;
  }

  void Restore(const Snapshot& snapshot) override {
    host_.Settle([&] {
      host_.UndoFaults();
      first_settings_.endpoints = cluster_->settings().endpoints;
      cluster_->settings() = first_settings_;
      cluster_->EndLags();
    });
    host_.Settle([&] {
      RestoreControls(snapshot);
      cluster_->Restore(snapshot.images);
    });
  }

  void Advance(Duration by) override {
    host_.Run([&] {
      controls().set_lead(controls().lead() + by);
      for (const sim::NodeId node : cluster_->Nodes()) {
        if (!cluster_->IsServing(node)) continue;
        if (auto* member = cluster_->FindMember(node)) member->local().database().ExpireNow();
      }
    });
    host_.LetPass(std::min<Duration>(by, kLongestRun));
  }

 private:
  // Drivers wait for seconds on a port that accepts and then closes, but not on one that refuses.
  void Switch(sim::NodeId node, bool is_on) {
    Listener& listener = *host_.listener();
    Endpoint& place = cluster_->settings().endpoints[node];
    if (node == 0 && place.port == 0) place.port = listener.endpoint().port;
    if (!is_on) return listener.StopListeningAt(place);
    place.port = listener.ListenAt(place);
  }

  storage::EngineKind engine_;
  sim::DocumentFolder folder_;
  SeededRandom random_;
  SystemRandom entropy_;
  std::unique_ptr<sim::DocumentCluster> cluster_;
  /// As it was started, for a restore to go back to.
  sim::replication::Settings first_settings_;
  ClusterHost host_;
};

/// The same cluster, however it is written.
std::string Canonical(std::string_view topology) {
  SeededRandom random(0);
  sim::DocumentDisks nowhere;
  return sim::ReadDocumentCluster(topology, random, {}, nowhere)->TopologyText();
}

std::string ChooseTopology(const ServeOptions& options, const sim::DocumentFolder& folder,
                           const storage::EngineOptions& engine) {
  const std::string& wish = options.document_cluster;
  if (options.temporary) return wish;
  const std::optional<std::string> recorded = folder.Recorded();
  if (!recorded) {
    if (wish.empty() || std::filesystem::is_empty(engine.folder)) return wish;
    throw std::runtime_error(fmt::format(
        "{} holds a single document server, not a cluster. Choose another folder with --dir, or "
        "use --temp.",
        options.folder));
  }
  if (wish.empty() || Canonical(wish) == Canonical(*recorded)) return *recorded;
  throw std::runtime_error(
      fmt::format("{0} holds another cluster: see {0}/cluster/topology.txt. Leave out "
                  "--replica-set and --shards to start it as it is.",
                  options.folder));
}

}  // namespace

std::unique_ptr<Database> OpenDocumentCluster(const ServeOptions& options,
                                              const std::filesystem::path& data_folder,
                                              const storage::EngineOptions& engine,
                                              const ServerOptions& node_options) try {
  sim::DocumentFolder folder(data_folder, engine);
  const std::string topology = ChooseTopology(options, folder, engine);
  if (topology.empty()) return nullptr;
  if (options.access.address != kLoopback) {
    throw std::runtime_error("members tell drivers to use 127.0.0.1, so a cluster takes no --bind");
  }
  if (options.oplog_mebibytes == 0) throw std::runtime_error("a replica set needs an oplog");
  return std::make_unique<ServedDocuments>(options, topology, std::move(folder), engine.kind,
                                           node_options);
} catch (const sim::LineError& error) {
  throw std::runtime_error(fmt::format("the topology of the document cluster, {}", error.what()));
}

}  // namespace gemel::server
