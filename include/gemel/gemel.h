// Gemel inside your own process: both databases, with no socket unless you ask for one.
//
//   gemel::Instance db;
//   db.GetCollection("shop", "orders").Insert({{"_id", 7}, {"item", "milk"}});
//   db.ConnectCql().Execute("SELECT * FROM system.local");
//
// Instances share nothing, and any thread may call any method. A write is as durable as it is going
// to be when its call returns. Every failure is a gemel::Error.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gemel/collection.h"
#include "gemel/cql.h"
#include "gemel/hbase.h"

// The CMake target says where it is.
#ifndef GEMEL_SCRIPT_PROGRAM
#define GEMEL_SCRIPT_PROGRAM ""
#endif

namespace gemel {

enum class Engine {
  /// LMDB for documents and RocksDB for wide columns, or what the folder has.
  kUsual,
  kLmdb,
  kRocksdb,
  /// No file is ever made. It cannot go with a folder.
  kMemory,
};

struct Options {
  /// Where to keep the data, with each write synced. If empty, the data ends with the instance.
  std::string folder;
  Engine engine = Engine::kUsual;
  /// Whether an instance with a folder accepts Reset, Restore, Advance, Fail and Delay.
  bool allow_test_controls = false;

  /// Whether to listen on loopback, for drivers. Calls of this API then cross to another thread.
  bool listen = false;
  /// With 0, the system picks one.
  std::uint16_t mongo_port = 0;
  std::uint16_t cql_port = 0;

  /// A ring of node1, node2 and so on, in place of a single wide-column node.
  int nodes = 0;
  /// A replica set of member1, member2 and so on, in place of a single document server.
  int replica_set = 0;
  /// Or a router, a config server, and shard1, shard2 and so on.
  int shards = 0;

  /// The program that runs $where and mapReduce. If empty, gemel-script beside the running one.
  std::string script_program = GEMEL_SCRIPT_PROGRAM;

  /// For HBase's Thrift clients, if the instance listens. With 0, the system picks one.
  std::optional<std::uint16_t> hbase_port = std::nullopt;
};

enum class Api { kMongodb, kCql };

/// Which requests to fail or delay.
struct Requests {
  Api api = Api::kMongodb;
  /// A MongoDB command, or select, insert, update, delete or batch. Empty for any read or write.
  std::string verb;
  /// "shop" or "shop.orders". Empty for anywhere.
  std::string on;
  /// How many of the next.
  int times = 1;
};

struct KeyValueOptions {
  /// From an earlier result. A write replaces the values that its context has seen, and no others.
  std::string context;
  /// Copies, and the answers to wait for. 0 is the default: 3, and a majority.
  int n = 0;
  int r = 0;
  int w = 0;
  /// Whether other nodes may stand in for the key's own.
  bool sloppy = true;
  /// The coordinator. Empty for the first node that is running.
  std::string via;
};

struct Siblings {
  /// None if the key is absent, and several after concurrent writes.
  std::vector<std::string> values;
  std::string context;
};

/// It ends, and frees its ports and its folder, with the last of its copies and of the collections,
/// cursors and connections that came from it.
class Instance {
 public:
  explicit Instance(const Options& options = {});

  Collection GetCollection(std::string database, std::string name) const;
  /// Any of MongoDB's commands. Throws if it, or a write in it, fails.
  Document RunCommand(std::string_view database, const Document& command) const;

  Cql ConnectCql() const;
  /// HBase's tables are on a single node, even beside a ring.
  Hbase ConnectHbase() const;

  // The key-value store, which needs a ring. A value is UTF-8 text.
  Siblings Get(std::string_view name_space, std::string_view key,
               const KeyValueOptions& options = {}) const;
  Siblings Put(std::string_view name_space, std::string_view key, std::string_view value,
               const KeyValueOptions& options = {}) const;
  Siblings Delete(std::string_view name_space, std::string_view key,
                  const KeyValueOptions& options = {}) const;

  // For drivers. These throw unless it listens.
  std::string MongoUri() const;
  /// On 127.0.0.1, and for a ring on the addresses after it too.
  std::uint16_t CqlPort() const;
  /// It also needs Options::hbase_port.
  std::uint16_t HbasePort() const;

  // Controls. Each returns once it has taken effect.

  /// Erases all data, undoes every fault and puts the clock back.
  void Reset() const;
  void Snapshot(std::string_view name) const;
  /// As Reset, but back to a snapshot. Connections and prepared statements go on working.
  void Restore(std::string_view name) const;
  /// Turns the clock on. Whatever has then expired is gone.
  void Advance(std::chrono::microseconds by) const;

  /// `error` is timeout, unavailable, internal or disconnect, or for MongoDB a code.
  void Fail(const Requests& requests, std::string_view error = "timeout") const;
  void Delay(const Requests& requests, std::chrono::microseconds by) const;
  void ClearFaults() const;

  void Stop(std::string_view node) const;
  void Start(std::string_view node) const;
  /// Cuts these nodes off from the rest.
  void Partition(const std::vector<std::string>& nodes) const;
  void Heal() const;

  /// Any command of `gemel ctl`, such as "pause node2". Returns what it has to say.
  std::string Control(std::string_view command) const;

 private:
  std::shared_ptr<embed::Core> core_;
};

}  // namespace gemel
