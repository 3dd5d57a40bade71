// The few things that std::filesystem lacks. Failures throw std::system_error and name the path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace gemel {

/// An open file or folder.
class FileHandle {
 public:
  /// `flags` are those of open(2).
  FileHandle(const std::filesystem::path& path, int flags);
  FileHandle(const FileHandle&) = delete;
  FileHandle& operator=(const FileHandle&) = delete;
  ~FileHandle();

  /// Takes an exclusive lock that ends with this handle or its process. False if another holds it.
  bool TryLock() const;
  void Sync() const;
  std::string ReadToEnd() const;
  void Write(std::string_view bytes) const;

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  int descriptor_;
};

std::string ReadFile(const std::filesystem::path& path);

/// Replaces the file. After a crash it has all of its old bytes or all of the new ones.
void WriteFileDurably(const std::filesystem::path& path, std::string_view bytes);

/// Syncs a file's bytes, or a folder's list of names.
void SyncPath(const std::filesystem::path& path);

/// The disk space that the files below `folder` take up.
std::uint64_t BytesOnDisk(const std::filesystem::path& folder);

/// A new private folder in the system's temporary directory, removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gemel
