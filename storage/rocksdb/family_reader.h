#pragma once

#include <rocksdb/db.h>

#include <memory>
#include <vector>

#include "storage/engine.h"

namespace gemel::storage::rocks {

/// The column family of each space, in the order of their numbers.
using Families = std::vector<std::unique_ptr<rocksdb::ColumnFamilyHandle>>;

/// Reads the newest data, or the data as of one snapshot.
class FamilyReader final : public Reader {
 public:
  enum class Moment { kAlwaysNewest, kSnapshotOfNow };

  FamilyReader(rocksdb::DB& database, const Families& families, Moment moment,
               std::size_t& open_cursors);
  FamilyReader(const FamilyReader&) = delete;
  FamilyReader& operator=(const FamilyReader&) = delete;
  ~FamilyReader() override;

  std::optional<std::string_view> Get(Space space, std::string_view key) const override;
  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override;

  /// Lets go of iterators kept for reuse, which see only the data that was there when they were
  /// made, and which keep its files alive.
  void DropIdleIterators();

 private:
  struct BoundedIterator;
  class FamilyCursor;

  rocksdb::ColumnFamilyHandle* Family(Space space) const {
    return families_[static_cast<std::size_t>(space)].get();
  }
  std::unique_ptr<BoundedIterator> TakeIterator(Space space, bool has_end) const;

  rocksdb::DB& database_;
  const Families& families_;
  std::size_t& open_cursors_;
  rocksdb::ReadOptions options_;
  mutable std::string last_key_;
  mutable rocksdb::PinnableSlice last_value_;
  // Making an iterator means visiting every memtable and level, so finished ones are kept.
  mutable std::vector<std::unique_ptr<BoundedIterator>> idle_iterators_;
};

}  // namespace gemel::storage::rocks
