#include <algorithm>

#include "wide_column_layer/cql/binder.h"
#include "wide_column_layer/cql/definitions.h"
#include "wide_column_layer/cql/parser.h"

namespace gemel::wide_column {

using Form = syntax::TypeName::Form;
using enum TypeKind;

namespace {

// User types are built from earlier ones, so a few short statements could otherwise define a type
// that is far too large or too deep to write out.
constexpr int kMaxTypeParts = 10'000;

void CheckSize(const Type& type, int depth, int& parts_seen) {
  if (depth > kMaxNesting || ++parts_seen > kMaxTypeParts) {
    throw Invalid("A type may be nested {} deep, and have {} parts in all", kMaxNesting,
                  kMaxTypeParts);
  }
  for (const TypePtr& part : type.parts) CheckSize(*part, depth + 1, parts_seen);
}

TypePtr Checked(TypePtr type) {
  int parts_seen = 0;
  CheckSize(*type, 0, parts_seen);
  return type;
}

TypePtr Resolve(const syntax::TypeName& type, const Keyspace& keyspace, bool frozen) {
  if (type.form == Form::kNative) return Native(*NativeKindNamed(type.name.name));
  if (type.form == Form::kFrozen) return Resolve(type.arguments[0], keyspace, true);
  if (type.form == Form::kUser) {
    const auto found = keyspace.types.find(type.name.name);
    if (found == keyspace.types.end() || KeyspaceOf(type.name, keyspace.name) != keyspace.name) {
      throw Invalid("Unknown type {} in keyspace {}", type.name.name, keyspace.name);
    }
    return WithMultiCell(found->second, !frozen);
  }

  frozen |= type.form == Form::kTuple || type.form == Form::kVector;
  std::vector<TypePtr> parts;
  for (const syntax::TypeName& argument : type.arguments) {
    const Type& part = *parts.emplace_back(Resolve(argument, keyspace, frozen));
    if (part.kind == kCounter) throw Invalid("Counters are not allowed inside other types");
    if (part.multi_cell)
      throw Invalid("Non-frozen {} is not allowed inside a collection", TypeName(part));
  }
  if (type.form == Form::kVector) {
    if (type.dimension == 0) throw Invalid("Vectors may only have positive dimensions");
    return VectorOf(parts[0], type.dimension);
  }
  if (type.form == Form::kTuple) return Composite(kTuple, std::move(parts));
  if (type.form != Form::kList && parts[0]->kind == kDuration) {
    throw Invalid("Durations are not allowed inside sets, or as the keys of maps");
  }
  const TypeKind kind = type.form == Form::kList ? kList : type.form == Form::kSet ? kSet : kMap;
  return WithMultiCell(Composite(kind, std::move(parts)), !frozen);
}

void AddField(Type& type, const syntax::ColumnDefinition& field, const Keyspace& keyspace) {
  if (type.FindField(field.name))
    throw Invalid("Duplicate field name '{}' in type '{}'", field.name, type.name);
  if (type.parts.size() > kMaxTypeParts) throw Invalid("Type '{}' has too many fields", type.name);
  const TypePtr part = ResolveType(field.type, keyspace);
  if (part->kind == kCounter) throw Invalid("A user type cannot contain counters");
  if (part->kind == kUser && part->multi_cell)
    throw Invalid("A user type cannot contain non-frozen user types");
  if (ContainsUserType(*part, type.name))
    throw Invalid("Type '{}' cannot contain itself", type.name);
  type.field_names.push_back(field.name);
  type.parts.push_back(part);
}

// `type`, with the new definition wherever it had the old one.
TypePtr Redefined(const TypePtr& type, const TypePtr& definition) {
  if (!ContainsUserType(*type, definition->name)) return type;
  if (type->name == definition->name) return WithMultiCell(definition, type->multi_cell);
  auto changed = std::make_shared<Type>(*type);
  for (TypePtr& part : changed->parts) part = Redefined(part, definition);
  return changed;
}

bool UsesType(std::span<const Column> columns, const std::string& name) {
  return std::ranges::any_of(columns,
                             [&](const Column& c) { return ContainsUserType(*c.type, name); });
}

}  // namespace

TypePtr ResolveType(const syntax::TypeName& type, const Keyspace& keyspace) {
  return Checked(Resolve(type, keyspace, false));
}

TypePtr DefineType(const Keyspace& keyspace, const std::string& name,
                   const syntax::CreateType& create) {
  Type type{.kind = kUser, .multi_cell = true, .keyspace = keyspace.name, .name = name};
  for (const syntax::ColumnDefinition& field : create.fields) AddField(type, field, keyspace);
  return Checked(std::make_shared<Type>(std::move(type)));
}

void AlterType(Keyspace& keyspace, const std::string& name, const syntax::Alter& alter) {
  const auto altered = std::make_shared<Type>(*keyspace.types.at(name));
  for (const syntax::ColumnDefinition& field : alter.added) {
    if (!alter.lenient || !altered->FindField(field.name)) AddField(*altered, field, keyspace);
  }
  for (const auto& [from, to] : alter.renamed) {
    const auto field = altered->FindField(from);
    if (!field && alter.lenient) continue;
    if (!field || altered->FindField(to)) throw Invalid("Cannot rename field {} to {}", from, to);
    altered->field_names[*field] = to;
  }

  for (auto& [type_name, type] : keyspace.types) type = Checked(Redefined(type, altered));
  for (auto& [table_name, table] : keyspace.tables) {
    if (!UsesType(table->columns, name)) continue;
    // A value with the new field would have other bytes, and so another token.
    if (!alter.added.empty() && UsesType(table->partition_key(), name)) {
      throw Invalid("Cannot add a field to {}, which is in the partition key of {}", name,
                    table_name);
    }
    Table changed = *table;
    for (Column& column : changed.columns) column.type = Checked(Redefined(column.type, altered));
    table = Share(std::move(changed));
  }
}

void CheckTypeIsUnused(const Keyspace& keyspace, const std::string& name) {
  for (const auto& [user, type] : keyspace.types) {
    if (user != name && ContainsUserType(*type, name))
      throw Invalid("Type {} is still used by type {}", name, user);
  }
  for (const auto& [user, table] : keyspace.tables) {
    if (UsesType(table->columns, name))
      throw Invalid("Type {} is still used by table {}", name, user);
  }
}

}  // namespace gemel::wide_column
