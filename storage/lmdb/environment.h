// LMDB's data file and its memory map.
//
// A synced environment maps the file read-only, and a commit writes its pages and syncs them. An
// unsynced one writes straight into the map, which makes a commit several times cheaper. Storing to
// a page that the disk has no room for would then be a signal and not an error, so there the whole
// map is reserved on disk beforehand. Once it is large it asks for huge pages: the kernel must be
// told of the first store to each page, and that fault costs more than the write itself.
#pragma once

#include <filesystem>

#include "storage/lmdb/handles.h"
#include "storage/open_engine.h"

namespace gemel::storage::lmdb {

class Environment {
 public:
  Environment(std::filesystem::path folder, Durability durability);

  TransactionHandle BeginRead() const { return Begin(MDB_RDONLY); }
  TransactionHandle BeginWrite() const { return Begin(0); }

  /// Maps more. There must be no write transaction, cursor or view. A read transaction may stay
  /// open: it holds page numbers, and turns them into addresses at each use.
  void Grow();

  /// Replaces the file by a copy without free pages. There must be no transaction at all, and
  /// databases have to be opened again.
  void Rewrite();

  bool is_synced() const { return durability_ == Durability::kSynced; }
  MDB_envinfo Info() const;

 private:
  void Open();
  void ReserveOnDisk(std::size_t bytes) const;
  void AskForHugePages() const;
  char* MapAddress() const;
  TransactionHandle Begin(unsigned flags) const;

  std::filesystem::path folder_;
  Durability durability_;
  EnvironmentHandle handle_;
};

}  // namespace gemel::storage::lmdb
