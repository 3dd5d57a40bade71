// Numbers as bytes. Throughout Gemel, std::string and std::string_view hold raw bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace gemel {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept Number = std::is_arithmetic_v<T>;

template <Number T>
T SwapBytes(T value) {
  if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<std::uint32_t>(value)));
  } else if constexpr (sizeof(T) == 2) {
    return std::bit_cast<T>(__builtin_bswap16(std::bit_cast<std::uint16_t>(value)));
  } else {
    return value;
  }
}

// The caller of a Load or Store has checked that sizeof(T) bytes are there.

template <Number T>
T LoadLittle(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <Number T>
T LoadBig(const char* at) {
  return SwapBytes(LoadLittle<T>(at));
}

template <Number T>
void StoreLittle(char* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

template <Number T>
void StoreBig(char* at, T value) {
  StoreLittle(at, SwapBytes(value));
}

template <Number T>
void AppendLittle(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <Number T>
void AppendBig(std::string& bytes, T value) {
  AppendLittle(bytes, SwapBytes(value));
}

/// Two lower-case digits for each byte.
std::string ToHex(std::string_view bytes);

/// The inverse of ToHex, in either case. Nothing if `digits` is not pairs of hexadecimal digits.
std::optional<std::string> FromHex(std::string_view digits);

}  // namespace gemel
