// An engine's file, for the code beside the engine that checks it, copies it or tests for room.
// Failures throw a StorageError that names the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace gemel::storage {

class RandomAccessFile {
 public:
  /// All of a file, for reading.
  class Mapping {
   public:
    explicit Mapping(std::string_view bytes) : bytes_(bytes) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    std::string_view bytes() const { return bytes_; }

   private:
    std::string_view bytes_;
  };

  /// `flags` are those of open(2).
  RandomAccessFile(std::filesystem::path path, int flags);
  RandomAccessFile(const RandomAccessFile&) = delete;
  RandomAccessFile& operator=(const RandomAccessFile&) = delete;
  ~RandomAccessFile();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t Size() const;
  Mapping Map() const;
  /// Fewer bytes only at the end of the file.
  std::string ReadAt(std::uint64_t offset, std::size_t size) const;
  void WriteAt(std::uint64_t offset, std::string_view bytes) const;
  /// Has the disk set aside room for so many bytes.
  void Reserve(std::uint64_t bytes) const;
  void Sync() const;

 private:
  [[noreturn]] void Fail(int code) const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace gemel::storage
