#include "wide_column_layer/inspection/key_words.h"

#include "base/wording.h"
#include "storage/key_encoding.h"
#include "wide_column_layer/rows/keys.h"
#include "wide_column_layer/types/ordering.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

constexpr std::size_t kMostValueBytes = 200;
constexpr std::string_view kEndOfBytes("\0\0", 2);

std::string ShowBytes(std::string_view bytes) {
  return Shortened(fmt::format("<key {}>", ToHex(bytes)), kMostValueBytes);
}

/// The value whose sort key `key` begins with. Nothing for a type that cannot be read back.
OwnedValue ReadSortKey(const Type& type, std::string_view key) {
  using enum TypeKind;
  if (key.empty() || !type.is_native()) return std::nullopt;
  const std::string_view body = key.substr(1);
  std::string guess;
  if (type.is_string() || type.kind == kBlob) {
    const std::size_t end = body.find(kEndOfBytes);
    for (std::size_t i = 0; end != std::string_view::npos && i < end; i += body[i] == 0 ? 2 : 1) {
      guess += body[i];
    }
  } else if (const std::size_t size = InfoOf(type.kind).size; size > 0 && size <= body.size()) {
    guess = body.substr(0, size);
    const bool is_signed = type.kind != kDate && type.kind != kTime && type.kind != kBoolean;
    if (is_signed) guess.front() = static_cast<char>(guess.front() ^ INT8_MIN);
  }
  // Encoding it again proves the guess.
  return key.starts_with(SortKey(type, guess)) ? OwnedValue(guess) : std::nullopt;
}

std::string Equation(const Column& column, const Value& value) {
  return fmt::format("{} = {}", QuoteName(column.name), ShowValue(*column.type, value));
}

/// Nothing unless all of the key can be read back.
std::optional<std::string> ReadClustering(const Table& table, std::string_view row_key) {
  if (!row_key.starts_with(kRowsKey)) return std::nullopt;
  std::string rest(row_key.substr(kRowsKey.size()));
  std::vector<std::string> equations;
  for (const Column& column : table.clustering()) {
    if (rest.empty()) break;
    std::string ascending = rest;
    if (column.descending) storage::InvertKeyFrom(ascending, 0);
    const OwnedValue value = ReadSortKey(*column.type, ascending);
    if (!value) return std::nullopt;
    rest.erase(0, SortKey(*column.type, *value).size());
    equations.push_back(Equation(column, *value));
  }
  return rest.empty() ? std::optional(Join(equations, ", ")) : std::nullopt;
}

// A bound is a row key, which stands before those rows, or the first key after all that start so.
std::string ShowBound(const Table& table, const std::string& bound) {
  const std::optional<std::string> before = ReadClustering(table, bound);
  if (before) return before->empty() ? "the start" : "before " + *before;
  if (bound == storage::KeyAfterPrefix(kRowsKey)) return "the end";

  // Finding the key after a prefix drops the prefix's last bytes if they are FF.
  std::string prefix = bound;
  if (!prefix.empty()) --prefix.back();
  for (std::size_t dropped = 0; dropped <= sizeof(std::int64_t); ++dropped, prefix += '\xff') {
    if (const std::optional<std::string> after = ReadClustering(table, prefix)) {
      return "after " + *after;
    }
  }
  return ShowBytes(bound);
}

}  // namespace

std::string ShowValue(const Type& type, const Value& value) try {
  return Shortened(FormatLiteral(type, value), kMostValueBytes);
} catch (const CqlError&) {
  // It was written by a node that knows more fields of its type.
  return Shortened("0x" + ToHex(*value), kMostValueBytes);
}

std::string ShowSortKey(const Type& type, std::string_view sort_key) {
  const OwnedValue value = ReadSortKey(type, sort_key);
  return value ? ShowValue(type, *value) : ShowBytes(sort_key);
}

std::string ShowPartition(const Table& table, std::string_view key) {
  const std::string partition_key = PartitionKeyOfPrefix(table, PrefixOfKey(key));
  std::vector<Value> values(table.partition_key_size);
  SplitPartitionKey(partition_key, values);
  return Join(table.partition_key(), ", ",
              [&](const Column& column) { return Equation(column, values[column.position]); });
}

std::string ShowClustering(const Table& table, std::string_view row_key,
                           std::string_view stored_values) {
  if (stored_values.empty()) return ReadClustering(table, row_key).value_or(ShowBytes(row_key));
  NotationReader values(stored_values, ErrorCode::kServer);
  return Join(table.clustering(), ", ",
              [&](const Column& column) { return Equation(column, values.ReadBytes()); });
}

std::string ShowRange(const Table& table, const KeyRange& rows) {
  return fmt::format("from {} to {}", ShowBound(table, rows.begin), ShowBound(table, rows.end));
}

}  // namespace gemel::wide_column
