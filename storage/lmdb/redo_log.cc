#include "storage/lmdb/redo_log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <system_error>

#include "base/bytes.h"
#include "storage/checking.h"
#include "storage/lmdb/environment.h"

namespace gemel::storage::lmdb {
namespace fs = std::filesystem;

namespace {

constexpr std::size_t kChecksumAt = 8;
constexpr std::size_t kSizeAt = 16;
constexpr std::size_t kHeaderSize = 20;

constexpr std::size_t kKeySizeAt = 1;
constexpr std::size_t kValueSizeAt = 5;
constexpr std::size_t kChangeHeaderSize = 9;

struct Record {
  TransactionId follows;
  std::string_view changes;
};

// With the offset in it, a copy of a record inside some value cannot pass for a record.
std::uint64_t ChecksumOf(const Record& record, std::size_t offset) {
  return XXH3_64bits_withSeed(record.changes.data(), record.changes.size(),
                              SwapBytes(record.follows) ^ offset);
}

std::optional<Record> RecordAt(std::string_view log, std::size_t offset) {
  if (log.size() - offset < kHeaderSize) return std::nullopt;
  const char* header = log.data() + offset;
  const std::size_t size = LoadLittle<std::uint32_t>(header + kSizeAt);
  if (size > log.size() - offset - kHeaderSize) return std::nullopt;
  const Record record{LoadLittle<TransactionId>(header), log.substr(offset + kHeaderSize, size)};
  if (LoadLittle<std::uint64_t>(header + kChecksumAt) != ChecksumOf(record, offset)) {
    return std::nullopt;
  }
  return record;
}

bool HasRecordAfter(std::string_view log, std::size_t offset, TransactionId follows) {
  std::string start;
  AppendLittle(start, follows);
  while ((offset = log.find(start, offset + 1)) != std::string_view::npos) {
    if (RecordAt(log, offset)) return true;
  }
  return false;
}

void AppendChange(std::string& bytes, const Change& change) {
  bytes.push_back(static_cast<char>(change.kind));
  AppendLittle(bytes, static_cast<std::uint32_t>(change.key.size()));
  AppendLittle(bytes, static_cast<std::uint32_t>(change.value.size()));
  bytes.append(change.key).append(change.value);
}

void ReadChanges(std::string_view bytes, WriteBatch& batch) {
  while (!bytes.empty()) {
    const std::string_view key =
        bytes.substr(kChangeHeaderSize, LoadLittle<std::uint32_t>(&bytes[kKeySizeAt]));
    const std::string_view value = bytes.substr(kChangeHeaderSize + key.size(),
                                                LoadLittle<std::uint32_t>(&bytes[kValueSizeAt]));
    switch (static_cast<Change::Kind>(bytes.front())) {
      case Change::Kind::kPut:
        batch.Put(kDefaultSpace, key, value);
        break;
      case Change::Kind::kMerge:
        batch.Merge(kDefaultSpace, key, value);
        break;
      case Change::Kind::kErase:
        batch.Erase(kDefaultSpace, key);
        break;
      case Change::Kind::kEraseRange:
        batch.EraseRange(kDefaultSpace, {std::string(key), std::string(value)});
        break;
    }
    bytes.remove_prefix(kChangeHeaderSize + key.size() + value.size());
  }
}

}  // namespace

WriteBatch RedoLog::Recover(TransactionId last) try {
  const std::string log = fs::exists(path_) ? ReadFile(path_) : "";
  WriteBatch batch;
  std::size_t offset = 0;
  std::optional<Record> record;
  while ((record = RecordAt(log, offset)) && record->follows == last) {
    ReadChanges(record->changes, batch);
    offset += kHeaderSize + record->changes.size();
  }
  const Ledger::Entry* synced = ledger_.Find(kLogFile);
  if ((record && record->follows > last) || (synced != nullptr && synced->mark > last)) {
    FailAsDamaged(path_.parent_path() / kDataFile,
                  fmt::format("it lacks writes that {} builds on", path_.string()));
  }
  const bool has_lost_end = synced != nullptr && synced->mark == last && synced->bytes > offset;
  if (has_lost_end || HasRecordAfter(log, offset, last)) {
    throw StorageError(
        fmt::format("{} is damaged or cut short at byte {}", path_.string(), offset));
  }
  if (batch.empty()) return batch;

  follows_ = last;
  SyncPath(path_);  // The crash may have come before the last record's sync.
  return batch;
} catch (const std::system_error& error) {
  throw StorageError(error.what());
}

bool RedoLog::CanAppend(TransactionId last, const WriteBatch& batch) const {
  for (const Change& change : batch) {
    if (change.space != kDefaultSpace) return false;
  }
  return follows_ != last || file_;
}

void RedoLog::Append(TransactionId last, const WriteBatch& batch) try {
  if (follows_ != last) Rewind(last);
  record_.resize(kHeaderSize);
  for (const Change& change : batch) AppendChange(record_, change);
  const Record record{last, std::string_view(record_).substr(kHeaderSize)};
  StoreLittle(record_.data(), last);
  StoreLittle(&record_[kChecksumAt], ChecksumOf(record, end_));
  StoreLittle(&record_[kSizeAt], static_cast<std::uint32_t>(record.changes.size()));
  file_.value().Write(record_);
  end_ += record_.size();
  ledger_.Note({std::string(kLogFile), end_, last});
} catch (const std::runtime_error& error) {
  file_.reset();
  throw StorageError(error.what());
}

void RedoLog::Rewind(TransactionId last) {
  const bool is_first_use = !follows_;
  file_.emplace(path_, O_WRONLY | O_CREAT | O_DSYNC);
  if (is_first_use) SyncPath(path_.parent_path());
  follows_ = last;
  end_ = 0;
}

void RedoLog::Clear() try {
  file_.reset();
  follows_.reset();
  ledger_.Forget(kLogFile);
  if (fs::remove(path_)) SyncPath(path_.parent_path());
} catch (const std::system_error& error) {
  throw StorageError(error.what());
}

}  // namespace gemel::storage::lmdb
