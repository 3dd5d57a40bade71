#include "wide_column_layer/types/values.h"

#include <algorithm>
#include <bit>
#include <map>

#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/ordering.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

constexpr std::size_t kIpv4Size = 4;
constexpr std::size_t kIpv6Size = 16;

bool IsAscii(std::string_view bytes) {
  // No early exit, and a word at a time: nearly all text passes, and this is on every write's path.
  constexpr std::uint64_t kHighBits = 0x8080808080808080;
  std::uint64_t seen = 0;
  for (; bytes.size() >= sizeof seen; bytes.remove_prefix(sizeof seen)) {
    seen |= LoadLittle<std::uint64_t>(bytes.data());
  }
  for (const char byte : bytes) seen |= static_cast<std::uint8_t>(byte);
  return (seen & kHighBits) == 0;
}

// The size of the elements that a vector stores without their sizes, or 0. A few types whose size
// never varies are not counted as fixed, by an accident of Cassandra's history.
std::size_t FixedSize(const Type& type) {
  switch (type.kind) {
    case kVector:
      return FixedSize(*type.parts[0]) * type.dimension;
    case kTinyint:
    case kSmallint:
    case kDate:
    case kTime:
      return 0;
    default:
      return type.is_native() ? InfoOf(type.kind).size : 0;
  }
}

bool IsValidNative(TypeKind kind, std::string_view value) {
  switch (kind) {
    case kText:
      return IsUtf8(value);
    case kAscii:
      return IsAscii(value);
    case kBlob:
    case kVarint:
      return true;
    case kDecimal:
      return value.empty() || value.size() >= sizeof(std::int32_t);
    case kInet:
      return value.empty() || value.size() == kIpv4Size || value.size() == kIpv6Size;
    case kDuration:
      return Duration::Deserialize(value).IsValid();
    case kTimeuuid:
      return value.empty() || (value.size() == kUuidSize && UuidVersion(value) == 1);
    case kTinyint:
    case kSmallint:
    case kDate:
    case kTime:
      // These are younger than the custom of accepting zero bytes.
      return value.size() == InfoOf(kind).size;
    default:
      return value.empty() || value.size() == InfoOf(kind).size;
  }
}

// Sorts the elements of a set, or the entries of a map. Of equal keys, a map keeps the last value.
std::vector<Value> SortedByKey(const Type& type, std::span<const Value> parts) {
  const std::size_t stride = type.parts.size();
  std::map<std::string, std::pair<Value, Value>> entries;
  for (std::size_t i = 0; i < parts.size(); i += stride) {
    const auto entry = entries.try_emplace(SortKey(*type.parts[0], parts[i]), parts[i], Value());
    entry.first->second.second = parts[i + stride - 1];
  }
  std::vector<Value> sorted;
  for (const auto& [sort_key, entry] : entries) {
    sorted.push_back(entry.first);
    if (type.kind == kMap) sorted.push_back(entry.second);
  }
  return sorted;
}

}  // namespace

bool IsUtf8(std::string_view bytes) {
  if (IsAscii(bytes)) return true;
  constexpr std::array<char32_t, 5> kLeastOfSize = {0, 0, 0x80, 0x800, 0x10000};
  constexpr char32_t kLastCodePoint = 0x10FFFF;
  while (!bytes.empty()) {
    const auto lead = static_cast<std::uint8_t>(bytes.front());
    const std::size_t ones = std::countl_one(lead);
    if (ones == 1 || ones >= kLeastOfSize.size() || ones > bytes.size()) return false;
    char32_t code_point = lead & (0x7F >> ones);
    for (std::size_t i = 1; i < ones; ++i) {
      if ((bytes[i] & 0xC0) != 0x80) return false;
      code_point = code_point << 6 | (bytes[i] & 0x3F);
    }
    if (code_point < kLeastOfSize[ones] || code_point > kLastCodePoint) return false;
    bytes.remove_prefix(std::max<std::size_t>(ones, 1));
  }
  return true;
}

void Validate(const Type& type, std::string_view value) {
  if (type.is_native()) {
    if (IsValidNative(type.kind, value)) return;
    throw Invalid("These {} bytes are not a valid {}", value.size(), TypeName(type));
  }
  const std::vector<Value> parts = Unpack(type, value);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i]) {
      Validate(PartType(type, i), *parts[i]);
    } else if (!type.has_fields()) {
      throw Invalid("null is not supported inside collections");
    }
  }
}

std::vector<Value> Unpack(const Type& type, std::string_view value) {
  NotationReader reader(value);
  std::vector<Value> parts;
  if (type.has_fields()) {
    parts.resize(type.parts.size());
    for (Value& field : parts) {
      if (!reader.empty()) field = reader.ReadBytes();
    }
  } else if (type.kind == kVector) {
    const std::size_t size = FixedSize(*type.parts[0]);
    while (parts.size() < type.dimension) {
      parts.emplace_back(reader.Take(size > 0 ? size : ReadVint(reader)));
    }
  } else {
    const std::size_t count = reader.Read<std::uint32_t>() * type.parts.size();
    while (parts.size() < count) parts.push_back(reader.ReadBytes());
  }
  if (!reader.empty()) throw Invalid("Unexpected bytes after a value of {}", TypeName(type));
  return parts;
}

std::string Pack(const Type& type, std::span<const Value> parts) {
  if (!type.has_fields() && std::ranges::count(parts, Value()) > 0) {
    throw Invalid("null is not supported inside collections");
  }
  std::string packed;
  if (type.kind == kVector) {
    const std::size_t size = FixedSize(*type.parts[0]);
    for (const Value& element : parts) {
      if (size == 0) AppendVint(packed, element->size());
      if (size > 0 && element->size() != size) throw Invalid("A vector's element cannot be empty");
      packed.append(*element);
    }
    return packed;
  }
  std::vector<Value> sorted;
  if (type.kind == kSet || type.kind == kMap) parts = sorted = SortedByKey(type, parts);
  if (type.is_collection()) AppendInt(packed, parts.size() / type.parts.size());
  for (const Value& part : parts) AppendBytes(packed, part);
  return packed;
}

void AppendVint(std::string& out, std::uint64_t number) {
  constexpr int kMaxExtraBytes = 8;
  const int extra = std::min<int>((std::bit_width(number | 1) - 1) / 7, kMaxExtraBytes);
  const std::uint64_t high_bits = extra < kMaxExtraBytes ? number >> (8 * extra) : 0;
  out.push_back(static_cast<char>(~(0xFF >> extra) | high_bits));
  out.append(Serialize(number), sizeof number - extra);
}

std::uint64_t ReadVint(NotationReader& reader) {
  const std::uint8_t first = reader.ReadByte();
  const int extra = std::countl_one(first);
  std::uint64_t number = first & (0xFF >> extra);
  for (int i = 0; i < extra; ++i) number = number << 8 | reader.ReadByte();
  return number;
}

std::int64_t ToInteger(std::string_view value) {
  std::uint64_t bits = !value.empty() && static_cast<std::int8_t>(value.front()) < 0 ? ~0ULL : 0;
  for (const char byte : value) bits = bits << 8 | static_cast<std::uint8_t>(byte);
  return static_cast<std::int64_t>(bits);
}

std::string FromInteger(TypeKind kind, std::int64_t number) {
  return Serialize(number).substr(sizeof number - InfoOf(kind).size);
}

}  // namespace gemel::wide_column
