// CQL's types.
//
// A value is never unpacked into a C++ object to be stored or sent. It stays in the form that the
// protocol gives it, as bytes, and its Type says how to check, order and print those bytes.
//
// A collection or user type is either frozen, and then one value like any other, or multi-cell:
// each element is a cell with a timestamp of its own, and can be written without reading the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wide_column_layer/error.h"

namespace gemel::wide_column {

/// A serialized value, or null. Zero bytes are a third thing: the "empty" value.
using Value = std::optional<std::string_view>;
using OwnedValue = std::optional<std::string>;

/// The most that one computed value, one page of a result or one statement's writes may take. Each
/// can be far larger than the request that asks for it.
inline constexpr std::size_t kMaxComputedBytes = std::size_t{256} << 20;

/// Throws if `size` is more than that.
inline void CheckComputedSize(std::size_t size, std::string_view what) {
  if (size > kMaxComputedBytes) throw Invalid("{} is over {} MiB", what, kMaxComputedBytes >> 20);
}

/// Numbered as in the native protocol, which has no number for vectors.
enum class TypeKind : std::uint16_t {
  kAscii = 0x01,
  kBigint = 0x02,
  kBlob = 0x03,
  kBoolean = 0x04,
  kCounter = 0x05,
  kDecimal = 0x06,
  kDouble = 0x07,
  kFloat = 0x08,
  kInt = 0x09,
  kTimestamp = 0x0B,
  kUuid = 0x0C,
  kText = 0x0D,
  kVarint = 0x0E,
  kTimeuuid = 0x0F,
  kInet = 0x10,
  kDate = 0x11,
  kTime = 0x12,
  kSmallint = 0x13,
  kTinyint = 0x14,
  kDuration = 0x15,
  kList = 0x20,
  kMap = 0x21,
  kSet = 0x22,
  kUser = 0x30,
  kTuple = 0x31,
  kVector = 0xFF,
};

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Type {
  TypeKind kind;
  /// A collection's or vector's element type, a map's key and value types, or the fields' types.
  std::vector<TypePtr> parts;
  bool multi_cell = false;
  std::size_t dimension = 0;  // Of a vector.

  // Of a user type.
  std::string keyspace;
  std::string name;
  std::vector<std::string> field_names;

  bool is_native() const { return kind < TypeKind::kList; }
  bool is_collection() const { return kind >= TypeKind::kList && kind <= TypeKind::kSet; }
  bool has_fields() const { return kind == TypeKind::kTuple || kind == TypeKind::kUser; }
  bool is_string() const { return kind == TypeKind::kText || kind == TypeKind::kAscii; }

  std::optional<std::size_t> FindField(std::string_view field) const;
};

/// What is known about each native type.
struct NativeTypeInfo {
  TypeKind kind;
  std::string_view name;
  std::string_view java_class;
  std::size_t size;  // 0 if it varies.
};

const std::vector<NativeTypeInfo>& NativeTypes();
const NativeTypeInfo& InfoOf(TypeKind native);
std::optional<TypeKind> NativeKindNamed(std::string_view name);

TypePtr Native(TypeKind kind);
/// A frozen list, set, map or tuple.
TypePtr Composite(TypeKind kind, std::vector<TypePtr> parts);
TypePtr VectorOf(TypePtr element, std::size_t dimension);
TypePtr WithMultiCell(const TypePtr& type, bool multi_cell);

/// The type as CQL writes it, such as `map<text, frozen<list<int>>>`.
std::string TypeName(const Type& type);

/// A name in double quotes, if CQL would not read it back without them.
std::string QuoteName(std::string_view name);
/// Whether this lower-case word cannot be a name without quotes.
bool IsReservedWord(std::string_view word);

/// Equality, whether frozen or not.
bool SameType(const Type& a, const Type& b);

/// Whether every value of `given` is, byte for byte, a value of `receiver`.
bool AcceptsValuesOf(const Type& receiver, const Type& given);

/// Durations have no order, so neither has anything that holds one.
bool ContainsDuration(const Type& type);
bool ContainsUserType(const Type& type, std::string_view name);

}  // namespace gemel::wide_column
