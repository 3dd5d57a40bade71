#include "document_layer/aggregate/value_table.h"

#include <xxhash.h>

#include <utility>

namespace gemel::document {
namespace {

/// Each step can be undone, so no two numbers have the same result.
std::uint64_t Permute(std::uint64_t number) {
  constexpr std::uint64_t kOddFactor = 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio.
  constexpr int kHalf = 32;
  number = (number ^ number >> kHalf) * kOddFactor;
  return number ^ number >> kHalf;
}

}  // namespace

ValueTable::Slot& ValueTable::Probe(bson::Value value) {
  key_.clear();
  const std::optional<std::int64_t> whole =
      value.is_integer() ? value.integer() : value.ExactInteger();
  if (!whole) AppendKey(key_, value, collator_);
  const std::uint64_t hash = whole ? Permute(*whole) : XXH3_64bits(key_.data(), key_.size());
  const auto key_of = [this](std::size_t number) {
    return std::string_view(keys_).substr(key_ends_[number],
                                          key_ends_[number + 1] - key_ends_[number]);
  };
  for (std::size_t at = hash;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.number == kFree) return slot = {.hash = hash, .has_key = !whole};
    if (slot.hash == hash && (whole ? !slot.has_key : key_of(slot.number) == key_)) return slot;
  }
}

std::size_t ValueTable::Add(bson::Value value) {
  Slot& slot = Probe(value);
  if (slot.number != kFree) return slot.number;
  slot.number = size();
  key_ends_.push_back(keys_.append(key_).size());
  if (size() > slots_.size() / 2) Grow();
  return size() - 1;
}

std::optional<std::size_t> ValueTable::Find(bson::Value value) {
  const Slot& slot = Probe(value);
  return slot.number == kFree ? std::nullopt : std::optional<std::size_t>(slot.number);
}

void ValueTable::Grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
    if (slot.number == kFree) continue;
    std::size_t at = slot.hash;
    while (slots_[at & (slots_.size() - 1)].number != kFree) ++at;
    slots_[at & (slots_.size() - 1)] = slot;
  }
}

}  // namespace gemel::document
