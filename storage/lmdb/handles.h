// LMDB's C handles and return codes, as C++ owners and exceptions.
#pragma once

#include <lmdb.h>

#include <cerrno>
#include <memory>
#include <string>
#include <string_view>

#include "storage/engine.h"

namespace gemel::storage::lmdb {

struct Closer {
  void operator()(MDB_env* environment) const { mdb_env_close(environment); }
  void operator()(MDB_txn* transaction) const { mdb_txn_abort(transaction); }
  void operator()(MDB_cursor* cursor) const { mdb_cursor_close(cursor); }
};

using EnvironmentHandle = std::unique_ptr<MDB_env, Closer>;
using TransactionHandle = std::unique_ptr<MDB_txn, Closer>;
using CursorHandle = std::unique_ptr<MDB_cursor, Closer>;

/// The file has outgrown its memory map. The engine catches this, grows the map and tries again.
struct MapFull : std::exception {};

/// It does not name the file yet.
struct LibraryError : StorageError {
  using StorageError::StorageError;
};

inline void ThrowIfFailed(int code) {
  if (code == MDB_SUCCESS) [[likely]] {
    return;
  }
  if (code == MDB_MAP_FULL) throw MapFull();
  // LMDB gives EIO for any write that comes up short.
  throw LibraryError(std::string("LMDB: ") + mdb_strerror(code) +
                     (code == EIO ? ", or the disk is full" : ""));
}

inline bool Found(int code) {
  if (code == MDB_NOTFOUND) return false;
  ThrowIfFailed(code);
  return true;
}

inline MDB_val ToValue(std::string_view bytes) {
  return {bytes.size(), const_cast<char*>(bytes.data())};
}

inline std::string_view ToView(const MDB_val& value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

inline CursorHandle OpenCursor(MDB_txn* transaction, MDB_dbi database) {
  MDB_cursor* cursor = nullptr;
  ThrowIfFailed(mdb_cursor_open(transaction, database, &cursor));
  return CursorHandle(cursor);
}

}  // namespace gemel::storage::lmdb
