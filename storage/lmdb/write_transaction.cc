#include "storage/lmdb/write_transaction.h"

#include <utility>

namespace gemel::storage::lmdb {

WriteTransaction::WriteTransaction(const Environment& environment) {
  std::packaged_task<TransactionHandle()> begin([&] { return environment.BeginWrite(); });
  std::future<TransactionHandle> begun = begin.get_future();
  auto keep = [this, begin = std::move(begin), ending = ending_.get_future()]() mutable {
    begin();
    const bool commits = ending.get() == Ending::kCommit;
    TransactionHandle transaction(transaction_);
    if (commits) ThrowIfFailed(mdb_txn_commit(transaction.release()));
  };
  keeper_ = std::async(std::launch::async, std::move(keep));
  try {
    transaction_ = begun.get().release();
  } catch (...) {
    ending_.set_value(Ending::kAbort);
    throw;
  }
}

WriteTransaction::~WriteTransaction() {
  if (!keeper_.valid()) return;
  ending_.set_value(Ending::kAbort);
  keeper_.wait();
}

void WriteTransaction::Commit() {
  ending_.set_value(Ending::kCommit);
  keeper_.get();
}

}  // namespace gemel::storage::lmdb
