// Where a scenario plays: a cluster, its clients, and what each command does to them.
//
// This class has the commands that suit any cluster. A subclass adds its topology, its statements
// and the operations that its checkers understand.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/random.h"
#include "cluster_sim/checkers/checkers.h"
#include "cluster_sim/cluster/cluster.h"
#include "cluster_sim/scenario/venue.h"

namespace gemel::sim {

class Stage : public Venue {
 public:
  explicit Stage(std::uint64_t seed) : random_(seed) {}

  virtual Cluster& cluster() = 0;

  Kernel& kernel() override { return cluster().kernel(); }
  bool Knows(std::string_view verb) override;
  void StartNodesFor(const Step& step, const std::function<bool()>& goes_on) override;
  void Perform(const Step& step, const OnAnswer& on_answer) override;

  static constexpr Weather kFairWeather{.local_latency = std::chrono::microseconds(500),
                                        .remote_latency = std::chrono::milliseconds(20)};
  static constexpr Duration kSyncTime = std::chrono::microseconds(200);

 protected:
  Random& random() { return random_; }

  /// Whether such a line describes the cluster, and so comes before it is used.
  virtual bool IsTopology(std::string_view verb) const = 0;
  virtual void ReadTopology(std::string_view verb, Words& words) = 0;
  /// Whether any have been described.
  virtual bool has_nodes() const = 0;
  virtual void Found() = 0;

  /// Whether it is one of the subclass's own commands, which come before the common ones.
  virtual bool IsOwn(std::string_view verb) const = 0;
  virtual void PerformOwn(const Step& step, const OnAnswer& on_answer) = 0;

  virtual const History& history() const = 0;
  virtual std::vector<Checker> checkers() const = 0;

 private:
  struct Command {
    std::string_view name;
    void (Stage::*run)(Words&, const OnAnswer&);
  };
  static std::span<const Command> Commands();

  bool IsSetUp(std::string_view verb) const;
  void SetUp(const Step& step, Words& words);

  void Advance(Words& words, const OnAnswer& on_answer);
  void Skew(Words& words, const OnAnswer& on_answer);
  void Settle(Words& words, const OnAnswer& on_answer);
  void Recover(Words& words, const OnAnswer& on_answer);
  void CountEvents(Words& words, const OnAnswer& on_answer);
  void RunCheckers(Words& words, const OnAnswer& on_answer);

  SeededRandom random_;
};

}  // namespace gemel::sim
