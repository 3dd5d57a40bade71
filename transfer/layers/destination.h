// What import and export need of either database. Both go through client/, so a data folder, a
// Gemel server and a real one are all treated alike.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/target.h"
#include "transfer/records.h"

namespace gemel::transfer {

/// A collection in a database, or a table in a keyspace.
struct Place {
  std::string database;
  std::string name;
};

/// What becomes of a record whose _id or primary key is taken.
enum class OnDuplicate { kReject, kSkip, kReplace };

struct Tally {
  std::size_t loaded = 0;
  std::size_t skipped = 0;
  std::size_t rejected = 0;
};

/// Gathers records into batches, so it may reject one some time after it was added.
class Loader {
 public:
  virtual ~Loader() = default;

  /// Throws BadRecord, or ClientError if the server fails.
  virtual void Add(bson::Document record, const Origin& origin) = 0;
  /// Waits until every record has been stored or rejected.
  virtual void Finish() = 0;
};

/// What a loader reports to. It counts the records that are loaded or skipped.
struct LoadContext {
  OnDuplicate on_duplicate;
  Tally& tally;
  Reject reject;

  /// Skips or rejects a record. `key` says what is taken.
  void TurnAway(const Origin& origin, std::string_view key) const {
    if (on_duplicate == OnDuplicate::kSkip) {
      ++tally.skipped;
    } else {
      reject(origin, fmt::format("{} is already taken (see --on-duplicate)", key));
    }
  }
};

/// The record lasts until the call returns.
using VisitRecord = std::function<void(bson::Document)>;

std::unique_ptr<Loader> MakeCollectionLoader(const client::Target& target, Place place,
                                             LoadContext context);

/// Throws if there is no such collection. With `fields`, the server may leave out the others.
void ScanCollection(const client::Target& target, const Place& place, bson::Document filter,
                    const std::vector<std::string>& fields, const VisitRecord& visit);

}  // namespace gemel::transfer
