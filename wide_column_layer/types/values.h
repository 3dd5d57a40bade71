// Checking serialized values, and taking apart and putting together those that have parts.
//
//   list, set     an [int] n, then n [bytes]
//   map           an [int] n, then a key and a value, each [bytes], n times
//   tuple, user   one [bytes] for each field; fields may be null, and missing at the end
//   vector        the elements end to end; each after its size (a vint) unless the size is fixed
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wide_column_layer/types/notation.h"
#include "wide_column_layer/types/type.h"

namespace gemel::wide_column {

bool IsUtf8(std::string_view bytes);

/// Throws unless `value` is one of `type`. Everything that is stored has passed this check.
void Validate(const Type& type, std::string_view value);

/// The parts of a value that is not native. A map's keys and values alternate, and fields that are
/// missing at the end are given as null.
std::vector<Value> Unpack(const Type& type, std::string_view value);

/// The inverse of Unpack. Sorts the elements of a set or map, and drops those that repeat.
std::string Pack(const Type& type, std::span<const Value> parts);

/// The type of what Unpack gives at `index`.
inline const Type& PartType(const Type& type, std::size_t index) {
  return *type.parts[index % type.parts.size()];
}

/// Cassandra's variable-length integer: the first byte's leading ones count the bytes after it.
void AppendVint(std::string& out, std::uint64_t number);
std::uint64_t ReadVint(NotationReader& reader);

/// Reads a big-endian signed integer of one to eight bytes. Zero bytes give 0.
std::int64_t ToInteger(std::string_view value);

/// Serializes the low bytes of `number` as a type whose values are integers of a fixed size.
std::string FromInteger(TypeKind kind, std::int64_t number);

inline std::string_view FromBool(bool truth) { return {truth ? "\1" : "\0", 1}; }

}  // namespace gemel::wide_column
