// A cluster that speaks MongoDB: one replica set, or several behind a router.
//
// It has the machines, the configuration of each set, and what a checker or a simulated driver
// needs to see of them. A subclass says which there are.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "cluster_sim/cluster/cluster.h"
#include "cluster_sim/replica_set/config.h"
#include "cluster_sim/replica_set/read_preference.h"
#include "storage/image.h"

namespace gemel::sim {

namespace replication {
class Member;
}

/// Where a cluster keeps its data. This one keeps it in memory.
class DocumentDisks {
 public:
  virtual ~DocumentDisks() = default;

  virtual std::unique_ptr<storage::Engine> Open(const std::string& node_name);
  /// Is told of each change before it takes effect, in the lines that ReadTopology takes.
  virtual void Record(const std::string& /*topology*/) {}
};

class DocumentCluster : public Cluster {
 public:
  DocumentCluster(Random& random, const KernelOptions& options, DocumentDisks& disks);
  ~DocumentCluster() override;

  /// Applies a line of its topology, such as `members 3`. False if it is about something else.
  virtual bool ReadTopology(std::string_view verb, Words& words) = 0;
  virtual std::string TopologyText() const = 0;
  /// Starts the nodes that were read. Throws BadCommand if they make no cluster.
  virtual void Found() = 0;

  /// The node that a driver would send a request to. Nothing if it would have to wait for one.
  virtual std::optional<NodeId> Select(ReadPreference preference) = 0;
  /// What a driver is given when the cluster is served.
  virtual std::string Uri() const = 0;

  replication::Settings& settings() { return settings_; }
  const replication::Settings& settings() const { return settings_; }
  const std::deque<replication::SetConfig>& sets() const { return sets_; }
  /// Null if it is stopped, or is no member of a set.
  replication::Member* FindMember(NodeId node) const;
  /// Of those that believe themselves primary and are not paused, the one of the latest term.
  replication::Member* PrimaryOf(const replication::SetConfig& set);
  /// Throws BadCommand if it is no member of a set.
  void SetLag(NodeId node, Duration lag);
  /// Gives each member the lag that it was added with.
  void EndLags();

  /// If two members have ever won the same term, says which.
  const std::optional<std::string>& double_election() const { return double_election_; }

  /// What each set's primary has. Throws BadCommand if a set has none.
  virtual std::vector<storage::Image> Save();
  /// Gives every member its set's image, or with none an empty database. All must be running, and
  /// settled. The terms go on from where they were, or drivers would take the primary for stale.
  virtual void Restore(std::span<const storage::Image> images);

  /// Node 0 is at this port, and the others follow. With 0 each is to be given a free one.
  void SetFirstEndpoint(Endpoint first) { first_endpoint_ = std::move(first); }

  // In document_controls.cc. A subclass adds to them.
  static std::span<const Control> Controls();
  std::vector<Control> OwnControls() const override;
  std::vector<Tunable> OwnTunables() const override;

  std::vector<NodeId> Nodes() const override { return present_; }
  NodeId NodeNamed(std::string_view name) const override;
  Endpoint EndpointOf(NodeId node) const override { return settings_.endpoints[node]; }
  bool HasNoticed() override;
  /// Each set has a primary, and every member that can reach it has all of its oplog.
  bool IsSettled() override;

 protected:
  DocumentDisks& disks() { return disks_; }
  /// That of the node which is added next. 0 if it is to be given a free one.
  std::size_t NextPort() const;

  // The machines are switched off.
  NodeId AddNode(const std::string& name);
  replication::SetConfig& AddSet(std::string name);
  NodeId AddMember(replication::SetConfig& set, const std::string& name,
                   replication::MemberConfig member);
  /// Starts its members, and has the fittest stand for election at once.
  void StartSet(const replication::SetConfig& set);
  /// Stops a node for good, and takes it out of its set if it has one.
  void Retire(NodeId node);
  /// Tells the running members, and through them the drivers, that the configuration has changed.
  void AnnounceChangeOf(const replication::SetConfig& set);

  /// Null if the node is in none.
  replication::SetConfig* SetOf(NodeId node);
  /// This one makes a plain member.
  std::unique_ptr<Node> Boot(Process& process) override;

 private:
  bool IsSettled(const replication::SetConfig& set);
  void Restore(const replication::SetConfig& set, const storage::Image& image);
  bool CanTalk(NodeId one, NodeId other);

  DocumentDisks& disks_;
  Endpoint first_endpoint_{"127.0.0.1", 27017};
  replication::Settings settings_;
  std::deque<replication::SetConfig> sets_;
  std::vector<std::string> names_;  // By id.
  std::vector<NodeId> present_;
  std::map<NodeId, Duration> first_lags_;
  std::map<std::pair<std::string, std::int64_t>, NodeId> winners_;  // By set and term.
  std::optional<std::string> double_election_;
};

}  // namespace gemel::sim
