#include "wide_column_layer/hbase/entries.h"

#include <algorithm>
#include <utility>

#include "storage/key_encoding.h"

namespace gemel::hbase {
namespace {

using storage::AppendKeyBytes;
using storage::AppendKeyInteger;
using storage::KeyReader;
using storage::Order;

constexpr char kCellSection = 'c';
constexpr char kWholeFamily = 0;
constexpr char kOneColumn = 1;
constexpr char kMarker = 0;
constexpr char kPut = 1;

constexpr std::size_t kStorePrefixSize = sizeof(kCellSection) + sizeof(Store::id);
constexpr std::size_t kVersionSize = sizeof(Timestamp) + sizeof(kPut) + sizeof(Sequence);
constexpr std::string_view kEndOfBytes("\0\0", 2);

// Besides the row.
constexpr std::size_t kUsualKeyBytes = 64;

// A step is far cheaper than a seek, and what is looked for is usually near.
constexpr int kStepsBeforeSeeking = 8;

void AppendQualifier(std::string& row_prefix, std::string_view qualifier) {
  row_prefix.push_back(kOneColumn);
  AppendKeyBytes(row_prefix, qualifier);
}

}  // namespace

std::string Store::Prefix() const {
  std::string key(1, kCellSection);
  AppendKeyInteger(key, id);
  return key;
}

std::string Store::PrefixOf(std::string_view row) const {
  std::string key = Prefix();
  key.reserve(kUsualKeyBytes + row.size());
  AppendKeyBytes(key, row);
  return key;
}

void AddEntry(storage::WriteBatch& batch, std::string row_prefix,
              std::optional<std::string_view> qualifier, Timestamp timestamp, Sequence sequence,
              std::optional<std::string_view> value) {
  std::string& key = row_prefix;
  qualifier ? AppendQualifier(key, *qualifier) : key.push_back(kWholeFamily);
  AppendKeyInteger(key, ~timestamp);
  key.push_back(value ? kPut : kMarker);
  AppendKeyInteger(key, ~sequence);
  batch.Put(storage::kDefaultSpace, key, value.value_or(""));
}

std::string_view EntryKey::EncodedRow() const {
  const std::string_view rest = key_.substr(kStorePrefixSize);
  return rest.substr(0, rest.find(kEndOfBytes) + kEndOfBytes.size());
}

std::string_view EntryKey::ColumnPrefix() const {
  return key_.substr(0, key_.size() - kVersionSize);
}

Timestamp EntryKey::timestamp() const {
  return KeyReader(key_.substr(key_.size() - kVersionSize))
      .ReadInteger<Timestamp>(Order::kDescending);
}

bool EntryKey::is_marker() const {
  return key_[key_.size() - kVersionSize + sizeof(Timestamp)] == kMarker;
}

Sequence EntryKey::sequence() const {
  return KeyReader(key_.substr(key_.size() - sizeof(Sequence)))
      .ReadInteger<Sequence>(Order::kDescending);
}

StoreCursor::StoreCursor(const storage::Reader& reader, storage::KeyRange keys)
    : cursor_(reader.Scan(storage::kDefaultSpace, std::move(keys))) {}

std::string_view StoreCursor::EncodedRow() const {
  return cursor_->valid() ? EntryKey(cursor_->key()).EncodedRow() : std::string_view();
}

void StoreCursor::EnterRow() {
  row_prefix_ = cursor_->key().substr(0, kStorePrefixSize + EncodedRow().size());
}

bool StoreCursor::EnterColumn() {
  if (!cursor_->key().starts_with(row_prefix_)) return false;
  const std::string_view prefix = EntryKey(cursor_->key()).ColumnPrefix();
  // Neighbours are mostly of one size, and then this is much cheaper than assigning.
  if (column_prefix_.size() != prefix.size()) column_prefix_.resize(prefix.size());
  prefix.copy(column_prefix_.data(), prefix.size());

  qualifier_.reset();
  if (prefix[row_prefix_.size()] == kWholeFamily) return true;
  const std::string_view encoded = std::string_view(column_prefix_).substr(row_prefix_.size() + 1);
  qualifier_ = encoded.substr(0, encoded.size() - kEndOfBytes.size());
  if (std::ranges::count(*qualifier_, '\0') > 0) {
    qualifier_ = unescaped_ = KeyReader(encoded).ReadBytes();
  }
  return true;
}

void StoreCursor::LeaveColumn() { SkipPast(column_prefix_); }

void StoreCursor::LeaveRow() { SkipPast(row_prefix_); }

void StoreCursor::SkipPast(std::string_view prefix) {
  for (int steps = 0; cursor_->key().starts_with(prefix); ++steps) {
    if (steps == kStepsBeforeSeeking) return cursor_->Seek(storage::KeyAfterPrefix(prefix));
    cursor_->Next();
  }
}

void StoreCursor::SkipTo(std::string_view qualifier) {
  std::string target = row_prefix_;
  AppendQualifier(target, qualifier);
  for (int steps = 0; cursor_->valid() && cursor_->key() < target; ++steps) {
    if (steps == kStepsBeforeSeeking) return cursor_->Seek(target);
    cursor_->Next();
  }
}

Sieve::Sieve(const Family& family, Timestamp now, Timestamp before)
    : most_versions_(family.versions),
      oldest_unexpired_(
          family.ttl_seconds == kForever ? 0 : now - Timestamp{1000} * family.ttl_seconds),
      before_(before) {}

void Sieve::StartColumn(bool is_of_family_markers) {
  is_of_family_markers_ = is_of_family_markers;
  deleted_at_ = family_deleted_at_;
  last_version_ = kNever;
  versions_ = 0;
}

Sieve::Fate Sieve::Judge(EntryKey entry) {
  const Timestamp timestamp = entry.timestamp();
  if (timestamp < oldest_unexpired_) return Fate::kDead;
  if (entry.is_marker()) {
    deleted_at_ = std::max(deleted_at_, timestamp);
    if (is_of_family_markers_) family_deleted_at_ = deleted_at_;
    return Fate::kMarker;
  }
  if (timestamp <= deleted_at_) return Fate::kDead;
  if (timestamp >= before_ || timestamp == last_version_) return Fate::kPassedOver;
  if (versions_ == most_versions_) return Fate::kDead;
  last_version_ = timestamp;
  ++versions_;
  return Fate::kLive;
}

}  // namespace gemel::hbase
