#include "storage/cache/value_cache.h"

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
  if (const auto found = values_.find(name); found != values_.end()) return found->second;

  const std::optional<std::string_view> value = source.Get(space, key);
  if (!value) return std::nullopt;
  if (used_bytes_ + Weight(name, *value) > capacity_bytes_) Clear();
  used_bytes_ += Weight(name, *value);
  values_.emplace(name, *value);
  return value;
}

void ValueCache::Forget(const Change& change) {
  if (values_.empty()) return;
  // A hash table cannot find a range.
  if (change.kind == Change::Kind::kEraseRange) return Clear();
  if (const auto entry = values_.extract(NameOf(change.space, change.key))) {
    used_bytes_ -= Weight(entry.key(), entry.mapped());
  }
}

const std::string& ValueCache::NameOf(Space space, std::string_view key) {
  name_.clear();
  AppendLittle(name_, static_cast<std::uint32_t>(space));
  return name_.append(key);
}

void ValueCache::Clear() {
  values_ = decltype(values_)();
  used_bytes_ = 0;
}

}  // namespace gemel::storage
