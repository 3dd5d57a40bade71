#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "bench/referee.h"
#include "bench/targets/driver.h"

namespace gemel::bench {

/// One connection, and the operation that it has in flight.
struct Link {
  std::unique_ptr<Driver> driver;
  /// Nothing for a target in this process.
  std::optional<int> descriptor;
  std::optional<Operation> in_flight;
  Answer answer;
};

/// Keeps every link busy, from this one thread, until `next_operation` has no more and all are
/// answered. This measures throughput; it says little about latency under a steady arrival rate.
void RunClosedLoop(std::span<Link> links,
                   const std::function<std::optional<Operation>()>& next_operation,
                   Referee& referee);

}  // namespace gemel::bench
