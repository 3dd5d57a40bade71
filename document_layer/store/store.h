// The document layer's only way to the engine.
//
// An engine's cursors must not live across a write, yet a query may be left half done while other
// clients write, or between getMores. A Scan squares the two: when the store takes its cursor away
// it remembers the last key, and carries on after that key when it is next asked.
//
// So a long read sees each document as it was when the read reached it, as outside a transaction in
// MongoDB. While a request of a transaction runs, the store is *in* that transaction: the same
// calls then read its snapshot and keep their writes back (see transaction.h), and no query need
// know.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "document_layer/signal.h"
#include "document_layer/store/history.h"
#include "storage/engine.h"

namespace gemel::document {

enum class Direction : bool { kForward, kBackward };

/// Which state a scan reads: that of the store's transaction if it is in one, or always the latest.
enum class Sight : bool { kOwn, kLatest };

class Scan;
class Transaction;

[[noreturn]] void FailAsWriteConflict();

class Store {
 public:
  explicit Store(storage::Engine& engine) : engine_(engine) {}

  /// The view lasts until the next Get or Write.
  std::optional<std::string_view> Get(std::string_view key) const {
    if (transaction_ != nullptr) [[unlikely]]
      return GetInTransaction(key);
    return engine_.Get(storage::kDefaultSpace, key);
  }

  void Foresee(std::span<const std::string> keys) const {
    engine_.Foresee(storage::kDefaultSpace, keys);
  }

  /// Changes to documents and definitions go through Oplog::Write instead. Those made here alone
  /// are hidden from no snapshot.
  void Write(const storage::WriteBatch& batch);

  /// Precedes the Write of a change that takes effect at `time`, and saves what it replaces for any
  /// open snapshots. Fails with WriteConflict if a transaction has claimed one of its keys.
  void MakeWayFor(const storage::WriteBatch& batch, Timestamp time);

  /// Ends every view and cursor. It is called whenever a request stops running.
  void ReleaseCursors();

  /// Null outside any.
  Transaction* transaction() const { return transaction_; }
  void Enter(Transaction* transaction);

  History& history() { return history_; }
  /// The open transactions that may write.
  std::span<Transaction* const> writers() const { return writers_; }
  /// Tells when one of those ends.
  Signal& released() { return released_; }

 private:
  friend class Scan;
  friend class Transaction;

  std::optional<std::string_view> GetInTransaction(std::string_view key) const;

  storage::Engine& engine_;
  std::vector<Scan*> open_scans_;
  Transaction* transaction_ = nullptr;
  History history_;
  std::vector<Transaction*> writers_;
  std::unordered_set<std::string_view> claims_;  // They point into the transactions' writes.
  Signal released_;
};

/// Walks a range of keys. Each move returns false at the end of the range.
class Scan {
 public:
  Scan(Store& store, storage::KeyRange range, Direction direction = Direction::kForward,
       Sight sight = Sight::kOwn)
      : store_(store), range_(std::move(range)), direction_(direction), sight_(sight) {}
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

  /// As Cursor::Peek, just after a move that succeeded.
  std::size_t Peek(std::span<std::string_view> values) {
    return direction_ == Direction::kForward ? cursor_->Peek(values) : 0;
  }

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
  Sight sight_;
  std::unique_ptr<storage::Cursor> cursor_;
  bool ended_ = false;
};

}  // namespace gemel::document
