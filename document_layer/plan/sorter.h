// An external merge sort of byte strings by their keys.
//
// Items gather into runs, each small enough to sort without holding up other clients, and Next
// merges the runs. Past the memory limit a run's bytes go to a nameless temporary file, which is
// mapped for the merge. The shortcut: 40 bytes an item stay in memory even then.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gemel::document {

class Sorter {
 public:
  static constexpr std::int64_t kMemoryLimit = std::int64_t{100} << 20;

  struct Item {
    std::string_view key;
    std::string_view payload;
    std::uint64_t tag;
  };

  /// With a limit, only that many of the least items come out.
  Sorter(std::optional<std::int64_t> limit, bool allow_disk_use);
  ~Sorter();

  /// `tag` is a number that travels with the item.
  void Add(std::string_view key, std::string_view payload, std::uint64_t tag = 0);

  /// The items by key, and in the order they came where keys are equal. Their views last as long as
  /// the sorter. Nothing may be added after the first call.
  std::optional<Item> Next();

  bool used_disk() const { return file_ != nullptr; }

 private:
  using Prefix = std::pair<std::uint64_t, std::uint64_t>;
  static Prefix PrefixOf(std::string_view key);

  struct Entry {
    Prefix key_prefix;  // Settles most comparisons without touching the bytes.
    std::uint64_t tag;
    std::size_t offset;
    std::uint32_t key_size;
    std::uint32_t payload_size;
  };

  struct Run {
    std::string memory;
    std::size_t file_offset = 0;
    const char* bytes = nullptr;
    std::vector<Entry> entries;
    std::size_t next = 0;

    Item ItemOf(const Entry& entry) const;
  };

  void SortOpenRun();
  void KeepLeast();
  void CloseRun();
  void Spill(Run& run);
  void StartMerge();
  bool ComesLater(std::size_t left_run, std::size_t right_run) const;

  std::size_t limit_;
  bool allow_disk_use_;
  Run open_;
  std::vector<Run> runs_;
  std::size_t memory_used_ = 0;
  /// Once the limit's worth of items is below this key, no later item at or above it matters.
  std::optional<std::string> cutoff_;

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::size_t file_size_ = 0;
  void* mapping_ = nullptr;

  bool merging_ = false;
  std::vector<std::size_t> heap_;  // Of runs, by their next item.
  std::size_t produced_ = 0;
};

}  // namespace gemel::document
