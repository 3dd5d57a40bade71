#include "storage/lmdb/tree_cursor.h"

#include <utility>

#include "base/bytes.h"

namespace gemel::storage::lmdb {

TreeCursor::TreeCursor(const Tree& tree, KeyRange range, std::size_t& open_cursors,
                       PageTrail& trail)
    : CountedCursor(open_cursors),
      tree_(tree),
      range_(std::move(range)),
      root_cursor_(OpenCursor(tree.transaction, tree.root)),
      read_ahead_(trail) {}

void TreeCursor::SeekToFirst() { Seek(range_.begin); }

void TreeCursor::SeekToLast() {
  if (!range_.end.empty()) return SeekBefore(range_.end);
  path_.clear();
  Publish(Settle(MoveToEdge(Direction::kBackward), Direction::kBackward), Direction::kBackward);
}

void TreeCursor::Seek(std::string_view key) {
  Publish(FindKey(range_.IsBeforeBegin(key) ? range_.begin : key), Direction::kForward);
}

void TreeCursor::SeekBefore(std::string_view key) {
  const bool has_later_key = FindKey(range_.IsPastEnd(key) ? range_.end : key);
  const Direction back = Direction::kBackward;
  Publish(Settle(has_later_key ? Step(back) : MoveToEdge(back), back), back);
}

// Scans spend their time here, so all that it calls is compiled into it.
[[gnu::flatten]] void TreeCursor::Next() {
  const bool on_entry = Step(Direction::kForward);
  if (on_entry) read_ahead_.Pass(entry_.data(), entry_.size() + entry_value_.size());
  const bool on_value = on_entry && entry_.size() <= kChunkSize;
  Publish(on_value || Settle(on_entry, Direction::kForward), Direction::kForward);
}

void TreeCursor::Prev() {
  Publish(Settle(Step(Direction::kBackward), Direction::kBackward), Direction::kBackward);
}

std::size_t TreeCursor::Peek(std::span<std::string_view> values) {
  if (!path_.empty()) return 0;
  const std::string_view here = entry_;
  std::size_t count = 0;
  while (count < values.size() && Step(Direction::kForward) && entry_.size() <= kChunkSize &&
         !range_.IsPastEnd(entry_)) {
    values[count++] = entry_value_;
  }
  MoveToEntry(here);
  return count;
}

bool TreeCursor::Move(MDB_cursor_op operation, std::string_view target) {
  MDB_cursor* cursor = path_.empty() ? root_cursor_.get() : branch_cursor_.get();
  MDB_val key = ToValue(target);
  MDB_val value{};
  if (!Found(mdb_cursor_get(cursor, &key, &value, operation))) return false;
  entry_ = ToView(key);
  entry_value_ = ToView(value);
  if (path_.empty()) return true;

  const auto node = LoadBig<NodeId>(entry_.data());
  entry_.remove_prefix(sizeof node);
  return node == path_.back();
}

bool TreeCursor::MoveToEntry(std::string_view entry) {
  if (!path_.empty()) return Move(MDB_SET_RANGE, BranchKey(path_.back(), entry));
  return entry.empty() ? Move(MDB_FIRST) : Move(MDB_SET_RANGE, entry);
}

bool TreeCursor::MoveToEdge(Direction entering) {
  if (entering == Direction::kForward) return MoveToEntry("");
  if (path_.empty()) return Move(MDB_LAST);

  const std::string next_node = BranchKey(path_.back() + 1, "");
  MDB_val key = ToValue(next_node);
  const bool has_next = Found(mdb_cursor_get(branch_cursor_.get(), &key, nullptr, MDB_SET_RANGE));
  return Move(has_next ? MDB_PREV : MDB_LAST);
}

bool TreeCursor::Step(Direction direction) {
  return Move(direction == Direction::kForward ? MDB_NEXT : MDB_PREV);
}

bool TreeCursor::FindKey(std::string_view key) {
  // The caller may be seeking to this cursor's own long key, which the descent rewrites.
  const std::string copy(key.size() > kChunkSize ? key : "");
  if (!copy.empty()) key = copy;

  path_.clear();
  for (; key.size() > kChunkSize; key.remove_prefix(kChunkSize)) {
    const std::string link = LinkEntry(key);
    const bool on_entry = MoveToEntry(link);
    if (!on_entry || entry_ != link) return Settle(on_entry, Direction::kForward);
    Descend();
  }
  return Settle(MoveToEntry(key), Direction::kForward);
}

// Goes on in `direction` until the cursor is on a value: into links, and out of exhausted nodes.
[[gnu::noinline]] bool TreeCursor::Settle(bool on_entry, Direction direction) {
  while (!on_entry || entry_.size() > kChunkSize) {
    if (on_entry) {
      Descend();
      on_entry = MoveToEdge(direction);
    } else if (path_.empty()) {
      return false;
    } else {
      Ascend();
      on_entry = Step(direction);
    }
  }
  return true;
}

void TreeCursor::Descend() {
  if (!branch_cursor_) branch_cursor_ = OpenCursor(tree_.transaction, tree_.branches);
  long_key_.resize(path_.size() * kChunkSize);
  long_key_.append(entry_.substr(0, kChunkSize));
  path_.push_back(LoadBig<NodeId>(entry_value_.data()));
}

void TreeCursor::Ascend() {
  path_.pop_back();
  MoveToEntry(LinkEntry(std::string_view(long_key_).substr(path_.size() * kChunkSize)));
}

void TreeCursor::Publish(bool on_key, Direction direction) {
  if (!on_key) return StandOnNothing();

  std::string_view key = entry_;
  if (!path_.empty()) {
    long_key_.resize(path_.size() * kChunkSize);
    key = long_key_.append(entry_);
  }
  // A move in one direction can only leave the range at that end.
  if (direction == Direction::kForward ? range_.IsPastEnd(key) : range_.IsBeforeBegin(key)) {
    return StandOnNothing();
  }
  StandOn(key, entry_value_);
}

}  // namespace gemel::storage::lmdb
