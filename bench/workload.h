// The core workload: load, point reads, updates, range scans and an aggregation, one after another.
// `gemel compare` and `gemel bench` both run it, and differ in their targets and in when a phase
// ends.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/closed_loop.h"
#include "bench/dataset.h"
#include "bench/targets/driver.h"
#include "client/server_uri.h"

namespace gemel::bench {

struct Phase {
  std::string_view name;
  Operation::Kind kind;
  Limits limits;
  /// Each has one request in flight.
  std::size_t connections = 1;
};

/// The five phases, with no end but for the load, which writes each record once.
std::vector<Phase> CorePhases(const Dataset& dataset);

struct Target {
  client::Protocol protocol;
  std::function<std::unique_ptr<client::Connection>()> connect;
};

struct Measurement {
  std::string_view name;
  std::int64_t operations = 0;
  Seconds time{};
  /// What this process wrote to files meanwhile, which for a target in process is its engine's.
  std::uint64_t bytes_written = 0;

  double Rate() const { return static_cast<double>(operations) / time.count(); }
};

/// Times `work`, which returns its number of operations.
Measurement Measure(std::string_view name, const std::function<std::int64_t()>& work);

/// How a long run stays in touch with its user.
struct Progress {
  /// Called between measurements, so that what it prints is never part of one.
  std::function<void(const std::string&)> show;
  /// Once this is set, the run cleans up and throws.
  const std::atomic<bool>& interrupted;
};

std::string UniqueScratchName();

struct RunOptions {
  std::string label;
  std::uint64_t seed = 1;
  /// A throwaway target keeps its data, so that its size can be measured.
  bool drops_scratch = true;
};

/// Runs the phases in a scratch database with a unique name, checks every answer, and then reads
/// every field back.
std::vector<Measurement> RunWorkload(const Target& target, const Dataset& dataset,
                                     const std::vector<Phase>& phases, const RunOptions& options,
                                     const Progress& progress);

}  // namespace gemel::bench
