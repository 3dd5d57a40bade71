#include "storage/cache/value_cache.h"

#include <array>
#include <utility>

#include "base/bytes.h"

namespace gemel::storage {
namespace {

std::size_t Weight(std::string_view name, std::string_view value) {
  constexpr std::size_t kBookkeepingBytes = 128;
  return kBookkeepingBytes + name.size() + value.size();
}

}  // namespace

std::optional<std::string_view> ValueCache::Get(const Reader& source, Space space,
                                                std::string_view key) {
  const std::string& name = NameOf(space, key);
  if (const auto found = entries_.find(name); found != entries_.end()) {
    found->second.was_read = true;
    found->second.is_written_last = false;
    return found->second.value;
  }

  ++misses_;
  const std::optional<std::string_view> value = source.Get(space, key);
  if (!value || Weight(name, *value) > capacity_bytes_ || !HasMissedBefore(name)) return value;
  MakeRoomFor(Weight(name, *value));
  used_bytes_ += Weight(name, *value);
  entries_.emplace(name, Entry{std::string(*value)});
  return value;
}

bool ValueCache::HasMissedBefore(const std::string& name) {
  // About a slot for each small entry that the cache could hold.
  constexpr std::size_t kBytesPerSlot = 512;
  if (missed_.empty()) missed_.resize(1 + capacity_bytes_ / kBytesPerSlot);
  const std::size_t hash = entries_.hash_function()(name);
  const auto mark = static_cast<std::uint16_t>(hash / missed_.size());
  return std::exchange(missed_[hash % missed_.size()], mark) == mark;
}

void ValueCache::MakeRoomFor(std::size_t bytes) {
  while (used_bytes_ + bytes > capacity_bytes_) {
    hand_ = (hand_ + 1) % entries_.bucket_count();
    for (auto next = entries_.begin(hand_); next != entries_.end(hand_);) {
      auto& [name, entry] = *next++;
      if (std::exchange(entry.was_read, false)) continue;
      used_bytes_ -= Weight(name, entry.value);
      entries_.erase(entries_.find(name));
    }
  }
}

void ValueCache::Follow(const Change& change) {
  if (entries_.empty()) return;
  if (change.kind == Change::Kind::kEraseRange) {
    // A hash table cannot find a range.
    *this = ValueCache(capacity_bytes_, merge_);
    return;
  }
  const auto found = entries_.find(NameOf(change.space, change.key));
  if (found == entries_.end()) return;
  auto& [name, entry] = *found;
  used_bytes_ -= Weight(name, entry.value);
  if (change.kind == Change::Kind::kErase || std::exchange(entry.is_written_last, true)) {
    entries_.erase(found);
    return;
  }
  const std::array<std::string_view, 2> versions{entry.value, change.value};
  entry.value = change.kind == Change::Kind::kMerge ? merge_(versions) : std::string(change.value);
  entry.value.shrink_to_fit();
  used_bytes_ += Weight(name, entry.value);
  MakeRoomFor(0);
}

const std::string& ValueCache::NameOf(Space space, std::string_view key) {
  name_.clear();
  AppendLittle(name_, static_cast<std::uint32_t>(space));
  return name_.append(key);
}

}  // namespace gemel::storage
