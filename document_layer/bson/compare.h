// MongoDB's one order over all values, in two forms that always agree: a comparison, and keys whose
// bytes sort in that order.
//
// Values order first by the rank of their type. All numbers share a rank and compare by their exact
// value, so 1, 1.0 and a decimal 1 are equal; NaN equals itself and is below every other number.
// Documents compare field by field: by rank, then name, then value.
//
// A key is the rank and then:
//
//   number     the greatest double not above it; then 00, or if it is not that double, 01 and its
//              decimal exponent and 34 digits
//   string     its bytes, or the collator's key for them, escaped as in storage/key_encoding.h
//   document   rank, name and value of each field, then 00 (an array leaves out the names)
//
// No key is a prefix of another, so keys can be joined for a compound index and inverted for a
// descending one. Equal values have equal keys, which also makes keys the way to hash a value.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "document_layer/bson/value.h"

namespace gemel::document::bson {

/// A language's order for strings. Wherever one is passed, null means plain byte order.
class Collator {
 public:
  virtual ~Collator() = default;
  virtual std::weak_ordering Compare(std::string_view left, std::string_view right) const = 0;
  /// Bytes that sort as Compare sorts the text.
  virtual std::string Key(std::string_view text) const = 0;
  /// The collation document with every option spelled out. Equal ones mean equal collators.
  virtual Document specification() const = 0;
};

/// These numbers are stored in index keys. The gaps leave room for new types.
enum class Rank : std::uint8_t {
  kMinKey = 10,
  kUndefined = 15,  // A missing value too.
  kNull = 20,
  kNumber = 30,
  kString = 60,
  kDocument = 70,
  kArray = 80,
  kBinary = 90,
  kObjectId = 100,
  kBool = 110,
  kDate = 120,
  kTimestamp = 130,
  kRegex = 140,
  kDbPointer = 150,
  kCode = 160,
  kCodeWithScope = 170,
  kMaxKey = 240,
};

Rank RankOf(Type type);

std::weak_ordering Compare(Value left, Value right, const Collator* collator = nullptr);

inline bool Equal(Value left, Value right, const Collator* collator = nullptr) {
  return Compare(left, right, collator) == 0;
}

/// Compare, for the standard algorithms.
struct Less {
  const Collator* collator = nullptr;
  bool operator()(Value left, Value right) const { return Compare(left, right, collator) < 0; }
};

void AppendKey(std::string& key, Value value, const Collator* collator = nullptr);

/// The size of the key at the front of `keys`. `inverted` says that its bits were flipped.
std::size_t KeySize(std::string_view keys, bool inverted);

class Arena;

/// Whether ValueOfKey can give this value back, bit for bit, from its key and its type.
bool KeyIsLossless(Value value, const Collator* collator);
Value ValueOfKey(std::string_view key, Type type, Arena& arena);

}  // namespace gemel::document::bson
