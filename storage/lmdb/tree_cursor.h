#pragma once

#include <vector>

#include "storage/basic_engine.h"
#include "storage/lmdb/read_ahead.h"
#include "storage/lmdb/tree.h"

namespace gemel::storage::lmdb {

/// Walks the trie of tree.h depth first. With short keys it never leaves the root, and both key and
/// value point straight into the mapped file.
class TreeCursor final : public CountedCursor {
 public:
  TreeCursor(const Tree& tree, KeyRange range, std::size_t& open_cursors, PageTrail& trail);

  void SeekToFirst() override;
  void SeekToLast() override;
  void Seek(std::string_view key) override;
  void SeekBefore(std::string_view key) override;
  void Next() override;
  void Prev() override;
  std::size_t Peek(std::span<std::string_view> values) override;

 private:
  enum class Direction : bool { kForward, kBackward };

  // Moves within the current node. Each says whether it found an entry.
  bool Move(MDB_cursor_op operation, std::string_view target = {});
  bool MoveToEntry(std::string_view entry);
  bool MoveToEdge(Direction entering);
  bool Step(Direction direction);

  // Moves through the whole trie, ignoring the range. Each says whether it found a key.
  bool FindKey(std::string_view key);
  bool Settle(bool on_entry, Direction direction);

  void Descend();
  void Ascend();
  void Publish(bool on_key, Direction direction);

  Tree tree_;
  KeyRange range_;
  CursorHandle root_cursor_;
  CursorHandle branch_cursor_;  // Opened at the first link.
  ReadAhead read_ahead_;

  std::vector<NodeId> path_;  // The nodes below the root that lead here.
  std::string long_key_;      // One chunk for each of them, and then perhaps the entry.
  std::string_view entry_;
  std::string_view entry_value_;
};

}  // namespace gemel::storage::lmdb
