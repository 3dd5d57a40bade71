// The building blocks of the native protocol, named as in section 3 of its specification. Frames
// are made of them, and so are the values of collections and tuples.
//
//   [short], [int], [long]   big-endian
//   [string]                 a [short] n, then n bytes
//   [bytes]                  an [int] n, then n bytes; null if n is negative
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "wide_column_layer/error.h"
#include "wide_column_layer/types/type.h"

namespace gemel::wide_column {

template <Number T>
std::string Serialize(T number) {
  std::string bytes;
  AppendBig(bytes, number);
  return bytes;
}

inline void AppendShort(std::string& out, std::size_t n) {
  AppendBig(out, static_cast<std::uint16_t>(n));
}

inline void AppendInt(std::string& out, std::int64_t n) {
  AppendBig(out, static_cast<std::int32_t>(n));
}

/// Cuts off what a [short] cannot count.
inline void AppendString(std::string& out, std::string_view text) {
  text = text.substr(0, UINT16_MAX);
  AppendShort(out, text.size());
  out.append(text);
}

inline void AppendBytes(std::string& out, const Value& value) {
  AppendInt(out, value ? static_cast<std::int64_t>(value->size()) : -1);
  if (value) out.append(*value);
}

/// Describes a type as result metadata does: an [option]. Only version 5 knows durations.
void AppendType(std::string& out, const Type& type, bool knows_durations);

/// Consumes bytes that came from outside. Running out of them throws an error with the given code.
class NotationReader {
 public:
  explicit NotationReader(std::string_view bytes, ErrorCode code = ErrorCode::kInvalid)
      : rest_(bytes), code_(code) {}

  std::string_view Take(std::size_t size) {
    if (size > rest_.size()) [[unlikely]] {
      FailToTake(size);
    }
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <Number T>
  T Read() {
    return LoadBig<T>(Take(sizeof(T)).data());
  }

  std::uint8_t ReadByte() { return Read<std::uint8_t>(); }
  std::uint16_t ReadShort() { return Read<std::uint16_t>(); }
  std::int32_t ReadInt() { return Read<std::int32_t>(); }
  std::string_view ReadString() { return Take(ReadShort()); }
  std::string_view ReadLongString() { return Take(Read<std::uint32_t>()); }

  Value ReadBytes() {
    const std::int32_t size = ReadInt();
    return size < 0 ? Value() : Take(size);
  }

  /// The inverse of AppendType. The protocol does not say what is frozen.
  TypePtr ReadType(int depth = 0);

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

 private:
  [[noreturn]] void FailToTake(std::size_t size) const;

  std::string_view rest_;
  ErrorCode code_;
};

}  // namespace gemel::wide_column
