// The one loop that sends every benchmark's requests, from one thread.
//
// In a closed loop, each reply releases the next request. That finds the peak rate, but flatters
// latency: while the server stalls the client stops asking, so a long stall is counted only once
// for each connection. At a fixed rate, each operation has its place on a timetable, and its
// latency runs from that moment even if it could not be sent until later.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "bench/harness/histogram.h"

namespace gemel::bench {

/// One connection's share of a phase. Each operation in flight on it has a stream, counted from 0.
class Link {
 public:
  virtual ~Link() = default;

  /// Starts the phase's operation of this number.
  virtual void Send(std::size_t stream, std::int64_t sequence) = 0;
  /// Reads and checks one reply. Returns its stream, unless that operation has more to come.
  virtual std::optional<std::size_t> Receive() = 0;
  /// Nothing for a target in this process.
  virtual std::optional<int> descriptor() = 0;
};

/// A phase ends with its operations or its time, whichever is first, but sends at least once.
struct Pace {
  std::size_t connections = 1;
  /// On each connection. More than one needs a single connection.
  std::size_t in_flight = 1;
  std::optional<std::int64_t> operations;
  std::optional<Seconds> time;
  /// Operations a second. Nothing for a closed loop.
  std::optional<double> rate;
};

struct Load {
  std::int64_t operations = 0;
  Histogram latencies;
  /// At a fixed rate, those that were still waiting to be sent after twice the phase's time.
  std::optional<std::int64_t> unsent;
};

/// Returns once all that was sent is answered. Throws if `interrupted` is set.
Load RunLoad(std::span<const std::unique_ptr<Link>> links, const Pace& pace,
             const std::atomic<bool>& interrupted);

}  // namespace gemel::bench
