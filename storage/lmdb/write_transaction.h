#pragma once

#include <future>

#include "storage/lmdb/environment.h"

namespace gemel::storage::lmdb {

/// LMDB's write transaction, for an engine that passes from thread to thread while it is open.
///
/// The transaction holds a mutex, which only the thread that took it can give back. So a thread of
/// its own begins it, sleeps, and ends it. Nothing else in it belongs to a thread.
class WriteTransaction {
 public:
  explicit WriteTransaction(const Environment& environment);
  WriteTransaction(const WriteTransaction&) = delete;
  WriteTransaction& operator=(const WriteTransaction&) = delete;
  /// Aborts it, unless it has ended.
  ~WriteTransaction();

  MDB_txn* get() const { return transaction_; }

  /// Ends it, also if this throws.
  void Commit();

 private:
  enum class Ending : bool { kAbort, kCommit };

  std::promise<Ending> ending_;
  std::future<void> keeper_;
  MDB_txn* transaction_ = nullptr;
};

}  // namespace gemel::storage::lmdb
