#include "storage/write_batch.h"

#include <array>

#include "base/bytes.h"
#include "base/check.h"

namespace gemel::storage {
namespace {

constexpr std::size_t kSpaceAt = 1;
constexpr std::size_t kKeySizeAt = 5;
constexpr std::size_t kValueSizeAt = 9;
constexpr std::size_t kHeaderSize = 13;

}  // namespace

Change WriteBatch::Iterator::operator*() const {
  const char* header = rest_.data();
  const std::string_view key(header + kHeaderSize, LoadLittle<std::uint32_t>(header + kKeySizeAt));
  return {.kind = static_cast<Change::Kind>(header[0]),
          .space = Space{LoadLittle<std::uint32_t>(header + kSpaceAt)},
          .key = key,
          .value = {key.data() + key.size(), LoadLittle<std::uint32_t>(header + kValueSizeAt)}};
}

WriteBatch::Iterator& WriteBatch::Iterator::operator++() {
  const Change change = **this;
  rest_.remove_prefix(kHeaderSize + change.key.size() + change.value.size());
  return *this;
}

void WriteBatch::Put(Space space, std::string_view key, std::string_view value) {
  Add({Change::Kind::kPut, space, key, value});
}

void WriteBatch::Merge(Space space, std::string_view key, std::string_view operand) {
  Add({Change::Kind::kMerge, space, key, operand});
}

void WriteBatch::Erase(Space space, std::string_view key) {
  Add({Change::Kind::kErase, space, key, {}});
}

void WriteBatch::EraseRange(Space space, const KeyRange& range) {
  Check(!range.end.empty(), "an erased range has an end");
  if (range.begin < range.end) Add({Change::Kind::kEraseRange, space, range.begin, range.end});
}

void WriteBatch::Add(const Change& change) {
  Check(!change.key.empty() || change.kind == Change::Kind::kEraseRange, "keys are not empty");
  std::array<char, kHeaderSize> header{static_cast<char>(change.kind)};
  StoreLittle(&header[kSpaceAt], static_cast<std::uint32_t>(change.space));
  StoreLittle(&header[kKeySizeAt], static_cast<std::uint32_t>(change.key.size()));
  StoreLittle(&header[kValueSizeAt], static_cast<std::uint32_t>(change.value.size()));
  bytes_.append(header.data(), header.size()).append(change.key).append(change.value);
}

}  // namespace gemel::storage
