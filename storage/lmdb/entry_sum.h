// A checksum for a file that has none.
//
// LMDB trusts its pages, so a changed byte would be read back as data. A checksum on each page or
// value would cost every read. Instead there is one for the whole file: the sum of a hash of each
// entry. A sum has no order, so a write mends it by taking the old entry out and putting the new
// one in. It is stored in the same transaction, and file_check.h compares it as the file is opened.
//
// It lies in LMDB's list of databases, whose page every commit rewrites anyway:
//
//   "sum of entries"  ->  sum (8)  how often it has changed (8)
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "storage/lmdb/handles.h"

namespace gemel::storage::lmdb {

inline constexpr std::string_view kSumKey = "sum of entries";

struct StoredSum {
  std::uint64_t sum = 0;
  std::uint64_t version = 0;
};

/// What tells one database's entries from another's.
std::uint64_t HashOfName(std::string_view database);
std::uint64_t HashOfEntry(std::uint64_t hash_of_name, std::string_view key, std::string_view value);

/// Follows the changes of the write transaction.
class EntrySum {
 public:
  /// A file that has no sum yet gets `sum_at_open` with the next commit.
  explicit EntrySum(std::uint64_t sum_at_open) : sum_at_open_(sum_at_open) {}

  /// For each database as it is opened.
  void Name(MDB_dbi database, std::string_view name);

  void BeginTransaction() { change_ = 0; }
  void Add(MDB_dbi database, std::string_view key, std::string_view value) {
    change_ += HashOfEntry(names_[database], key, value);
  }
  void Remove(MDB_dbi database, std::string_view key, std::string_view value) {
    change_ -= HashOfEntry(names_[database], key, value);
  }
  /// The last step before a commit.
  void StoreIn(MDB_txn* transaction) const;

 private:
  std::uint64_t sum_at_open_;
  std::uint64_t change_ = 0;
  std::vector<std::uint64_t> names_;
};

}  // namespace gemel::storage::lmdb
