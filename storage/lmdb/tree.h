// One space in LMDB, with keys of any length.
//
// LMDB refuses keys over 511 bytes. A longer key is cut into chunks of 500, and the chunks form a
// trie whose nodes are runs of B-tree entries. The root node is the space's own database, where
// nearly every key lives whole. All other nodes share the `branches` database, each under its id:
//
//   root       chunk        ->  value      a key of at most 500 bytes
//   root       chunk 00     ->  node id    a link to the rest of the longer keys that start so
//   branches   id chunk     ->  value
//   branches   id chunk 00  ->  node id
//
// A link is the only entry of 501 bytes, and sorts just where the keys behind it belong. So order
// is kept, and a million keys with a long common prefix cost no more each than one does. No node is
// ever empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/lmdb/entry_sum.h"
#include "storage/lmdb/handles.h"

namespace gemel::storage::lmdb {

inline constexpr std::size_t kChunkSize = 500;

using NodeId = std::uint64_t;
inline constexpr NodeId kRootNode = 0;

/// The entry that leads on from the first chunk of `long_key`.
std::string LinkEntry(std::string_view long_key);

/// An entry's key in the `branches` database.
std::string BranchKey(NodeId node, std::string_view entry);

/// A space as one transaction sees it.
struct Tree {
  MDB_txn* transaction;
  MDB_dbi root;
  MDB_dbi branches;

  std::optional<std::string_view> Get(std::string_view key) const;
  std::optional<std::string_view> GetEntry(NodeId node, std::string_view entry) const;
};

/// The last key of an LMDB database, or an empty one.
std::string LastKey(MDB_txn* transaction, MDB_dbi database);

/// A finger is a cursor that stays where a root was last used. LMDB looks in a cursor's own page
/// before it descends, so a key beside the last one is found at once: the next record, the document
/// that was just read and is now written, the next of a sorted batch.
class Fingers {
 public:
  MDB_cursor* In(const Tree& tree);

  /// Must come before the transaction ends.
  void Lift() { by_root_.clear(); }

 private:
  std::vector<CursorHandle> by_root_;
};

class TreeWriter {
 public:
  /// No entry in the root may sort after `root_ceiling`, and the writer keeps it so. An entry above
  /// it is appended, which fills each page where an ordinary insert would split it.
  /// `sum` may be null.
  TreeWriter(const Tree& tree, MDB_cursor* finger, std::string& root_ceiling, EntrySum* sum)
      : tree_(tree), finger_(finger), root_ceiling_(root_ceiling), sum_(sum) {}

  void Put(std::string_view key, std::string_view value);
  void Erase(std::string_view key);

 private:
  void PutEntry(NodeId node, std::string_view entry, std::string_view value);
  bool EraseEntry(NodeId node, std::string_view entry);
  void TakeOutOfSum(MDB_dbi database, MDB_val key);
  bool IsEmpty(NodeId node) const;
  NodeId UnusedNodeAfter(NodeId parent) const;

  Tree tree_;
  MDB_cursor* finger_;
  std::string& root_ceiling_;
  EntrySum* sum_;
};

}  // namespace gemel::storage::lmdb
