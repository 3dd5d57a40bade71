#include "storage/random_access_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "storage/engine.h"

namespace gemel::storage {

RandomAccessFile::Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

RandomAccessFile::RandomAccessFile(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) Fail(errno);
}

RandomAccessFile::~RandomAccessFile() { close(descriptor_); }

void RandomAccessFile::Fail(int code) const {
  throw StorageError(path_.string() + ": " + std::generic_category().message(code));
}

std::uint64_t RandomAccessFile::Size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) Fail(errno);
  return status.st_size;
}

RandomAccessFile::Mapping RandomAccessFile::Map() const {
  const std::size_t size = Size();
  if (size == 0) return Mapping({});
  const void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (start == MAP_FAILED) Fail(errno);
  return Mapping({static_cast<const char*>(start), size});
}

std::string RandomAccessFile::ReadAt(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t done = 0;
  while (const ssize_t count = pread(descriptor_, &bytes[done], size - done, offset + done)) {
    if (count < 0) Fail(errno);
    done += count;
  }
  bytes.resize(done);
  return bytes;
}

void RandomAccessFile::WriteAt(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) Fail(errno);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void RandomAccessFile::Reserve(std::uint64_t bytes) const {
  if (const int code = posix_fallocate(descriptor_, 0, static_cast<off_t>(bytes))) Fail(code);
}

void RandomAccessFile::Sync() const {
  if (fsync(descriptor_) != 0) Fail(errno);
}

}  // namespace gemel::storage
