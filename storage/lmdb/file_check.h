// Reads LMDB's file with no help from LMDB, which would follow a damaged page anywhere.
//
// The file is pages of one size. The first two are meta pages, which commits overwrite in turn. The
// newer one has the roots of two trees: the list of databases, which has the roots of theirs, and
// the list of free pages. The walk checks every offset before it follows it, that keys are in order
// and that no page has two uses. What is left is the bytes of keys and values, and the sum of
// entry_sum.h covers those.
//
// It takes time in proportion to the data. Damage that comes later is found by the next walk.
#pragma once

#include <cstdint>
#include <filesystem>

namespace gemel::storage::lmdb {

inline constexpr std::uint64_t kMetaPages = 2;

struct FileFacts {
  std::uint64_t sum_of_entries = 0;
  bool has_databases = false;
};

/// Throws a StorageError that names the file if it is damaged. A missing or empty one has nothing
/// in it, as far as LMDB is concerned.
FileFacts CheckDataFile(const std::filesystem::path& file);

/// For after LMDB has failed to write a meta page. It puts back only the commit's number, so the
/// rest might later pass for a commit that has been lost.
void DisownOlderMetaPage(const std::filesystem::path& file);

}  // namespace gemel::storage::lmdb
