// A stage for a ring: CQL statements, the key-value store, and the operations of workload.h.
#pragma once

#include <map>
#include <string>

#include "cluster_sim/checkers/ring_checkers.h"
#include "cluster_sim/scenario/stage.h"
#include "cluster_sim/scenario/workload.h"

namespace gemel::sim {

inline constexpr std::string_view kRingTopologyVerbs[] = {"partitioner", "node", "nodes", "sync"};

class RingStage final : public Stage {
 public:
  explicit RingStage(std::uint64_t seed);

  Cluster& cluster() override { return ring_; }
  std::string_view language() const override { return "CQL"; }

 private:
  struct Command {
    std::string_view name;
    void (RingStage::*run)(const Step&, Words&, const OnAnswer&);
    /// Whether it may have a node before it.
    bool takes_origin = false;
  };
  static std::span<const Command> Commands();

  bool IsTopology(std::string_view verb) const override;
  void ReadTopology(std::string_view verb, Words& words) override;
  bool has_nodes() const override { return !topology_.Members().empty(); }
  void Found() override { ring_.Found(topology_); }
  bool IsOwn(std::string_view verb) const override;
  void PerformOwn(const Step& step, const OnAnswer& on_answer) override;
  const History& history() const override { return workload_.history(); }
  std::vector<Checker> checkers() const override { return RingCheckers(); }

  Origin OriginOf(const Step& step);
  void RunStatement(const Step& step, const OnAnswer& on_answer);

  void SetLevel(const Step& step, Words& words, const OnAnswer& on_answer);
  void Sees(const Step& step, Words& words, const OnAnswer& on_answer);
  void CountHints(const Step& step, Words& words, const OnAnswer& on_answer);
  void StartRumour(const Step& step, Words& words, const OnAnswer& on_answer);
  void CountHearers(const Step& step, Words& words, const OnAnswer& on_answer);
  void PlaceKeys(const Step& step, Words& words, const OnAnswer& on_answer);
  void KeyValue(const Step& step, Words& words, const OnAnswer& on_answer);
  void CreateWorkload(const Step& step, Words& words, const OnAnswer& on_answer);

  Disks disks_;
  Topology topology_;
  Ring ring_;
  Workload workload_{ring_};

  wide_column::Consistency level_ = wide_column::Consistency::kOne;
  std::string keyspace_;
  /// Each node has one key-value client, which remembers the context of each key that it has seen.
  std::map<std::pair<NodeId, std::string>, VectorClock> contexts_;
  /// A node, and its version before the heartbeat that is being followed.
  std::optional<std::pair<NodeId, Gossiper::Version>> rumour_;
  /// Each key's owner when `place` last used a rule.
  std::map<std::string, std::vector<NodeId>> owners_by_rule_;
};

}  // namespace gemel::sim
