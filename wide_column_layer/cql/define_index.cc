// CREATE INDEX. Cassandra has three kinds of index, each with its own storage. Here they share one
// (rows/index.h), and differ only in the queries that they allow.
#include <algorithm>

#include "wide_column_layer/cql/definitions.h"
#include "wide_column_layer/error.h"
#include "wide_column_layer/schema/text_analysis.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

constexpr std::size_t kMaxIndexName = 222;
constexpr std::size_t kMaxVectorDimension = 8192;

Index::Target TargetOf(const std::string& word, const Column& column) {
  const Type& type = *column.type;
  if (!type.is_collection() && word.empty()) return Index::Target::kWhole;
  if (type.is_collection() && !type.multi_cell && word == "full") return Index::Target::kWhole;
  if (type.is_collection() && type.multi_cell) {
    if (word.empty() || word == "values") return Index::Target::kValues;
    if (type.kind == kMap && word == "keys") return Index::Target::kKeys;
    if (type.kind == kMap && word == "entries") return Index::Target::kEntries;
  }
  throw Invalid("Cannot create {}() index on {} of type {}. A frozen collection needs full()",
                word.empty() ? "values" : word, column.name, TypeName(type));
}

Index::Kind KindOf(const syntax::CreateIndex& create) {
  const std::string name = create.implementation.value_or("legacy_local_table");
  if (name == "legacy_local_table" && !create.custom) return Index::Kind::kSecondary;
  if (ToLower(name) == "sai" || ToLower(name) == "storageattachedindex" ||
      name == "org.apache.cassandra.index.sai.StorageAttachedIndex") {
    return Index::Kind::kStorageAttached;
  }
  if (name == "org.apache.cassandra.index.sasi.SASIIndex") return Index::Kind::kSasi;
  throw Error(ErrorCode::kConfiguration, "Unable to find custom indexer class '{}'", name);
}

bool IsOneOf(const std::string& value, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, ToLower(value)) > 0;
}

void CheckStorageAttached(const Index& index, const Column& column) {
  const Type& column_type = *column.type;
  const Type& type = index.target == Index::Target::kValues ? *column_type.parts.back()
                     : index.target == Index::Target::kKeys ? *column_type.parts.front()
                                                            : column_type;
  const bool has_blob_entries = index.target == Index::Target::kEntries &&
                                std::ranges::count(type.parts, kBlob, &Type::kind) > 0;
  if (type.kind == kBlob || has_blob_entries)
    throw Invalid("A storage-attached index cannot be on blobs");
  if (type.kind == kVector && (type.parts[0]->kind != kFloat || type.dimension < 2 ||
                               type.dimension > kMaxVectorDimension)) {
    throw Invalid("A vector index needs 2 to {} floats", kMaxVectorDimension);
  }
  for (const auto& [option, value] : index.options) {
    if (IsOneOf(option, {"case_sensitive", "normalize", "ascii"})) {
      if (!type.is_string()) throw Invalid("CQL type {} cannot be analyzed", TypeName(type));
      if (column.in_primary_key()) throw Invalid("A PRIMARY KEY column cannot be analyzed");
      if (!IsOneOf(value, {"true", "false"})) throw Invalid("{} must be true or false", option);
      if (option == "ascii" && IsOneOf(value, {"true"}))
        throw Unsupported("the index option ascii");
    } else if (IsOneOf(option, {"similarity_function", "maximum_node_connections",
                                "construction_beam_width", "optimize_for"})) {
      if (type.kind != kVector) throw Invalid("The option {} is only for vectors", option);
      if (option == "similarity_function" &&
          !IsOneOf(value, {"cosine", "euclidean", "dot_product"})) {
        throw Invalid("Similarity function {} was not recognized", value);
      }
    } else {
      throw Error(ErrorCode::kConfiguration,
                  "The option {} is not understood by StorageAttachedIndex", option);
    }
  }
}

void CheckSasi(const Index& index, const Column& column) {
  if (column.type->multi_cell || column.kind == ColumnKind::kPartitionKey) {
    throw Error(ErrorCode::kConfiguration,
                "SASI does not support partition keys or multi-cell columns");
  }
  for (const auto& [option, value] : index.options) {
    if (option == "analyzer_class" && (value != kWholeTextAnalyzer || !column.type->is_string())) {
      throw Unsupported("SASI analyzers other than NonTokenizingAnalyzer on text");
    }
    if (option == "mode" && !IsOneOf(value, {"prefix", "contains", "sparse"})) {
      throw Error(ErrorCode::kConfiguration, "Incorrect index mode: {}", value);
    }
  }
}

std::string FreeName(const Keyspace& keyspace, const syntax::CreateIndex& create) {
  std::string base = fmt::format("{}_{}_idx", create.table, create.column);
  std::erase_if(base, [](char c) { return !IsWordCharacter(c); });
  std::string name = base;
  for (int n = 1; keyspace.FindTableWithIndex(name); ++n) name = fmt::format("{}_{}", base, n);
  return name;
}

}  // namespace

std::optional<Index> DefineIndex(const Keyspace& keyspace, const syntax::SchemaChange& change) {
  const auto& create = std::get<syntax::CreateIndex>(change.action);
  const TablePtr table = keyspace.FindTable(create.table);
  if (!table) throw Invalid("Table '{}' doesn't exist", create.table);
  if (table->view || table->has_counters)
    throw Invalid("Materialized views and tables of counters cannot have indexes");
  const Column& column = table->GetColumn(create.column);
  if (ContainsDuration(*column.type) || (column.type->kind == kUser && column.type->multi_cell)) {
    throw Invalid("Cannot create an index on {} of type {}", column.name, TypeName(*column.type));
  }
  if (column.position == 0 && table->partition_key_size == 1) {
    throw Invalid("Cannot create an index on the only partition key column {}", column.name);
  }

  Index index{.name = change.name.name.empty() ? FreeName(keyspace, create) : change.name.name,
              .kind = KindOf(create),
              .column = column.name,
              .target = TargetOf(create.target, column)};
  if (!IsPlainName(index.name, kMaxIndexName))
    throw Error(ErrorCode::kConfiguration, "Illegal index name {}", index.name);
  for (const auto& [name, property] : create.options) {
    if (index.kind == Index::Kind::kSecondary)
      throw Invalid("Cannot specify options for a non-CUSTOM index");
    const auto* options = std::get_if<ByName<std::string>>(&property);
    if (name != "options" || options == nullptr)
      throw Error(ErrorCode::kSyntax, "Expected OPTIONS = {{...}}");
    index.options = *options;
  }
  if (index.kind == Index::Kind::kStorageAttached) CheckStorageAttached(index, column);
  if (index.kind == Index::Kind::kSasi) CheckSasi(index, column);
  if (index.kind != Index::Kind::kSecondary) index.options["class_name"] = *create.implementation;

  for (const auto& [name, other] : table->indexes) {
    if (other.column != index.column || other.target != index.target || other.kind != index.kind)
      continue;
    if (change.lenient && other.options == index.options) return std::nullopt;
    if (other.options == index.options || index.kind == Index::Kind::kStorageAttached) {
      throw Invalid("Index {} is a duplicate of existing index {}", index.name, name);
    }
  }
  return index;
}

}  // namespace gemel::wide_column
