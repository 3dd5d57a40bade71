#include "wide_column_layer/wire/messages.h"

#include <map>

namespace gemel::wide_column {
namespace {

// Where one of these is cut short, Cassandra reports a failure of its own, not of the protocol.
template <Number T>
T ReadOption(NotationReader& body) {
  if (body.rest().size() < sizeof(T)) throw Error(ErrorCode::kServer, "The request ends too soon");
  return body.Read<T>();
}

Consistency ReadConsistency(NotationReader& body) {
  const auto level = static_cast<Consistency>(body.ReadShort());
  if (level > Consistency::kLocalOne)
    throw Error(ErrorCode::kProtocol, "Unknown consistency level");
  return level;
}

void AppendRowsMetadata(std::string& out, const Metadata* metadata, bool skips,
                        const Value& paging_state) {
  const bool has_columns = metadata != nullptr && !skips;
  const std::int32_t columns_flag = !has_columns                  ? rows_flag::kNoMetadata
                                    : metadata->is_of_one_table() ? rows_flag::kOneTable
                                                                  : 0;
  AppendInt(out, columns_flag | (paging_state ? rows_flag::kMorePages : 0));
  AppendInt(out, metadata != nullptr ? std::ssize(metadata->columns()) : 0);
  if (paging_state) AppendBytes(out, paging_state);
  if (has_columns) out += metadata->encoded();
}

}  // namespace

void ReadValues(NotationReader& body, std::vector<BoundValue>& values,
                std::vector<std::string_view>* names) {
  values.resize(body.ReadShort());
  for (BoundValue& bound : values) {
    if (names != nullptr) names->push_back(body.ReadString());
    const std::int32_t size = body.ReadInt();
    if (size < kUnsetSize) throw Error(ErrorCode::kProtocol, "Invalid size {} of a value", size);
    bound = {size < 0 ? Value() : body.Take(size), size == kUnsetSize};
  }
}

ReplyOptions ReadQueryOptions(NotationReader& body, Request& request) {
  request.consistency = ReadConsistency(body);
  const auto flags = ReadOption<std::uint8_t>(body);
  const auto has = [&](std::uint8_t flag) { return (flags & flag) != 0; };

  ReplyOptions options{.skips_metadata = has(query_flag::kSkipMetadata)};
  request.values.clear();
  if (has(query_flag::kValues)) {
    ReadValues(body, request.values,
               has(query_flag::kNamedValues) ? &options.value_names : nullptr);
  }
  request.page_size = has(query_flag::kPageSize) ? ReadOption<std::int32_t>(body) : 0;
  request.paging_state = has(query_flag::kPagingState) ? body.ReadBytes() : std::nullopt;
  if (has(query_flag::kSerialConsistency)) ReadConsistency(body);
  request.timestamp.reset();
  if (has(query_flag::kTimestamp)) request.timestamp = ReadOption<Timestamp>(body);
  if (request.timestamp == kNoTimestamp)
    throw Error(ErrorCode::kProtocol, "Out of bound timestamp");
  return options;
}

std::vector<BoundValue> OrderByMarkers(const std::vector<BoundValue>& values,
                                       const std::vector<std::string_view>& names,
                                       const Metadata& markers) {
  std::map<std::string_view, BoundValue> by_name;
  for (std::size_t i = 0; i < names.size(); ++i) by_name.emplace(names[i], values[i]);
  std::vector<BoundValue> ordered;
  for (const ColumnSpec& marker : markers.columns()) {
    const auto found = by_name.find(marker.name);
    if (found == by_name.end()) throw Invalid("No value is named after the marker {}", marker.name);
    ordered.push_back(found->second);
  }
  return ordered;
}

void AppendResult(std::string& out, const Result& result, bool skips_metadata) {
  AppendInt(out, static_cast<std::int32_t>(result.kind));
  if (result.kind == ResultKind::kRows) {
    AppendRowsMetadata(out, result.metadata.get(), skips_metadata, result.paging_state);
    AppendInt(out, result.row_count);
    out += result.rows;
  } else if (result.kind == ResultKind::kSetKeyspace) {
    AppendString(out, result.event.keyspace);
  } else if (result.kind == ResultKind::kSchemaChange) {
    AppendSchemaEvent(out, result.event);
  }
}

void AppendPrepared(std::string& out, std::string_view id, const Statement::Signature& signature) {
  AppendInt(out, static_cast<std::int32_t>(ResultKind::kPrepared));
  AppendString(out, id);
  AppendInt(out, signature.markers.is_of_one_table() ? rows_flag::kOneTable : 0);
  AppendInt(out, std::ssize(signature.markers.columns()));
  AppendInt(out, std::ssize(signature.partition_key_markers));
  for (const std::size_t marker : signature.partition_key_markers) AppendShort(out, marker);
  out += signature.markers.encoded();
  AppendRowsMetadata(out, signature.result.get(), false, std::nullopt);
}

void AppendSchemaEvent(std::string& out, const SchemaEvent& event) {
  AppendString(out, event.change);
  AppendString(out, event.target);
  AppendString(out, event.keyspace);
  if (!event.name.empty()) AppendString(out, event.name);
}

void AppendStringList(std::string& out, const std::vector<std::string>& strings) {
  AppendShort(out, strings.size());
  for (const std::string& text : strings) AppendString(out, text);
}

}  // namespace gemel::wide_column
