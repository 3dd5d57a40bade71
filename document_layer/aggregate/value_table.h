// The hash table of $group and $lookup. It only numbers the distinct values, from zero in the order
// in which they come, and its users keep what they know of each in vectors.
//
// Values that compare equal have one number, so most are found by their key (bson/compare.h). Whole
// numbers, the commonest ids, need none: their hash is a permutation, so it tells them apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "document_layer/bson/compare.h"

namespace gemel::document {

class ValueTable {
 public:
  explicit ValueTable(const bson::Collator* collator) : collator_(collator) {}

  /// The value's number, which is the size before the call if the value is new.
  std::size_t Add(bson::Value value);
  std::optional<std::size_t> Find(bson::Value value);

  std::size_t size() const { return key_ends_.size() - 1; }
  std::size_t size_bytes() const {
    return slots_.size() * sizeof(Slot) + key_ends_.size() * sizeof(std::size_t) + keys_.size();
  }

 private:
  static constexpr std::uint32_t kFree = UINT32_MAX;
  static constexpr std::size_t kFirstCapacity = 64;

  struct Slot {
    std::uint64_t hash = 0;
    std::uint32_t number = kFree;
    bool has_key = false;
  };

  /// The value's slot, or else the free one for it, with the hash filled in.
  Slot& Probe(bson::Value value);
  void Grow();

  const bson::Collator* collator_;
  /// Open addressing: a value is in the first slot from its hash on. At least half are free.
  std::vector<Slot> slots_{kFirstCapacity};
  std::string keys_;  // End to end, by number.
  std::vector<std::size_t> key_ends_{0};
  std::string key_;  // Of the latest value.
};

}  // namespace gemel::document
