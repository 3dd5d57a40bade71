#include "storage/lmdb/recent_places.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace gemel::storage::lmdb {
namespace {

/// A short value lies right after its key. A long one has pages of its own, and is not kept.
bool IsShort(std::string_view key, std::string_view value) {
  return key.data() + key.size() == value.data();
}

}  // namespace

void RecentPlaces::Place::Prefetch() const { lmdb::Prefetch(key, key_size + value_size); }

// Keys that count up get slots side by side. So they do not take one another's, and a reader that
// goes through them can be foreseen.
std::size_t RecentPlaces::SlotOf(std::string_view key) {
  constexpr std::size_t kCounterBytes = 3;
  const std::string_view stem = key.substr(0, key.size() - std::min(key.size(), kCounterBytes));
  std::size_t counter = 0;
  for (const unsigned char byte : key.substr(stem.size())) counter = counter << CHAR_BIT | byte;
  return (std::hash<std::string_view>()(stem) + counter) % kSlots;
}

std::optional<std::string_view> RecentPlaces::Recall(const Tree& tree, std::string_view key) {
  const std::size_t slot = SlotOf(key);
  const bool follows_last = slot == std::exchange(last_slot_, slot) + 1;
  places_[follows_last ? slot + kSlotsAhead : slot].Prefetch();
  const Place& place = places_[slot];
  if (place.generation != generation_ || place.root != tree.root ||
      std::string_view(place.key, place.key_size) != key) {
    return std::nullopt;
  }
  return std::string_view(place.key + place.key_size, place.value_size);
}

void RecentPlaces::Keep(const Tree& tree, std::string_view key, std::string_view value) {
  places_[SlotOf(key)] = {.key = key.data(),
                          .key_size = static_cast<std::uint16_t>(key.size()),
                          .value_size = static_cast<std::uint16_t>(value.size()),
                          .root = static_cast<std::uint16_t>(tree.root),
                          .generation = generation_};
}

void RecentPlaces::KeepRestOfPage(const Tree& tree, MDB_cursor* finger, const char* entry) {
  MDB_val key{};
  MDB_val value{};
  for (int left = kMostNeighbours; left > 0; --left) {
    if (!Found(mdb_cursor_get(finger, &key, &value, MDB_NEXT))) return;
    if (PageOf(ToView(key).data()) != PageOf(entry)) return;
    if (IsShort(ToView(key), ToView(value))) Keep(tree, ToView(key), ToView(value));
  }
}

std::optional<std::string_view> RecentPlaces::Get(const Tree& tree, MDB_cursor* finger,
                                                  std::string_view key) {
  if (key.empty() || key.size() > kChunkSize) return tree.Get(key);
  const bool is_keeping = ++reads_ >= kReadsBeforeKeeping;
  if (is_keeping) {
    if (const std::optional<std::string_view> value = Recall(tree, key)) return value;
  }

  MDB_val stored_key = ToValue(key);
  MDB_val stored_value{};
  // Unlike MDB_SET, this also says where the key itself is stored.
  if (!Found(mdb_cursor_get(finger, &stored_key, &stored_value, MDB_SET_KEY))) return std::nullopt;
  const std::string_view value = ToView(stored_value);
  if (!IsShort(ToView(stored_key), value)) return value;
  Prefetch(value.data(), value.size());
  if (is_keeping) Keep(tree, ToView(stored_key), value);
  if (reads_ >= kReadsBeforeNeighbours) KeepRestOfPage(tree, finger, ToView(stored_key).data());
  return value;
}

void RecentPlaces::Foresee(std::span<const std::string> keys) {
  if (reads_ < kReadsBeforeKeeping) return;
  for (const std::string& key : keys) __builtin_prefetch(&places_[SlotOf(key)]);
  for (const std::string& key : keys) places_[SlotOf(key)].Prefetch();
}

void RecentPlaces::ForgetAll() {
  if (std::exchange(reads_, 0) < kReadsBeforeKeeping) return;
  if (++generation_ == 0) *this = {};  // Or a place of long ago would pass for a new one.
}

}  // namespace gemel::storage::lmdb
