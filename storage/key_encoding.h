// Turns values into bytes that sort as the values do.
//
// An engine only compares bytes, so a key made of several parts must be built such that comparing
// the bytes compares the parts in turn. Each encoding here keeps its type's order, and none is a
// prefix of another of its type. So parts can be joined, and inverting a part's bits reverses it.
//
//   unsigned integer   big-endian
//   signed integer     the same with the sign bit flipped, which puts negative numbers first
//   double             sign bit flipped if positive, all bits if negative: IEEE 754's total order
//   bytes              each 00 written as 00 ff, and 00 00 at the end
#pragma once

#include <concepts>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/check.h"

namespace gemel::storage {

template <std::integral T>
void AppendKeyInteger(std::string& key, T value) {
  // The least value of a type is its sign bit alone, or zero.
  AppendBig<T>(key, value ^ std::numeric_limits<T>::min());
}

/// -0.0 sorts before 0.0, and a NaN by its bits. A caller that wants them equal normalises first.
void AppendKeyDouble(std::string& key, double value);

void AppendKeyBytes(std::string& key, std::string_view bytes);

/// Makes the parts appended since `key` had the size `part_start` sort in descending order.
void InvertKeyFrom(std::string& key, std::size_t part_start);

enum class Order : bool { kAscending, kDescending };

/// Takes apart a key that the functions above built. Each call consumes one part.
class KeyReader {
 public:
  explicit KeyReader(std::string_view key) : rest_(key) {}

  template <std::integral T>
  T ReadInteger(Order order = Order::kAscending) {
    Check(rest_.size() >= sizeof(T), "a key holds the integer that its layout promises");
    const T value = LoadBig<T>(rest_.data()) ^ std::numeric_limits<T>::min();
    rest_.remove_prefix(sizeof(T));
    return order == Order::kAscending ? value : static_cast<T>(~value);
  }

  double ReadDouble(Order order = Order::kAscending);
  std::string ReadBytes(Order order = Order::kAscending);

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace gemel::storage
