// DESCRIBE: the schema as the statements that would make it again, laid out as Cassandra does.
#pragma once

#include <memory>
#include <string>

#include "wide_column_layer/cql/statement.h"
#include "wide_column_layer/cql/syntax.h"

namespace gemel::wide_column {

std::unique_ptr<Statement> BindDescribe(syntax::Describe describe, const std::string& keyspace);

/// What stands between the parentheses of CREATE INDEX, such as `keys(tags)`.
std::string IndexTarget(const Table& table, const Index& index);

}  // namespace gemel::wide_column
