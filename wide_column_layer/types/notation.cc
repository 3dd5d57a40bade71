#include "wide_column_layer/types/notation.h"

#include "wide_column_layer/types/strings.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

// Version 4 of the protocol is older than durations and vectors. They travel as "custom" types,
// which are named by their classes in Cassandra.
constexpr std::uint16_t kCustomType = 0;
constexpr std::string_view kJavaPackage = "org.apache.cassandra.db.marshal.";
constexpr int kMaxTypeDepth = 200;

std::string JavaName(const Type& type) {
  const auto parts = Join(type.parts, ",", [](const TypePtr& part) { return JavaName(*part); });
  switch (type.kind) {
    case kList:
      return fmt::format("{}ListType({})", kJavaPackage, parts);
    case kSet:
      return fmt::format("{}SetType({})", kJavaPackage, parts);
    case kMap:
      return fmt::format("{}MapType({})", kJavaPackage, parts);
    case kTuple:
      return fmt::format("{}TupleType({})", kJavaPackage, parts);
    case kVector:
      return fmt::format("{}VectorType({} , {})", kJavaPackage, parts, type.dimension);
    case kUser: {
      auto name = fmt::format("{}UserType({},{}", kJavaPackage, type.keyspace, ToHex(type.name));
      for (std::size_t i = 0; i < type.parts.size(); ++i) {
        name += fmt::format(",{}:{}", ToHex(type.field_names[i]), JavaName(*type.parts[i]));
      }
      return name + ')';
    }
    default:
      return fmt::format("{}{}", kJavaPackage, InfoOf(type.kind).java_class);
  }
}

// Knows native types and vectors of them. To a client, any other custom value is a blob.
TypePtr TypeOfJavaName(std::string_view name) {
  const std::size_t dimension_at = name.find_last_of(", ") + 1;
  const auto dimension =
      ParseNumber<std::size_t>(name.substr(dimension_at, name.size() - dimension_at - 1));
  for (const NativeTypeInfo& info : NativeTypes()) {
    TypePtr type = Native(info.kind);
    if (dimension) type = VectorOf(type, *dimension);
    if (JavaName(*type) == name) return type;
  }
  return Native(kBlob);
}

}  // namespace

void AppendType(std::string& out, const Type& type, bool knows_durations) {
  if ((type.kind == kDuration && !knows_durations) || type.kind == kVector) {
    AppendShort(out, kCustomType);
    AppendString(out, JavaName(type));
    return;
  }
  AppendShort(out, static_cast<std::uint16_t>(type.kind));
  if (type.kind == kUser) {
    AppendString(out, type.keyspace);
    AppendString(out, type.name);
  }
  if (type.has_fields()) AppendShort(out, type.parts.size());
  for (std::size_t i = 0; i < type.parts.size(); ++i) {
    if (type.kind == kUser) AppendString(out, type.field_names[i]);
    AppendType(out, *type.parts[i], knows_durations);
  }
}

TypePtr NotationReader::ReadType(int depth) {
  if (depth > kMaxTypeDepth) throw Error(code_, "A type is nested too deeply");
  const std::uint16_t number = ReadShort();
  if (number == kCustomType) return TypeOfJavaName(ReadString());

  Type type{static_cast<TypeKind>(number)};
  if (type.is_native() && Native(type.kind)) return Native(type.kind);
  if (!type.is_collection() && !type.has_fields()) throw Error(code_, "Unknown type {}", number);
  if (type.kind == kUser) {
    type.keyspace = ReadString();
    type.name = ReadString();
  }
  type.multi_cell = type.kind != kTuple;
  const int part_count = type.has_fields() ? ReadShort() : type.kind == kMap ? 2 : 1;
  for (int i = 0; i < part_count; ++i) {
    if (type.kind == kUser) type.field_names.emplace_back(ReadString());
    type.parts.push_back(ReadType(depth + 1));
  }
  return std::make_shared<Type>(std::move(type));
}

void NotationReader::FailToTake(std::size_t size) const {
  throw Error(code_, "Not enough bytes: expected {} more, but only {} are left", size,
              rest_.size());
}

}  // namespace gemel::wide_column
