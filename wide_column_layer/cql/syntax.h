// A statement as it was written. The parser makes these and knows nothing of the schema; binding
// gives the names their meaning, and refuses what makes no sense.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "wide_column_layer/schema/table_options.h"
#include "wide_column_layer/wire/protocol.h"

namespace gemel::wide_column::syntax {

struct QualifiedName {
  std::string keyspace;  // Empty if none was given.
  std::string name;
};

struct TypeName {
  enum class Form { kNative, kUser, kList, kSet, kMap, kTuple, kVector, kFrozen };

  Form form = Form::kNative;
  QualifiedName name;
  std::vector<TypeName> arguments;
  std::size_t dimension = 0;
};

enum class LiteralKind { kString, kInteger, kFloat, kBoolean, kUuid, kBlob, kDuration };

/// A value, or a selector. Operators are calls of functions with names such as `_add`.
struct Expression {
  enum class Form {
    kLiteral,  // text
    kNull,
    kMarker,       // ? or :text, the marker-th of its statement
    kColumn,       // text
    kCall,         // text(operands)
    kCast,         // CAST(operand AS type)
    kTypeHint,     // (type) operand
    kList,         // [operands]
    kSet,          // {operands}, and also the empty map
    kMap,          // {key: value, ...}
    kTuple,        // (operands), and also an operand in parentheses
    kUserValue,    // {field: operand, ...}
    kField,        // operand.text
    kElement,      // operand[key]
    kElementRange  // operand[from..to], where an open end is kNull
  };

  Form form = Form::kNull;
  std::string text;
  std::vector<Expression> operands;
  LiteralKind literal = LiteralKind::kString;
  std::size_t marker = 0;
  std::vector<std::string> fields;
  std::optional<TypeName> type;
  /// Levels of operands, this one included.
  int height = 1;
};

/// A column, one of its elements, or one of its fields.
struct Target {
  std::string column;
  std::optional<Expression> element;
  std::optional<std::string> field;
};

enum class Operator {
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kContains,
  kContainsKey,
  kLike,
  kIsNotNull,
};

/// One comparison after WHERE or IF.
struct Relation {
  enum class Form { kColumn, kTuple, kToken };

  Form form = Form::kColumn;
  Target target;                     // For kColumn.
  std::vector<std::string> columns;  // For the others.
  Operator op = Operator::kEqual;
  /// After IN, a marker or a kList.
  Expression value;
};

struct Selector {
  Expression expression;
  std::optional<std::string> alias;
};

struct Ordering {
  std::string column;
  bool descending = false;
};

struct Select {
  QualifiedName table;
  bool json = false;
  bool distinct = false;
  std::vector<Selector> selectors;  // None for *.
  std::vector<Relation> where;
  std::vector<Expression> group_by;
  std::vector<Ordering> order_by;
  /// ORDER BY column ANN OF this.
  std::optional<Expression> nearest_to;
  std::optional<Expression> per_partition_limit;
  std::optional<Expression> limit;
  bool allow_filtering = false;
};

struct Assignment {
  enum class Form { kSet, kAdd, kSubtract, kPrepend, kDelete };

  Form form = Form::kSet;
  Target target;
  Expression value;
};

struct Using {
  std::optional<Expression> timestamp;
  std::optional<Expression> ttl;
};

/// INSERT, UPDATE or DELETE.
struct Modification {
  enum class Verb { kInsert, kUpdate, kDelete };

  Verb verb = Verb::kInsert;
  QualifiedName table;
  /// Those of an INSERT include the key.
  std::vector<Assignment> assignments;
  std::optional<Expression> json;
  bool json_default_unset = false;
  Using with;
  std::vector<Relation> where;
  std::vector<Relation> conditions;
  /// True for IF EXISTS, false for IF NOT EXISTS.
  std::optional<bool> must_exist;
};

struct Batch {
  BatchKind kind = BatchKind::kLogged;
  Using with;
  std::vector<Modification> statements;
};

struct Use {
  std::string keyspace;
};

struct Truncate {
  QualifiedName table;
};

struct ColumnDefinition {
  std::string name;
  TypeName type;
  bool is_static = false;
};

struct PrimaryKey {
  std::vector<std::string> partition;
  std::vector<std::string> clustering;
};

/// What follows WITH in the definition of a table or view.
struct TableProperties {
  ByName<Property> options;
  std::vector<Ordering> clustering_order;
};

struct CreateKeyspace {
  ByName<Property> options;
};

struct CreateTable {
  std::vector<ColumnDefinition> columns;
  std::vector<PrimaryKey> primary_keys;
  TableProperties properties;
};

struct CreateType {
  std::vector<ColumnDefinition> fields;
};

struct CreateIndex {
  std::string table;
  std::string column;
  /// keys, values, entries or full, if the column stands inside one.
  std::string target;
  bool custom = false;
  std::optional<std::string> implementation;
  ByName<Property> options;
};

struct CreateView {
  Select select;
  PrimaryKey primary_key;
  TableProperties properties;
};

/// Of any kind of object. Only one of the lists is filled.
struct Alter {
  ByName<Property> options;
  std::vector<ColumnDefinition> added;
  std::vector<std::string> dropped;
  std::vector<std::pair<std::string, std::string>> renamed;
  /// IF EXISTS or IF NOT EXISTS, said of the columns.
  bool lenient = false;
  std::optional<Timestamp> drop_timestamp;
};

struct Drop {};

enum class ObjectKind { kKeyspace, kTable, kType, kIndex, kView, kFunction, kAggregate };

struct SchemaChange {
  ObjectKind kind = ObjectKind::kTable;
  /// A keyspace's own name is in `name.keyspace`.
  QualifiedName name;
  /// IF EXISTS or IF NOT EXISTS.
  bool lenient = false;
  std::variant<Drop, Alter, CreateKeyspace, CreateTable, CreateType, CreateIndex, CreateView>
      action;
};

struct Describe {
  enum class Form { kCluster, kSchema, kFullSchema, kListing, kObject, kKeyspaceOnly };

  Form form = Form::kObject;
  /// Nothing if the name may be of any kind.
  std::optional<ObjectKind> kind;
  QualifiedName name;
  bool with_internals = false;
};

struct Statement {
  std::variant<Select, Modification, Batch, Use, Truncate, SchemaChange, Describe> body;
  std::size_t marker_count = 0;
};

}  // namespace gemel::wide_column::syntax
