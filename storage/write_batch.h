// A list of changes that an engine applies together.
//
// The changes lie end to end in one buffer, so a batch that is cleared and reused allocates
// nothing:
//
//   kind (1 byte)  space (4)  key size (4)  value size (4)  key  value
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include "storage/key_range.h"

namespace gemel::storage {

/// One of an engine's ordered maps: a column family in RocksDB, a named database in LMDB. The
/// number comes from Engine::OpenSpace and may differ after a reopen, so never store it.
enum class Space : std::uint32_t {};

/// Every engine has this space from the start.
inline constexpr Space kDefaultSpace{0};

struct Change {
  enum class Kind : char { kPut, kMerge, kErase, kEraseRange };

  Kind kind;
  Space space;
  std::string_view key;    // For kEraseRange, the range's begin.
  std::string_view value;  // For kEraseRange, the range's end.
};

class WriteBatch {
 public:
  class Iterator {
   public:
    explicit Iterator(std::string_view rest) : rest_(rest) {}
    Change operator*() const;
    Iterator& operator++();
    bool operator==(std::default_sentinel_t) const { return rest_.empty(); }

   private:
    std::string_view rest_;
  };

  void Put(Space space, std::string_view key, std::string_view value);

  /// Combines `operand` with the key's value through the engine's MergeFunction. On a key with no
  /// value it acts as Put. An LSM engine does this without reading.
  void Merge(Space space, std::string_view key, std::string_view operand);

  /// Erasing a key that is not there does nothing.
  void Erase(Space space, std::string_view key);

  /// The range must have an end.
  void EraseRange(Space space, const KeyRange& range);

  void Append(const WriteBatch& later) { bytes_ += later.bytes_; }
  void Clear() { bytes_.clear(); }

  bool empty() const { return bytes_.empty(); }
  std::size_t size_bytes() const { return bytes_.size(); }
  Iterator begin() const { return Iterator(bytes_); }
  std::default_sentinel_t end() const { return {}; }

 private:
  void Add(const Change& change);

  std::string bytes_;
};

}  // namespace gemel::storage
