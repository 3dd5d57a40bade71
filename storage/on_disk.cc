#include "storage/on_disk.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

namespace gemel::storage {
namespace fs = std::filesystem;

namespace {

constexpr std::uint64_t kMebibyte = 1 << 20;
// One long sync at the end would hold up the server's own.
constexpr std::uint64_t kBytesPerSync = 8 * kMebibyte;

constexpr std::uint64_t kMostBytesToSpare = 128 * kMebibyte;
constexpr std::uint64_t kDiskBytesPerSparedByte = 10;

std::string NoRoom(const fs::path& folder, std::uint64_t free_bytes, std::uint64_t needed_bytes) {
  return fmt::format("{}: No space left on device ({} kB are free, and writing needs {})",
                     folder.string(), free_bytes / 1000, needed_bytes / 1000);
}

}  // namespace

void FrozenFiles::CopyTo(const fs::path& folder) const {
  fs::create_directories(folder);
  for (const FrozenFile& file : files) {
    const RandomAccessFile copy(folder / file.name, O_WRONLY | O_CREAT | O_EXCL);
    copy.WriteAt(0, file.head);
    for (std::uint64_t at = file.head.size(); at < file.size; at += kBytesPerSync) {
      copy.WriteAt(at, file.source->ReadAt(at, std::min(kBytesPerSync, file.size - at)));
      copy.Sync();
    }
    if (file.size <= file.head.size()) copy.Sync();
  }
  RandomAccessFile(folder, O_RDONLY).Sync();
}

void RequireRoom(const fs::path& folder, std::uint64_t bytes) {
  bytes += kMebibyte;
  std::error_code ignored;  // The write says more.
  if (const std::uint64_t free_bytes = fs::space(folder, ignored).available; free_bytes < bytes) {
    throw StorageError(NoRoom(folder, free_bytes, bytes));
  }
  const RandomAccessFile probe(folder / "room", O_WRONLY | O_CREAT);
  fs::remove(probe.path(), ignored);
  // The hole before it takes no room, and shows up a limit on the size of files.
  probe.WriteAt(bytes, "?");
  probe.Sync();
}

void RefuseIfStillFailing(const Engine& engine) {
  const OnDisk* files = AsOnDisk(engine);
  if (files != nullptr && files->is_failing()) RequireRoom(files->options().folder);
}

std::optional<std::string> ReasonToSpareDisk(const Engine& engine) {
  const OnDisk* files = AsOnDisk(engine);
  if (files == nullptr || files->options().durability == Durability::kUnsynced) return std::nullopt;
  std::error_code ignored;  // Then all figures are the greatest possible.
  const fs::space_info disk = fs::space(files->options().folder, ignored);
  const std::uint64_t spared = std::min(kMostBytesToSpare, disk.capacity / kDiskBytesPerSparedByte);
  if (disk.available >= spared) return std::nullopt;
  return NoRoom(files->options().folder, disk.available, spared);
}

}  // namespace gemel::storage
