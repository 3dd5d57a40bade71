// One of a server's two databases, whether it is a single node or a cluster.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/test_controls.h"
#include "cluster_sim/script/answer.h"
#include "cluster_sim/script/words.h"
#include "instance/layers.h"
#include "server/host.h"
#include "storage/image.h"

namespace gemel::sim {
class Cluster;
}

namespace gemel::server {

struct LayerStatus {
  std::string_view layer;
  std::string_view engine;
  /// Empty if it has no socket.
  std::string uri;
  std::size_t connections = 0;
  std::vector<storage::Statistic> statistics;
};

/// One made by default is that of an empty database, with a true clock.
struct Snapshot {
  /// Of the disks, in an order that the database chooses.
  std::vector<storage::Image> images;
  /// As Database::Topology gave it.
  std::string topology;
  Duration clock_lead{};

  const storage::Image& ImageAt(std::size_t position) const;
};

/// Any thread may call the methods. They wait until their work is done, and throw sim::BadCommand.
class Database {
 public:
  virtual ~Database() = default;

  virtual Host& host() = 0;
  /// The database's calendar and its injected faults. For the host's tasks only.
  TestControls& controls() { return controls_; }

  virtual LayerStatus Status() = 0;
  virtual bool is_cluster() const = 0;
  /// Null for a single node. For the host's tasks only.
  virtual sim::Cluster* cluster() { return nullptr; }
  /// Null for a cluster. For the host's tasks only.
  virtual const storage::Engine* engine() { return nullptr; }
  /// The node that a client with no driver should talk to. For the host's tasks only.
  virtual Endpoint Entrance() = 0;

  /// One of sim::Controls. A single node can only flush and compact.
  virtual sim::Answer Control(std::string_view name, sim::Words words) = 0;

  /// Changes when a node is added or removed, after which no older snapshot fits.
  virtual std::string Topology() { return {}; }
  virtual Snapshot Save() = 0;
  /// Also undoes every fault, and sets the clock's lead. Open connections stay open.
  virtual void Restore(const Snapshot& snapshot) = 0;
  /// Turns the calendar on, and does at once what has then become due.
  virtual void Advance(Duration by) = 0;

 protected:
  LayerStatus StatusOf(const Layer& layer, storage::EngineKind engine);
  /// The part of Restore that is the same for all. For the host's tasks only.
  void RestoreControls(const Snapshot& snapshot) {
    controls_.ClearFaults();
    controls_.set_lead(snapshot.clock_lead);
  }

 private:
  TestControls controls_;
};

/// A layer on one engine. Without an endpoint it has no socket.
std::unique_ptr<Database> OpenSingleNode(const Layer& layer, const storage::EngineOptions& engine,
                                         ServerOptions options,
                                         const std::optional<Endpoint>& endpoint);

}  // namespace gemel::server
