// Remembers where in the mapped file recently read keys lie.
//
// A walk from the root to a leaf waits for memory five or six times, which is most of the cost of
// following an index entry to its record. Between writes no page moves, so the walk's outcome can
// be kept: not the value, only its address. Any write forgets every address.
#pragma once

#include <cstdint>
#include <span>

#include "storage/lmdb/read_ahead.h"
#include "storage/lmdb/tree.h"

namespace gemel::storage::lmdb {

class RecentPlaces {
 public:
  /// As Tree::Get. The tree must be the same state of the file since the last ForgetAll.
  std::optional<std::string_view> Get(const Tree& tree, MDB_cursor* finger, std::string_view key);

  /// Asks for the memory that Get will need for those of the keys that are remembered.
  void Foresee(std::span<const std::string> keys);

  void ForgetAll();

 private:
  struct Place {
    void Prefetch() const;

    const char* key;
    std::uint16_t key_size;
    std::uint16_t value_size;
    std::uint16_t root;
    std::uint16_t generation;
  };

  static std::size_t SlotOf(std::string_view key);
  std::optional<std::string_view> Recall(const Tree& tree, std::string_view key);
  /// The key and the value must be those in the file.
  void Keep(const Tree& tree, std::string_view key, std::string_view value);
  void KeepRestOfPage(const Tree& tree, MDB_cursor* finger, const char* entry);

  // A key has one slot, and takes it from whichever key had it before.
  static constexpr std::size_t kSlots = 1 << 21;
  static constexpr std::size_t kSlotsAhead = 3;
  // After a write, reads take no slot until there have been enough to promise a gain.
  static constexpr std::uint64_t kReadsBeforeKeeping = 1000;
  // After many more, each walk also notes the keys that follow in its leaf, which saves their
  // walks.
  static constexpr std::uint64_t kReadsBeforeNeighbours = 20'000;
  static constexpr int kMostNeighbours = 16;

  SparseTable<Place, kSlots> places_;
  std::uint16_t generation_ = 1;
  std::uint64_t reads_ = 0;
  std::size_t last_slot_ = 0;
};

}  // namespace gemel::storage::lmdb
