// The bodies of requests and replies.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wide_column_layer/cql/statement.h"
#include "wide_column_layer/types/notation.h"

namespace gemel::wide_column {

/// What QUERY, EXECUTE and BATCH end with, besides the Request.
struct ReplyOptions {
  bool skips_metadata = false;
  /// The names of the values, if the client gave any.
  std::vector<std::string_view> value_names;
};

void ReadValues(NotationReader& body, std::vector<BoundValue>& values,
                std::vector<std::string_view>* names = nullptr);

/// Overwrites all of `request` but its endpoint.
ReplyOptions ReadQueryOptions(NotationReader& body, Request& request);

/// Puts named values in the order of the statement's markers.
std::vector<BoundValue> OrderByMarkers(const std::vector<BoundValue>& values,
                                       const std::vector<std::string_view>& names,
                                       const Metadata& markers);

void AppendResult(std::string& out, const Result& result, bool skips_metadata);
void AppendPrepared(std::string& out, std::string_view id, const Statement::Signature& signature);
void AppendSchemaEvent(std::string& out, const SchemaEvent& event);
void AppendStringList(std::string& out, const std::vector<std::string>& strings);

}  // namespace gemel::wide_column
