#include "wide_column_layer/rows/keys.h"

#include "storage/key_encoding.h"
#include "wide_column_layer/types/notation.h"
#include "wide_column_layer/types/ordering.h"

namespace gemel::wide_column {
namespace {

constexpr char kRangeTombstones = 1;
constexpr std::size_t kPartitionKeyAt = sizeof(StorageId) + sizeof(Token);
constexpr std::string_view kEndOfBytes("\0\0", 2);

void AppendTokenStart(std::string& key, const Table& table, Token token) {
  AppendBig(key, table.id);
  storage::AppendKeyInteger(key, token);
}

}  // namespace

std::string JoinPartitionKey(std::span<const Value> values) {
  if (values.size() == 1) return std::string(*values.front());
  std::string key;
  for (const Value& value : values) {
    if (value->size() > kMaxKeySize) throw Invalid("A key is longer than {} bytes", kMaxKeySize);
    AppendString(key, *value);
    key.push_back('\0');
  }
  return key;
}

void SplitPartitionKey(std::string_view key, std::span<Value> values) {
  if (values.size() == 1) {
    values.front() = key;
    return;
  }
  NotationReader reader(key, ErrorCode::kServer);
  for (Value& value : values) {
    value = reader.ReadString();
    reader.ReadByte();
  }
}

std::string PartitionPrefix(const Table& table, std::string_view partition_key) {
  // With room for a short row key, which most callers go on to append.
  constexpr std::size_t kSpareBytes = 32;
  std::string prefix;
  prefix.reserve(kPartitionKeyAt + partition_key.size() + kSpareBytes);
  AppendTokenStart(prefix, table, TokenOf(partition_key));
  storage::AppendKeyBytes(prefix, partition_key);
  return prefix;
}

std::string_view PrefixOfKey(std::string_view key) {
  return key.substr(0, key.find(kEndOfBytes, kPartitionKeyAt) + kEndOfBytes.size());
}

std::string PartitionKeyOfPrefix(std::string_view prefix) {
  return storage::KeyReader(prefix.substr(kPartitionKeyAt)).ReadBytes();
}

std::string TokenStart(const Table& table, Token token) {
  std::string key;
  AppendTokenStart(key, table, token);
  return key;
}

KeyRange PartitionsOf(const Table& table) {
  return {TokenStart(table, kMinimumToken), storage::KeyAfterPrefix(Serialize(table.id))};
}

void AppendClustering(std::string& row_key, const Column& column, const Value& value) {
  const std::size_t start = row_key.size();
  AppendSortKey(row_key, *column.type, value);
  // Null, which only a bound can be, comes first in either direction.
  if (column.descending && value) storage::InvertKeyFrom(row_key, start);
}

std::string RangeTombstoneKey(const KeyRange& rows) {
  std::string row_key(1, kRangeTombstones);
  storage::AppendKeyBytes(row_key, rows.begin);
  return row_key + rows.end;
}

KeyRange RangeOfTombstone(std::string_view row_key) {
  storage::KeyReader reader(row_key.substr(sizeof kRangeTombstones));
  return {reader.ReadBytes(), std::string(reader.rest())};
}

}  // namespace gemel::wide_column
