// What a scenario plays on. It is usually a Stage, which has a simulated cluster.
#pragma once

#include <functional>
#include <string_view>

#include "cluster_sim/kernel/kernel.h"
#include "cluster_sim/scenario/step.h"
#include "cluster_sim/script/answer.h"

namespace gemel::sim {

class Venue {
 public:
  virtual ~Venue() = default;

  /// Has the scenario's time and its trace.
  virtual Kernel& kernel() = 0;

  /// Whether this is a command at all.
  virtual bool Knows(std::string_view verb) = 0;
  /// What its clients speak, for a message: "CQL".
  virtual std::string_view language() const = 0;

  /// If this is the first step that needs the nodes, starts them and waits until they have met,
  /// or `goes_on` says no.
  virtual void StartNodesFor(const Step& step, const std::function<bool()>& goes_on) = 0;

  /// Throws BadCommand, or else answers once.
  virtual void Perform(const Step& step, const OnAnswer& on_answer) = 0;
};

}  // namespace gemel::sim
