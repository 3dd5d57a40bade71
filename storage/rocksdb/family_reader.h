#pragma once

#include <rocksdb/db.h>

#include <functional>
#include <memory>
#include <vector>

#include "storage/rocksdb/layout.h"

namespace gemel::storage::rocks {

/// Reads the newest data, or the data as of one snapshot.
class FamilyReader final : public Reader {
 public:
  enum class Moment { kAlwaysNewest, kSnapshotOfNow };

  FamilyReader(rocksdb::DB& database, std::vector<Layout> layouts, Moment moment,
               std::size_t& open_cursors);
  FamilyReader(const FamilyReader&) = delete;
  FamilyReader& operator=(const FamilyReader&) = delete;
  ~FamilyReader() override;

  std::optional<std::string_view> Get(Space space, std::string_view key) const override;
  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override;

  /// In the order of the spaces' numbers. A snapshot keeps those of its moment.
  std::vector<Layout>& layouts() { return layouts_; }
  const Layout& LayoutOf(Space space) const { return layouts_[static_cast<std::size_t>(space)]; }

  /// Lets go of iterators kept for reuse, which see only the data that was there when they were
  /// made, and which keep its files alive.
  void DropIdleIterators();
  void KeepIdleIterators(bool keeps) const { keeps_iterators_ = keeps; }

  /// Has the scans that begin from now on tell the number of each table file that they open.
  void WatchFiles(std::function<void(std::uint64_t)> watcher) const;

 private:
  struct BoundedIterator;
  class FamilyCursor;
  class JoinedCursor;

  bool IsNewer(Space space) const { return static_cast<std::size_t>(space) >= layouts_.size(); }
  std::unique_ptr<BoundedIterator> TakeIterator(const Family& family, bool has_end) const;

  rocksdb::DB& database_;
  std::vector<Layout> layouts_;
  std::size_t& open_cursors_;
  rocksdb::ReadOptions options_;
  mutable std::string last_key_;
  mutable rocksdb::PinnableSlice last_value_;
  // Making an iterator means visiting every memtable and level, so finished ones are kept.
  mutable std::vector<std::unique_ptr<BoundedIterator>> idle_iterators_;
  mutable bool keeps_iterators_ = true;
  mutable std::function<void(std::uint64_t)> file_watcher_;
};

}  // namespace gemel::storage::rocks
