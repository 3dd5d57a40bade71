// How long each of an engine's logs is known to be.
//
// A log that a crash has torn looks just like one that was cut short later, with acknowledged
// writes in the part that is gone. So after each sync the log's length is noted in synced.txt, a
// line for each log. That file is not itself synced, which would double the cost of a commit: it
// may lag behind after a power cut, but is never ahead. A line has a fixed size, and so lies in one
// sector.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/random_access_file.h"

namespace gemel::storage {

inline constexpr std::string_view kLedgerFile = "synced.txt";

/// For one thread at a time. Failures throw StorageError.
class Ledger {
 public:
  struct Entry {
    /// Empty in a line that is free.
    std::string log;
    std::uint64_t bytes = 0;
    /// Whatever else the engine wants to know the log by.
    std::uint64_t mark = 0;
  };

  /// Reads the file, if there is one, and writes nothing yet.
  explicit Ledger(const std::filesystem::path& folder);

  const std::vector<Entry>& entries() const { return entries_; }
  /// Null if there is none.
  const Entry* Find(std::string_view log) const;

  /// After the log and its name have been synced.
  void Note(Entry entry);
  /// Before the log is removed. This alone waits for the disk.
  void Forget(std::string_view log);

  static std::string TextOf(std::span<const Entry> entries);

 private:
  void WriteLine(std::size_t number, Entry entry);

  std::filesystem::path path_;
  std::vector<Entry> entries_;  // One for each line.
  std::optional<RandomAccessFile> file_;
};

}  // namespace gemel::storage
