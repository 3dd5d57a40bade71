// The storage contract: ordered maps from byte strings to byte strings.
//
// Both databases are written against this file alone, so either runs on a B-tree (LMDB), an LSM
// tree (RocksDB) or plain memory. Keys sort as unsigned bytes, are never empty, and may be of any
// length.
//
// Writing has two steps. Write() applies a batch atomically and makes it visible to this engine's
// reads at once. Commit() makes every write since the last commit durable, with one sync between
// them all. That is group commit, and the caller must not acknowledge a write before it.
//
// Reads return views into the engine's own memory, which for LMDB is the mapped file. The price is
// one rule: no view and no cursor lives across a call that changes the engine (any non-const method
// of Engine). Long scans stop, remember their last key and seek to it again.
//
// An engine is used by one thread at a time, and a Write and its Commit come from the same thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "storage/tuning.h"
#include "storage/write_batch.h"

namespace gemel::storage {

/// The disk is full, a file is damaged, or the like. The message is fit to show to a user.
class StorageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Walks the keys of one range in either direction. It starts on no entry: seek first.
class Cursor {
 public:
  virtual ~Cursor() = default;

  virtual void SeekToFirst() = 0;
  virtual void SeekToLast() = 0;
  /// Moves to the first entry at or after `key`.
  virtual void Seek(std::string_view key) = 0;
  /// Moves to the last entry strictly before `key`.
  virtual void SeekBefore(std::string_view key) = 0;

  // These need a valid cursor. The views last until it moves.
  virtual void Next() = 0;
  virtual void Prev() = 0;
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }

  /// Gives the values of the next entries without moving, and says how many. It is for hints, so it
  /// stops wherever going on would be dear.
  virtual std::size_t Peek(std::span<std::string_view> /*values*/) { return 0; }

  bool valid() const { return !key_.empty(); }

 protected:
  void StandOn(std::string_view key, std::string_view value) {
    key_ = key;
    value_ = value;
  }
  void StandOnNothing() { StandOn({}, {}); }

 private:
  std::string_view key_;
  std::string_view value_;
};

class Reader {
 public:
  virtual ~Reader() = default;

  /// The value under `key`, with all merges applied. It lasts until this reader's next Get.
  virtual std::optional<std::string_view> Get(Space space, std::string_view key) const = 0;

  /// A hint that these keys are about to be read, so that their waits for memory can overlap.
  virtual void Foresee(Space /*space*/, std::span<const std::string> /*keys*/) const {}

  /// The cursor must not outlive this reader.
  virtual std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const = 0;
};

/// One of an engine's own counters, such as the depth of a tree or the number of table files.
struct Statistic {
  std::string name;
  std::uint64_t value = 0;
};

class Engine : public Reader {
 public:
  /// Finds the space of this name, or makes it, and commits. Spaces cost milliseconds to make and
  /// are meant to be few: tables and collections share them under key prefixes.
  virtual Space OpenSpace(std::string_view name) = 0;

  /// Has the keys of a range, which must have an end, kept in a certain way from now on. Those that
  /// are there already must be rewritten, so each call does a few milliseconds of that, and returns
  /// whether it was the last. It counts as a write.
  virtual bool Tune(Space space, const KeyRange& range, const Tuning& tuning) = 0;

  /// Says that writes have made about `bytes` of stored data near `key` obsolete. Once that is a
  /// good part of its files, the LSM engine compacts them in the background. EraseRange needs no
  /// such hint.
  virtual void NoteGarbage(Space space, std::string_view key, std::uint64_t bytes) = 0;

  /// Applies all of the batch, in order, or throws and applies none of it. A failure may take the
  /// other uncommitted writes with it, so after one every change throws until Commit has thrown.
  virtual void Write(const WriteBatch& batch) = 0;

  virtual bool HasUncommittedWrites() const = 0;

  /// If this throws, each uncommitted batch may or may not have survived.
  virtual void Commit() = 0;

  /// Commits, and returns a reader that later writes do not affect. It must not outlive the engine,
  /// and should not live long: the engine cannot reuse the space that it pins.
  virtual std::unique_ptr<Reader> TakeSnapshot() = 0;

  /// Commits, and moves whatever is only in memory or in a log to the data files.
  virtual void Flush() = 0;

  /// Flushes, and rewrites the data files without their garbage. No answer changes.
  virtual void Compact() = 0;

  virtual std::vector<Statistic> Statistics() const = 0;
};

}  // namespace gemel::storage
