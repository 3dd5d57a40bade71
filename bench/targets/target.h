// What a workload runs on. Users name a target by a URI:
//
//   documents:lmdb   columns:rocksdb       a layer on an engine, in this process
//   engine:lmdb      engine:rocksdb        an engine with no layer
//   documents:lmdb?wire                    a layer behind a socket
//   columns:rocksdb?nodes=3                a simulated ring; documents take members= or shards=
//   mongodb://HOST   cql://HOST            a running server, Gemel or real
//
// Any that speaks a protocol also takes consistency=LEVEL, and in CQL replicas=N. All of those are
// driven by the same client code.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/options.h"
#include "client/target.h"

namespace gemel::storage {
class Engine;
}

namespace gemel::bench {

/// What is asked of a target, so that all do the same work.
struct Terms {
  bool syncs = false;
  bool compresses = false;
  /// MongoDB knows two: kOne is {w: 1}, and kQuorum is "majority".
  wide_column::Consistency consistency = wide_column::Consistency::kOne;
  int replicas = 1;

  wide_column::Consistency ReadConsistency() const;
  /// Whether a read may ask only replicas that an acknowledged write has not reached.
  bool AllowsStaleReads() const;

  /// As BSON, the field to add to a command that writes.
  std::string WriteConcern() const;
  /// As BSON, the command that makes a collection.
  std::string CreateCollection(std::string_view name) const;
  std::string CreateKeyspace(std::string_view name) const;
  /// What follows the columns in CREATE TABLE. More options can be added with AND.
  std::string_view TableOptions() const;
};

/// Each is nothing where it cannot be had. None is ever estimated.
struct Counters {
  // These only grow.
  std::optional<double> cpu_seconds;
  std::optional<double> bytes_written;
  std::optional<double> bytes_read;

  std::optional<double> resident_bytes;
  /// Resident memory that is not a mapped file.
  std::optional<double> heap_bytes;
  /// What a read may have to look at: the pages on a path down a B-tree, or an LSM tree's runs.
  std::optional<double> places_per_read;
  /// What an LSM tree has still to rewrite.
  std::optional<double> compaction_debt_bytes;
};

/// An empty place on a target. All that was stored there goes with it.
class Site {
 public:
  virtual ~Site() = default;

  /// Its `database` is a unique name for the workload's database or keyspace. Null if the target
  /// speaks no protocol.
  virtual const client::Target* server() { return nullptr; }
  /// Null unless the target is a bare engine.
  virtual storage::Engine* engine() { return nullptr; }

  virtual Counters ReadCounters() { return {}; }
  /// Has the target do the work that it has put off: flushes, compactions and checkpoints. False if
  /// it cannot be told to.
  virtual bool Settle() { return false; }
  /// The disk space in use, once settled.
  virtual std::optional<double> BytesStored() { return std::nullopt; }
};

struct Target {
  /// When a write reaches the disk.
  enum class Syncing { kOnRequest, kAlways, kNever, kUnknown, kStoresNothing };

  /// Holds no password.
  std::string name;
  /// What it is, with its version.
  std::string description;
  /// Nothing for a bare engine.
  std::optional<Protocol> protocol;
  bool is_in_this_process = false;
  Syncing syncing = Syncing::kOnRequest;
  Terms terms;
  /// A process has one count of its memory, which says nothing of a site that shares it.
  std::function<std::unique_ptr<Site>(const Terms&, bool shares_memory)> open;
};

/// Reaches each target, and gives all the same durability and compression. Throws if one cannot be
/// reached, or cannot match the others.
std::vector<Target> FindTargets(const Options& options, const Progress& progress);

/// For a workload that needs no target. Its site has only the counters of processor and memory.
Target ThisProcess();

/// Gives each target the durability that Options::durability asks for, or throws.
void MatchDurability(std::vector<Target>& targets, std::string_view wish);

/// A line for reports, on the terms that the target runs under.
std::string DescribeTerms(const Target& target);

}  // namespace gemel::bench
