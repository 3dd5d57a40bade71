// What an engine can tell of its insides: the shape of its files, and the work behind a read.
//
// No layer depends on any of this for an answer, so it is not part of the contract in engine.h.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "storage/engine.h"

namespace gemel::storage {

struct TreeShape {
  std::string name;
  std::uint64_t depth = 0;
  std::uint64_t branch_pages = 0;
  std::uint64_t leaf_pages = 0;
  /// They hold the values that are too large for a leaf.
  std::uint64_t overflow_pages = 0;
  std::uint64_t entries = 0;
};

struct TableFile {
  std::string name;
  int level = 0;
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
  /// The engine's own tombstones. Those of CQL are data to it.
  std::uint64_t deletions = 0;
  bool is_being_compacted = false;
};

/// One LSM tree.
struct FamilyShape {
  std::string name;
  /// Of the memtable that takes writes. Each write is an entry, even if its key has one already.
  std::uint64_t memtable_entries = 0;
  std::uint64_t memtable_bytes = 0;
  /// Those that are full, and wait to be flushed.
  std::uint64_t immutable_memtables = 0;
  /// By level, and in level 0 the newest first.
  std::vector<TableFile> files;
};

struct CompactionRecord {
  std::string family;
  std::string reason;
  /// A flush makes a file of a memtable, and so has no input files.
  bool is_flush = false;
  std::uint64_t input_files = 0;
  std::uint64_t output_files = 0;
  int output_level = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
};

/// Each engine fills in its own part, and the one in memory none.
struct EngineShape {
  std::uint64_t file_bytes = 0;

  std::vector<TreeShape> trees;
  std::uint64_t page_bytes = 0;

  std::vector<FamilyShape> families;
  // Since the engine was opened.
  std::uint64_t flush_count = 0;
  std::uint64_t compaction_count = 0;
  /// The latest of both, oldest first.
  std::vector<CompactionRecord> compactions;
};

/// Reads as its engine does, and keeps count of the work. Only the reads that go through one are
/// counted, so the others pay nothing. It must outlive its cursors, and stay on one thread.
class Meter : public Reader {
 public:
  explicit Meter(const Reader& engine) : engine_(engine) {}

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    return engine_.Get(space, key);
  }
  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    return engine_.Scan(space, std::move(range));
  }

  /// A line for each part of the engine that a read can touch.
  virtual std::vector<std::string> Report() const { return {}; }

 private:
  const Reader& engine_;
};

/// An engine that has something to tell is also one of these.
class Inspectable {
 public:
  virtual ~Inspectable() = default;

  virtual EngineShape Shape() const = 0;
  virtual std::unique_ptr<Meter> MakeMeter() const = 0;
};

inline EngineShape ShapeOf(const Engine& engine) {
  const auto* inspectable = dynamic_cast<const Inspectable*>(&engine);
  return inspectable != nullptr ? inspectable->Shape() : EngineShape();
}

inline std::unique_ptr<Meter> MeterOn(const Engine& engine) {
  const auto* inspectable = dynamic_cast<const Inspectable*>(&engine);
  return inspectable != nullptr ? inspectable->MakeMeter() : std::make_unique<Meter>(engine);
}

}  // namespace gemel::storage
