#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <system_error>

namespace gemel {
namespace fs = std::filesystem;

namespace {

[[noreturn]] void FailOn(const fs::path& path) {
  throw std::system_error(errno, std::generic_category(), path.string());
}

}  // namespace

FileHandle::FileHandle(const fs::path& path, int flags)
    : path_(path), descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) Fail();
}

FileHandle::~FileHandle() { close(descriptor_); }

void FileHandle::Fail() const { FailOn(path_); }

bool FileHandle::TryLock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) Fail();
  return false;
}

void FileHandle::Sync() const {
  if (fsync(descriptor_) != 0) Fail();
}

std::string FileHandle::ReadToEnd() const {
  std::string bytes;
  std::array<char, 1 << 16> piece;
  while (const ssize_t count = read(descriptor_, piece.data(), piece.size())) {
    if (count < 0) Fail();
    bytes.append(piece.data(), count);
  }
  return bytes;
}

void FileHandle::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) Fail();
    bytes.remove_prefix(count);
  }
}

std::string ReadFile(const fs::path& path) { return FileHandle(path, O_RDONLY).ReadToEnd(); }

void WriteFileDurably(const fs::path& path, std::string_view bytes) {
  const fs::path draft = path.string() + ".new";
  const FileHandle file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  file.Write(bytes);
  file.Sync();
  fs::rename(draft, path);
  SyncPath(fs::absolute(path).parent_path());
}

void SyncPath(const fs::path& path) { FileHandle(path, O_RDONLY).Sync(); }

std::uint64_t BytesOnDisk(const fs::path& folder) {
  std::uint64_t bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    // A compaction may remove a file between the listing and this call.
    struct stat status{};
    if (lstat(entry.path().c_str(), &status) == 0) bytes += status.st_blocks * S_BLKSIZE;
  }
  return bytes;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "gemel-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) FailOn(name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace gemel
