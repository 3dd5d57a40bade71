// The first half of the 128-bit MurmurHash3 for x64, with seed 0. No library will do, because
// Cassandra takes the bytes after the last whole block as signed, and the published hash does not.
#include "wide_column_layer/rows/token.h"

#include <array>
#include <bit>

#include "base/bytes.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

constexpr std::size_t kWordSize = sizeof(std::uint64_t);
constexpr std::uint64_t kC1 = 0x87c37b91114253d5;
constexpr std::uint64_t kC2 = 0x4cf5ad432745937f;

std::uint64_t ScrambleFirst(std::uint64_t word) { return std::rotl(word * kC1, 31) * kC2; }
std::uint64_t ScrambleSecond(std::uint64_t word) { return std::rotl(word * kC2, 33) * kC1; }

std::uint64_t Avalanche(std::uint64_t hash) {
  hash = (hash ^ hash >> 33) * 0xff51afd7ed558ccd;
  hash = (hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53;
  return hash ^ hash >> 33;
}

}  // namespace

Token TokenOf(std::string_view partition_key) {
  if (partition_key.empty()) return kMinimumToken;
  std::uint64_t h1 = 0;
  std::uint64_t h2 = 0;
  std::string_view rest = partition_key;
  for (; rest.size() >= 2 * kWordSize; rest.remove_prefix(2 * kWordSize)) {
    h1 ^= ScrambleFirst(LoadLittle<std::uint64_t>(rest.data()));
    h1 = (std::rotl(h1, 27) + h2) * 5 + 0x52dce729;
    h2 ^= ScrambleSecond(LoadLittle<std::uint64_t>(rest.data() + kWordSize));
    h2 = (std::rotl(h2, 31) + h1) * 5 + 0x38495ab5;
  }

  std::array<std::uint64_t, 2> tail{};
  for (std::size_t i = 0; i < rest.size(); ++i) {
    const auto sign_extended = static_cast<std::uint64_t>(ToInteger(rest.substr(i, 1)));
    tail[i / kWordSize] ^= sign_extended << (8 * (i % kWordSize));
  }
  h1 ^= ScrambleFirst(tail[0]) ^ partition_key.size();
  h2 ^= ScrambleSecond(tail[1]) ^ partition_key.size();
  h1 += h2;
  h2 += h1;

  const auto token = static_cast<Token>(Avalanche(h1) + Avalanche(h2));
  return token == kMinimumToken ? std::numeric_limits<Token>::max() : token;
}

}  // namespace gemel::wide_column
