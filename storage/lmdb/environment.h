// LMDB's data file and its memory map.
//
// A synced environment maps the file read-only, and a commit writes its pages and syncs them. An
// unsynced one writes straight into the map, which makes a commit several times cheaper. Storing to
// a page that the disk has no room for would then be a signal and not an error, so there the whole
// map is reserved on disk beforehand. Once it is large it asks for huge pages: the kernel must be
// told of the first store to each page, and that fault costs more than the write itself.
#pragma once

#include <filesystem>
#include <future>
#include <span>

#include "storage/checking.h"
#include "storage/lmdb/handles.h"

namespace gemel::storage::lmdb {

inline constexpr std::string_view kDataFile = "data.mdb";

class Environment {
 public:
  /// For a check no file is made, and the caller must commit no change.
  Environment(std::filesystem::path folder, Durability durability, Purpose purpose);

  TransactionHandle BeginRead() const { return Begin(MDB_RDONLY); }
  TransactionHandle BeginWrite() const { return Begin(flags_ & MDB_RDONLY); }

  /// Maps more. There must be no write transaction, cursor or view. A read transaction may stay
  /// open: it holds page numbers, and turns them into addresses at each use.
  void Grow();

  /// For after a commit. The kernel clears each new page when it is first used, which is a quarter
  /// of the time of a load and the cause of its slowest requests. So another thread has that done
  /// for the pages that come next. It may Grow, which now costs no transaction its work.
  void PrepareNextPages();

  /// Whether LMDB has failed to write a meta page. It then refuses all, even reads, until Reopen.
  bool HasPanicked() const;
  /// There must be no transaction at all, and databases have to be opened again.
  void Reopen();

  /// Replaces the file by a copy without free pages. It ends with a Reopen.
  void Rewrite();
  /// Comes before each write, since a new or rewritten file's name is not synced at once.
  void SyncName();

  std::size_t UsedBytes() const;
  std::size_t PageBytes() const;

  bool is_synced() const { return durability_ == Durability::kSynced; }
  MDB_envinfo Info() const;

 private:
  void Create();
  void Open();
  void OpenIn(const std::filesystem::path& folder, unsigned flags);
  void ReserveOnDisk(std::size_t bytes) const;
  void AskForHugePages();
  void HaveNextPagesCleared();
  void ForgetMap();
  char* MapAddress() const;
  TransactionHandle Begin(unsigned flags) const;

  std::filesystem::path folder_;
  Durability durability_;
  unsigned flags_;
  bool has_unsynced_name_ = false;
  EnvironmentHandle handle_;
  // Of a large, unsynced map. Otherwise it is empty.
  std::span<char> map_;
  std::size_t prepared_bytes_ = 0;
  /// Destroying it waits for the thread, and must happen before the map goes.
  std::future<void> preparing_;
};

}  // namespace gemel::storage::lmdb
