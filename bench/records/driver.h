// A driver says a workload's operations in one target's language, over one connection, and reads
// the replies back into terms that all targets share.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/records/dataset.h"
#include "bench/targets/target.h"

namespace gemel::bench {

struct Operation {
  enum class Kind {
    kInsert,
    kRead,
    kUpdate,
    kDelete,
    /// Reads the first `count` records from `id` on. It need not look beyond that one's bucket.
    kScan,
    /// A scan whose answer also digests every field, which is too slow to do while timing.
    kAudit,
    /// Reads the records that have the tag of `id`.
    kIndexRead,
    kAggregate,
    /// For these, `id` is the number of a table that is otherwise unused.
    kCreateTable,
    kDropTable,
  };

  Kind kind = Kind::kRead;
  RecordId id = 0;
  RecordId count = 1;
  /// What an update writes.
  std::int64_t revision = 0;
  /// What an insert writes.
  std::vector<RecordId> batch;
};

struct FoundRecord {
  RecordId id = 0;
  std::int64_t revision = 0;
  std::uint64_t digest = 0;
};

struct BucketTotal {
  std::int64_t bucket = 0;
  std::int64_t count = 0;
  double sum = 0;
};

/// Empty for a write.
struct Answer {
  std::vector<FoundRecord> records;
  std::vector<BucketTotal> buckets;
};

struct Exchange {
  Operation operation;
  Answer answer;
};

/// How the records are stored.
struct Schema {
  const Dataset& dataset;
  Terms terms;
  /// Whether each has a tag, with an index on it.
  bool has_index = false;
  std::optional<std::int64_t> ttl_seconds;
};

class Driver {
 public:
  virtual ~Driver() = default;

  /// One driver makes the collection or table. Those that will send then prepare.
  virtual void Create() {}
  virtual void Prepare() {}
  /// Throws unless the target would answer kIndexRead from the index.
  virtual void ConfirmIndexUse() {}

  virtual void Send(std::size_t stream, const Operation& operation) = 0;

  /// Adds the next reply to the answer of its stream. Returns that stream if it was the last page,
  /// and otherwise asks for the next. Throws if the target reports an error.
  virtual std::optional<std::size_t> Receive(std::span<Exchange> by_stream) = 0;

  virtual std::optional<int> descriptor() = 0;
};

std::unique_ptr<Driver> MakeDocumentDriver(const client::Target& server, const Schema& schema);
std::unique_ptr<Driver> MakeCqlDriver(const client::Target& server, const Schema& schema);
std::unique_ptr<Driver> MakeEngineDriver(storage::Engine& engine, const Schema& schema);

/// For the kind of target that the site is on. `server` is the way in: its own, or one around that.
std::unique_ptr<Driver> MakeDriver(Site& site, const client::Target* server, const Schema& schema);

/// Takes a record that Dataset::AddFields has built.
FoundRecord ReadStoredDocument(bson::Document document, Operation::Kind kind);

/// Asks the server how it would run a `find`, and throws WrongAnswer if it would read everything.
void RequireIndexedPlan(client::MongoClient& client, std::string_view database,
                        bson::Document find);

}  // namespace gemel::bench
