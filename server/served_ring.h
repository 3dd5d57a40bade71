#pragma once

#include <optional>

#include "base/random.h"
#include "cluster_sim/controls/key_value_client.h"
#include "cluster_sim/controls/reports.h"
#include "cluster_sim/serving/ring_folder.h"
#include "server/cluster_host.h"
#include "server/database.h"
#include "server/options.h"

namespace gemel::server {

/// What the command line asks for: nothing, a number of nodes, or a topology file.
std::optional<sim::Topology> WishedTopology(const RingOptions& options);

/// The ring to serve from a data folder: the one that it records, or else the one wished for.
/// Nothing for a single node. Throws if the wish contradicts what the folder holds.
std::optional<sim::Topology> ChooseTopology(const ServeOptions& options,
                                            const std::optional<sim::Topology>& wish,
                                            const sim::RingFolder& folder);

/// A ring behind sockets: each running node listens at its own address.
class ServedRing final : public Database {
 public:
  ServedRing(const ServeOptions& options, sim::Topology topology, sim::RingFolder folder,
             storage::EngineKind engine);

  Host& host() override { return host_.host(); }
  LayerStatus Status() override { return StatusOf(kWideColumnLayer, engine_); }
  bool is_cluster() const override { return true; }
  sim::Cluster* cluster() override { return &ring_; }
  Endpoint Entrance() override;

  sim::Answer Control(std::string_view name, sim::Words words) override {
    return host_.Control(name, std::move(words));
  }
  std::string Topology() override { return host_.NodeNames(); }
  Snapshot Save() override;
  void Restore(const Snapshot& snapshot) override;
  void Advance(Duration by) override;

  /// Nothing if no node is running.
  std::optional<sim::RingReport> Report(sim::Words words);
  /// The words are the request's options, and via=NODE.
  sim::KeyValueResult CallKeyValues(sim::KeyValueCall call, sim::Words words);

 private:
  storage::EngineKind engine_;
  sim::RingFolder folder_;
  SeededRandom random_;
  SystemRandom entropy_;
  sim::Ring ring_;
  // As it was started, for a restore to go back to.
  sim::RingSettings first_settings_;
  bool reports_connections_;
  ClusterHost host_;
};

}  // namespace gemel::server
