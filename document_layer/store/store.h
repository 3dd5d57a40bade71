// The document layer's only way to the engine.
//
// An engine's cursors must not live across a write, yet a query may be left half done while other
// clients write, or between getMores. A Scan squares the two: when the store takes its cursor away
// it remembers the last key, and carries on after that key when it is next asked.
//
// So a long read sees each document as it was when the read reached it, as outside a transaction in
// MongoDB. A transaction will be a store that reads a snapshot and keeps its writes back.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "storage/engine.h"

namespace gemel::document {

enum class Direction : bool { kForward, kBackward };

class Scan;

class Store {
 public:
  explicit Store(storage::Engine& engine) : engine_(engine) {}

  /// The view lasts until the next Get or Write.
  std::optional<std::string_view> Get(std::string_view key) const {
    return engine_.Get(storage::kDefaultSpace, key);
  }

  void Write(const storage::WriteBatch& batch) {
    ReleaseCursors();
    engine_.Write(batch);
  }

  /// Ends every view and cursor. It is called whenever a request stops running.
  void ReleaseCursors();

 private:
  friend class Scan;

  storage::Engine& engine_;
  std::vector<Scan*> open_scans_;
};

/// Walks a range of keys. Each move returns false at the end of the range.
class Scan {
 public:
  Scan(Store& store, storage::KeyRange range, Direction direction = Direction::kForward)
      : store_(store), range_(std::move(range)), direction_(direction) {}
  Scan(const Scan&) = delete;
  Scan& operator=(const Scan&) = delete;
  ~Scan();

  bool Next() {
    if (cursor_ == nullptr || !cursor_->valid()) return Open();
    direction_ == Direction::kForward ? cursor_->Next() : cursor_->Prev();
    return cursor_->valid();
  }

  /// Jumps ahead, just after a move that succeeded: forwards to the first key at or after `edge`,
  /// backwards to the last one before it.
  bool SkipTo(std::string_view edge);

  // These last until the next move, or until the store releases its cursors.
  std::string_view key() const { return cursor_->key(); }
  std::string_view value() const { return cursor_->value(); }

 private:
  friend class Store;

  bool Open();
  void Release();

  Store& store_;
  storage::KeyRange range_;  // What was left when the cursor was opened.
  Direction direction_;
  std::unique_ptr<storage::Cursor> cursor_;
  bool ended_ = false;
};

}  // namespace gemel::document
