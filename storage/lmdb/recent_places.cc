#include "storage/lmdb/recent_places.h"

#include <algorithm>
#include <utility>

namespace gemel::storage::lmdb {

// Asks for all of a short entry at once, so that one wait for memory serves its key and its value.
void RecentPlaces::Place::Prefetch() const {
  constexpr std::size_t kLineSize = 64;
  constexpr std::size_t kMostBytes = 2048;
  __builtin_prefetch(key);
  for (std::size_t at = 0; at < std::min<std::size_t>(value_size, kMostBytes); at += kLineSize) {
    __builtin_prefetch(value + at);
  }
}

// Keys that count up get slots side by side, so a reader that goes through them can be foreseen.
RecentPlaces::Place& RecentPlaces::PlaceFor(std::string_view key) {
  const std::size_t stem = std::hash<std::string_view>()(key.substr(0, key.size() - 1));
  const std::size_t slot = (stem + static_cast<unsigned char>(key.back())) % kSlots;
  const bool follows_last = slot == std::exchange(last_slot_, slot) + 1;
  places_[follows_last ? (slot + kSlotsAhead) % kSlots : slot].Prefetch();
  return places_[slot];
}

std::optional<std::string_view> RecentPlaces::Get(const Tree& tree, std::string_view key) {
  if (++reads_ < kReadsBeforeKeeping || key.empty() || key.size() > kChunkSize)
    return tree.Get(key);
  if (!places_) places_.reset(static_cast<Place*>(std::calloc(kSlots, sizeof(Place))));
  if (!places_) throw std::bad_alloc();

  Place& place = PlaceFor(key);
  if (place.generation != generation_ || place.root != tree.root ||
      std::string_view(place.key, place.key_size) != key) {
    MDB_val stored_key = ToValue(key);
    MDB_val value{};
    const CursorHandle cursor = OpenCursor(tree.transaction, tree.root);
    // Unlike mdb_get, this also says where the key itself is stored.
    if (!Found(mdb_cursor_get(cursor.get(), &stored_key, &value, MDB_SET_KEY))) return std::nullopt;
    place = {.key = ToView(stored_key).data(),
             .value = ToView(value).data(),
             .value_size = static_cast<std::uint32_t>(value.mv_size),
             .key_size = static_cast<std::uint16_t>(key.size()),
             .root = static_cast<std::uint16_t>(tree.root),
             .generation = generation_};
  }
  return std::string_view(place.value, place.value_size);
}

void RecentPlaces::ForgetAll() {
  ++generation_;
  reads_ = 0;
}

}  // namespace gemel::storage::lmdb
