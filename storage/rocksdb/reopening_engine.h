// What a synced RocksDB does after a failed commit.
//
// RocksDB puts a write in its memtable before the log is synced, and cannot take it out. Reads
// would then show what a crash could undo, and a client's second try would find nothing left to do.
// So the database is closed, its log is cut back to the last sync (see guarded_files.h), and it is
// opened again to be read. A later write that finds room on the disk has it opened for writing.
//
// Each opening replays the log, and requests wait for that.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "storage/open_engine.h"

namespace gemel::storage::rocks {

struct Opening {
  /// If set, the engine only reads, and gives this as its reason.
  std::optional<std::string> refusal;
  /// Whether to leave the logs as they are, since turning them into table files takes room.
  bool keeps_logs = false;
};

using Opener = std::function<std::unique_ptr<Engine>(const EngineOptions&, const Opening&)>;

std::unique_ptr<Engine> OpenAndReopen(const EngineOptions& options, Opener open);

}  // namespace gemel::storage::rocks
