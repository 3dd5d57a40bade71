// One replica set by itself, as its operator has it. As text:
//
//   members 2
//   member priority=0 lag=1h tags=use:backup
//   arbiter
//
// They are named member1, member2 and so on, in order.
#pragma once

#include <vector>

#include "cluster_sim/documents/document_cluster.h"

namespace gemel::sim {

class ReplicaSetCluster final : public DocumentCluster {
 public:
  static constexpr std::string_view kName = "rs0";
  static constexpr std::string_view kTopologyVerbs[] = {"members", "member", "arbiter"};
  static std::span<const Control> Controls();

  ReplicaSetCluster(Random& random, const KernelOptions& options, DocumentDisks& disks);

  bool ReadTopology(std::string_view verb, Words& words) override;
  std::string TopologyText() const override;
  void Found() override;
  std::optional<NodeId> Select(ReadPreference preference) override;
  std::string Uri() const override;
  std::vector<Control> OwnControls() const override;

  // These throw BadCommand unless every other member is up to date.
  NodeId Add(replication::MemberConfig member);
  void Remove(NodeId node);

 private:
  struct Place {
    replication::MemberConfig member;
    /// Its name and its port are not used again.
    bool is_removed = false;
  };

  bool IsReadyToChange(std::optional<NodeId> leaver);
  void CheckReadyToChange(std::optional<NodeId> leaver);
  /// As replication::Settings::reconfigure.
  bool Reconfigure(const replication::Reconfiguration& change);
  /// With the port 0 it gets the one that is its turn.
  NodeId Join(replication::MemberConfig member, std::uint16_t port);
  void Leave(NodeId node);
  /// Records the places as they now are, and tells the members.
  void Publish(std::int32_t version);

  replication::SetConfig& set_ = AddSet(std::string(kName));
  std::vector<Place> places_;  // By id.
  /// That of the last change to the places. Zero if none is on record.
  std::int32_t recorded_version_ = 0;
};

}  // namespace gemel::sim
