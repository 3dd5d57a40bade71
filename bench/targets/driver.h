// A driver says a workload's operations in one database's language, over one connection, and reads
// the replies back into terms that both databases share.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "bench/dataset.h"
#include "client/connection.h"

namespace gemel::bench {

struct Operation {
  enum class Kind {
    kInsert,
    kRead,
    /// Sets the record's revision to 1.
    kUpdate,
    /// Reads `count` records from `id` on, all in one bucket.
    kScan,
    /// A scan whose answer also digests every field, which is too slow to do while timing.
    kAudit,
    /// Counts and sums each bucket.
    kAggregate,
  };

  Kind kind = Kind::kRead;
  RecordId id = 0;
  RecordId count = 1;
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

class Driver {
 public:
  virtual ~Driver() = default;

  /// One driver makes the scratch database or keyspace. Then each prepares its statements.
  virtual void CreateScratch() = 0;
  virtual void Prepare() = 0;
  virtual void DropScratch() = 0;

  virtual void Send(const Operation& operation) = 0;

  /// Adds the next reply to `answer`. Returns false if that was not the last page, having asked for
  /// the next. Throws if the server reports an error.
  virtual bool Receive(const Operation& operation, Answer& answer) = 0;
};

std::unique_ptr<Driver> MakeDocumentDriver(std::unique_ptr<client::Connection> connection,
                                           const Dataset& dataset, std::string scratch_name);

std::unique_ptr<Driver> MakeCqlDriver(std::unique_ptr<client::Connection> connection,
                                      const Dataset& dataset, std::string scratch_name);

}  // namespace gemel::bench
