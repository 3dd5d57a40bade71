// One command many times over, with a number filled in:
//
//   for n in 1..500: INSERT INTO people (id, age) VALUES (<n>, <n%80>)
#pragma once

#include <cstdint>
#include <string>

#include "cluster_sim/scenario/step.h"

namespace gemel::sim {

class Loop {
 public:
  /// Throws LineError.
  explicit Loop(const Step& step);

  std::uint64_t first() const { return first_; }
  std::uint64_t last() const { return last_; }
  /// Throws LineError.
  Step StepFor(std::uint64_t number) const;

 private:
  std::string Filled(std::uint64_t number) const;

  int line_;
  bool may_fail_;
  std::string name_;
  std::uint64_t first_ = 0;
  std::uint64_t last_ = 0;
  std::string command_;
};

}  // namespace gemel::sim
