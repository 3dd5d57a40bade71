// Makes a few writes durable more cheaply than LMDB's own commit.
//
// That commit writes every changed page and the path above it, scattered over the file, and syncs
// twice. The log appends only the changes, and syncs once. Each record names the LMDB transaction
// that it follows, so LMDB's next commit makes all of them obsolete at a stroke:
//
//   transaction (8 bytes)  checksum (8)  size (4)  changes
//   a change:  kind (1)  key size (4)  value size (4)  key  value
//
// The file is then overwritten from its start, since a sync is quicker if the size stays the same.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/files.h"
#include "storage/ledger.h"
#include "storage/write_batch.h"

namespace gemel::storage::lmdb {

inline constexpr std::string_view kLogFile = "data.redo";

using TransactionId = std::uint64_t;

/// Failures throw StorageError.
class RedoLog {
 public:
  explicit RedoLog(const std::filesystem::path& folder)
      : path_(folder / kLogFile), ledger_(folder) {}

  /// The changes that were logged after `last`, which is the newest transaction in the data file. A
  /// torn last record is a crash, unless the ledger knows it to have been synced. Damage is an
  /// error.
  WriteBatch Recover(TransactionId last);

  /// False after a recovery or a failure, until LMDB has committed again. Also false for changes
  /// outside the default space, since the other spaces' numbers do not outlast the process.
  bool CanAppend(TransactionId last, const WriteBatch& batch) const;

  /// Returns once the batch is on the disk.
  void Append(TransactionId last, const WriteBatch& batch);

  /// For when the data file has everything.
  void Clear();

 private:
  void Rewind(TransactionId last);

  std::filesystem::path path_;
  Ledger ledger_;  // Its mark is the transaction that the records follow.
  std::optional<TransactionId> follows_;
  std::optional<FileHandle> file_;  // Open at `end_`, if the log can be continued.
  std::size_t end_ = 0;
  std::string record_;  // Kept only for its memory.
};

}  // namespace gemel::storage::lmdb
