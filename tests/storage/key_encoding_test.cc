#include "storage/key_encoding.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <compare>

#include "base/random.h"
#include "storage/key_range.h"

namespace gemel::storage {
namespace {

/// A key of three parts, of which the middle one descends.
struct Parts {
  std::string name;
  std::int32_t rank;
  double score;

  std::string Encode() const {
    std::string key;
    AppendKeyBytes(key, name);
    const std::size_t rank_start = key.size();
    AppendKeyInteger(key, rank);
    InvertKeyFrom(key, rank_start);
    AppendKeyDouble(key, score);
    return key;
  }

  bool operator<(const Parts& other) const {
    if (name != other.name) return name < other.name;
    if (rank != other.rank) return rank > other.rank;
    return std::strong_order(score, other.score) < 0;
  }
};

std::string AnyBytes(Random& random) {
  constexpr std::array kBytes{'\0', '\1', '\xfe', '\xff'};
  std::string bytes(random.Below(4), '\0');
  for (char& byte : bytes) byte = kBytes[random.Below(kBytes.size())];
  return bytes;
}

Parts AnyParts(Random& random) {
  constexpr std::array kRanks{INT32_MIN, -256, -1, 0, 255, INT32_MAX};
  constexpr std::array kScores{-HUGE_VAL, -2.5, -5e-324, -0.0, 0.0, 1.0, 1e300, HUGE_VAL};
  return {random.OneIn(2) ? "" : AnyBytes(random), kRanks[random.Below(kRanks.size())],
          kScores[random.Below(kScores.size())]};
}

TEST(KeyEncoding, KeysSortAsTheirPartsDoAndReadBack) {
  SeededRandom random(1);
  for (int round = 0; round < 20000; ++round) {
    const Parts left = AnyParts(random);
    const Parts right = AnyParts(random);
    const std::string key = left.Encode();
    ASSERT_EQ(key < right.Encode(), left < right) << "round " << round;

    KeyReader reader(key);
    ASSERT_EQ(reader.ReadBytes(), left.name);
    ASSERT_EQ(reader.ReadInteger<std::int32_t>(Order::kDescending), left.rank);
    ASSERT_EQ(reader.ReadDouble(), left.score);
    ASSERT_EQ(reader.rest(), "");
  }
}

TEST(KeyEncoding, InvertedBytesSortBackwardsAndReadBack) {
  const auto descending = [](std::string_view bytes) {
    std::string key;
    AppendKeyBytes(key, bytes);
    InvertKeyFrom(key, 0);
    return key;
  };
  SeededRandom random(2);
  for (int round = 0; round < 5000; ++round) {
    const std::string left = AnyBytes(random);
    const std::string right = AnyBytes(random);
    ASSERT_EQ(descending(left) < descending(right), left > right) << "round " << round;
    ASSERT_EQ(KeyReader(descending(left)).ReadBytes(Order::kDescending), left);
  }
}

TEST(KeyRange, WithPrefixHoldsExactlyTheKeysThatStartSo) {
  SeededRandom random(3);
  for (int round = 0; round < 5000; ++round) {
    const std::string prefix = AnyBytes(random);
    const std::string key = AnyBytes(random);
    ASSERT_EQ(KeyRange::WithPrefix(prefix).Contains(key), key.starts_with(prefix));
  }
}

}  // namespace
}  // namespace gemel::storage
