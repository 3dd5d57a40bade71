// What can be asked of an engine that has files: a copy of them, and whether their disk has room.
//
// A copy is made in two steps. Freezing takes no longer than opening the files, and so can happen
// between two turns. What has been frozen is what a crash would leave just then, and another thread
// can copy it at leisure.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/open_engine.h"
#include "storage/random_access_file.h"

namespace gemel::storage {

struct FrozenFile {
  std::string name;
  /// Its first bytes, if those are going to change.
  std::string head;
  /// Where the rest is, up to `size`. Null if there is no more.
  std::unique_ptr<RandomAccessFile> source;
  std::uint64_t size = 0;
};

struct FrozenFiles {
  /// Makes the folder, fills it and syncs it. Any thread may call this.
  void CopyTo(const std::filesystem::path& folder) const;

  std::vector<FrozenFile> files;
  /// Keeps the engine from reusing pages. It must be let go on the engine's thread.
  std::shared_ptr<void> pin;
};

/// An engine that has files is also one of these.
class OnDisk {
 public:
  virtual ~OnDisk() = default;

  virtual const EngineOptions& options() const = 0;
  /// Whether a commit has failed, and none has written anything since.
  virtual bool is_failing() const = 0;
  /// For a synced engine. It has no files if the engine has yet to be made.
  virtual FrozenFiles Freeze() const = 0;
};

/// Null for an engine in memory.
inline const OnDisk* AsOnDisk(const Engine& engine) { return dynamic_cast<const OnDisk*>(&engine); }

/// Throws StorageError unless the folder's disk has so many bytes free and a megabyte more, and
/// takes a small write and a sync. It is much cheaper than a recovery that fails.
void RequireRoom(const std::filesystem::path& folder, std::uint64_t bytes = 0);

/// A failed commit makes a layer reload, which ends its clients' cursors. So before a write a layer
/// calls this, which throws StorageError if the engine is failing and there is still no room.
void RefuseIfStillFailing(const Engine& engine);

/// The nodes of a cluster cannot run without writing, for votes and the like. So they keep the last
/// of their disk from clients. Once that is reached, this is the reason to give.
std::optional<std::string> ReasonToSpareDisk(const Engine& engine);

}  // namespace gemel::storage
