// Remembers runs of neighbouring entries, so that scanning them again is a walk along an array.
//
// A run covers a range of keys and holds every entry in it, so it also knows what is not there. The
// runs of a space never overlap. A write drops the run that covers its key or, as when a row is
// added to the end of a partition, only that run's tail. Room is made by the same clock as in
// value_cache.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/engine.h"

namespace gemel::storage {

struct Run {
  struct Entry {
    std::size_t offset;
    std::uint32_t key_size;
    std::uint32_t value_size;
  };

  std::string_view KeyOf(const Entry& entry) const {
    return {bytes.data() + entry.offset, entry.key_size};
  }
  std::string_view ValueOf(const Entry& entry) const {
    return {bytes.data() + entry.offset + entry.key_size, entry.value_size};
  }
  std::size_t Weight() const;

  KeyRange covered;
  std::vector<Entry> entries;  // In key order.
  std::string bytes;
  /// The run that begins where this one ends, once a scan has gone that way.
  std::weak_ptr<Run> following;
  /// Since it was made, or since the hand last came by.
  bool was_read = false;
};

class RunCache {
 public:
  explicit RunCache(std::size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  /// Scans `source`, through the cache.
  std::unique_ptr<Cursor> Scan(const Reader& source, Space space, KeyRange range,
                               std::size_t& open_cursors);

  /// Drops what the change makes untrue.
  void Forget(const Change& change);

  std::size_t used_bytes() const { return used_bytes_; }
  /// How many scans have gone to the source.
  std::uint64_t misses() const { return misses_; }

 private:
  class RunCursor;
  using Runs = std::map<std::string, std::shared_ptr<Run>, std::less<>>;  // By where they begin.

  void Keep(Space space, const std::shared_ptr<Run>& run);
  void MakeRoomFor(std::size_t bytes);

  std::size_t capacity_bytes_;
  std::size_t used_bytes_ = 0;
  std::uint64_t misses_ = 0;
  std::map<Space, Runs> runs_;
  // Where the hand stands; with no key, at the end of the space.
  Space hand_space_ = kDefaultSpace;
  std::optional<std::string> hand_key_;
};

}  // namespace gemel::storage
