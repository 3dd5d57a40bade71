// Remembers the values that point reads found.
//
// A value is kept only when it is read for the second time. Keeping one costs as much as finding
// it, so a pass that reads every key once would be twice as slow, and push out what is in demand.
//
// A write brings the value up to date, so that a key which is read and written by turns, as a
// counter is, never has to be looked for. A second write with no read between drops it instead.
//
// Room is made as a clock makes it: a hand goes round the entries, drops those that were not read
// since it last came by, and gives the others one more round. A hit then only has to set a flag.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "storage/open_engine.h"

namespace gemel::storage {

class ValueCache {
 public:
  ValueCache(std::size_t capacity_bytes, MergeFunction merge)
      : capacity_bytes_(capacity_bytes), merge_(merge) {
    // A miss then usually ends at an empty bucket, and follows no pointer.
    entries_.max_load_factor(0.25);
  }

  /// Reads from `source`, through the cache.
  std::optional<std::string_view> Get(const Reader& source, Space space, std::string_view key);

  /// To be told of each change once the source has it.
  void Follow(const Change& change);

  std::size_t used_bytes() const { return used_bytes_; }
  /// How many reads have gone to the source.
  std::uint64_t misses() const { return misses_; }

 private:
  struct Entry {
    std::string value;
    bool was_read = false;  // Since the hand last came by.
    bool is_written_last = false;
  };

  const std::string& NameOf(Space space, std::string_view key);
  /// Notes a miss, and says whether the same name is known to have had one before.
  bool HasMissedBefore(const std::string& name);
  void MakeRoomFor(std::size_t bytes);

  std::size_t capacity_bytes_;
  MergeFunction merge_;
  std::size_t used_bytes_ = 0;
  std::uint64_t misses_ = 0;
  std::unordered_map<std::string, Entry> entries_;  // By space and key.
  std::size_t hand_ = 0;                            // One of the hash table's buckets.
  /// A few bits of the hash of each name that missed. A name has one slot, and may lose it.
  std::vector<std::uint16_t> missed_;
  std::string name_;
};

}  // namespace gemel::storage
