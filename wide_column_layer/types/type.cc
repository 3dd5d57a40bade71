#include "wide_column_layer/types/type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/check.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

// Sorted. CQL's other keywords may also be names.
constexpr auto kReservedWords = std::to_array<std::string_view>(
    {"add",      "allow",    "alter",    "and",          "apply",    "asc",    "authorize",
     "batch",    "begin",    "by",       "columnfamily", "create",   "delete", "desc",
     "describe", "drop",     "entries",  "execute",      "false",    "from",   "full",
     "grant",    "if",       "in",       "index",        "infinity", "insert", "into",
     "is",       "keyspace", "limit",    "materialized", "modify",   "nan",    "norecursive",
     "not",      "null",     "of",       "on",           "or",       "order",  "primary",
     "rename",   "revoke",   "schema",   "select",       "set",      "table",  "to",
     "token",    "true",     "truncate", "unlogged",     "update",   "use",    "using",
     "view",     "where",    "with"});
static_assert(std::ranges::is_sorted(kReservedWords));

bool PartsMatch(const Type& a, const Type& b, bool (*match)(const Type&, const Type&)) {
  return a.kind == b.kind && a.dimension == b.dimension && a.name == b.name &&
         std::ranges::equal(a.parts, b.parts,
                            [&](const TypePtr& x, const TypePtr& y) { return match(*x, *y); });
}

}  // namespace

std::optional<std::size_t> Type::FindField(std::string_view field) const {
  const auto found = std::ranges::find(field_names, field);
  if (found == field_names.end()) return std::nullopt;
  return found - field_names.begin();
}

const std::vector<NativeTypeInfo>& NativeTypes() {
  static const std::vector<NativeTypeInfo> types = {
      {kAscii, "ascii", "AsciiType", 0},
      {kBigint, "bigint", "LongType", 8},
      {kBlob, "blob", "BytesType", 0},
      {kBoolean, "boolean", "BooleanType", 1},
      {kCounter, "counter", "CounterColumnType", 8},
      {kDecimal, "decimal", "DecimalType", 0},
      {kDouble, "double", "DoubleType", 8},
      {kFloat, "float", "FloatType", 4},
      {kInt, "int", "Int32Type", 4},
      {kTimestamp, "timestamp", "TimestampType", 8},
      {kUuid, "uuid", "UUIDType", 16},
      {kText, "text", "UTF8Type", 0},
      {kVarint, "varint", "IntegerType", 0},
      {kTimeuuid, "timeuuid", "TimeUUIDType", 16},
      {kInet, "inet", "InetAddressType", 0},
      {kDate, "date", "SimpleDateType", 4},
      {kTime, "time", "TimeType", 8},
      {kSmallint, "smallint", "ShortType", 2},
      {kTinyint, "tinyint", "ByteType", 1},
      {kDuration, "duration", "DurationType", 0},
  };
  return types;
}

const NativeTypeInfo& InfoOf(TypeKind native) {
  const auto found = std::ranges::find(NativeTypes(), native, &NativeTypeInfo::kind);
  Check(found != NativeTypes().end(), "the kind is native");
  return *found;
}

std::optional<TypeKind> NativeKindNamed(std::string_view name) {
  if (name == "varchar") return kText;
  const auto found = std::ranges::find(NativeTypes(), name, &NativeTypeInfo::name);
  if (found == NativeTypes().end()) return std::nullopt;
  return found->kind;
}

TypePtr Native(TypeKind kind) {
  static const auto by_kind = [] {
    std::array<TypePtr, static_cast<std::size_t>(kList)> types;
    for (const NativeTypeInfo& info : NativeTypes()) {
      types.at(static_cast<std::size_t>(info.kind)) = std::make_shared<Type>(Type{info.kind});
    }
    return types;
  }();
  return by_kind.at(static_cast<std::size_t>(kind));
}

TypePtr Composite(TypeKind kind, std::vector<TypePtr> parts) {
  for (TypePtr& part : parts) part = WithMultiCell(part, false);
  return std::make_shared<Type>(Type{kind, std::move(parts)});
}

TypePtr VectorOf(TypePtr element, std::size_t dimension) {
  if (element->multi_cell) element = WithMultiCell(element, false);
  return std::make_shared<Type>(
      Type{.kind = kVector, .parts = {std::move(element)}, .dimension = dimension});
}

TypePtr WithMultiCell(const TypePtr& type, bool multi_cell) {
  if (type->multi_cell == multi_cell) return type;
  auto changed = std::make_shared<Type>(*type);
  changed->multi_cell = multi_cell;
  for (TypePtr& part : changed->parts) part = WithMultiCell(part, false);
  return changed;
}

std::string TypeName(const Type& type) {
  if (type.is_native()) return std::string(InfoOf(type.kind).name);
  std::string name = QuoteName(type.name);
  if (type.kind != kUser) {
    const auto parts = Join(type.parts, ", ", [](const TypePtr& part) { return TypeName(*part); });
    if (type.kind == kVector) return fmt::format("vector<{}, {}>", parts, type.dimension);
    const char* word = type.kind == kList  ? "list"
                       : type.kind == kSet ? "set"
                       : type.kind == kMap ? "map"
                                           : "tuple";
    name = fmt::format("{}<{}>", word, parts);
  }
  return type.multi_cell ? name : fmt::format("frozen<{}>", name);
}

bool IsReservedWord(std::string_view word) {
  return std::ranges::binary_search(kReservedWords, word);
}

std::string QuoteName(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const bool is_plain =
      !name.empty() && is_lower(name.front()) && !IsReservedWord(name) &&
      std::ranges::all_of(name, [&](char c) { return is_lower(c) || IsDigit(c) || c == '_'; });
  return is_plain ? std::string(name) : Quote(name, '"');
}

bool SameType(const Type& a, const Type& b) { return PartsMatch(a, b, SameType); }

bool AcceptsValuesOf(const Type& receiver, const Type& given) {
  switch (receiver.kind) {
    case kBlob:
      return true;
    case kText:
      return given.is_string();
    case kVarint:
      return given.kind == kVarint || given.kind == kInt || given.kind == kBigint ||
             given.kind == kTimestamp;
    case kBigint:
    case kTimestamp:
      return given.kind == kBigint || given.kind == kTimestamp;
    case kDate:
      return given.kind == kDate || given.kind == kInt;
    case kTime:
      return given.kind == kTime || given.kind == kBigint;
    case kUuid:
      return given.kind == kUuid || given.kind == kTimeuuid;
    default:
      return PartsMatch(receiver, given, AcceptsValuesOf);
  }
}

bool ContainsDuration(const Type& type) {
  return type.kind == kDuration ||
         std::ranges::any_of(type.parts, [](const TypePtr& p) { return ContainsDuration(*p); });
}

bool ContainsUserType(const Type& type, std::string_view name) {
  return (type.kind == kUser && type.name == name) ||
         std::ranges::any_of(type.parts,
                             [&](const TypePtr& part) { return ContainsUserType(*part, name); });
}

}  // namespace gemel::wide_column
