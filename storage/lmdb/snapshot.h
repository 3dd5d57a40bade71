#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/lmdb/tree_cursor.h"

namespace gemel::storage::lmdb {

/// One of LMDB's named B-trees.
struct Database {
  std::string name;
  MDB_dbi handle = 0;
  std::string ceiling;  // See TreeWriter.
};

struct Databases {
  Database branches{.name = "branches of long keys"};
  std::vector<Database> spaces{{.name = "default"}};

  Tree TreeOf(Space space, MDB_txn* transaction) const {
    return {transaction, spaces[static_cast<std::size_t>(space)].handle, branches.handle};
  }
};

/// An old root. LMDB reuses no page below it for as long as its read transaction lives.
class Snapshot final : public Reader {
 public:
  Snapshot(std::shared_ptr<MDB_txn> transaction, Databases databases, std::size_t& open_cursors,
           PageTrail& trail)
      : transaction_(std::move(transaction)),
        databases_(std::move(databases)),
        open_cursors_(open_cursors),
        trail_(trail) {}

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    if (IsNewer(space)) return std::nullopt;
    return databases_.TreeOf(space, transaction_.get()).Get(key);
  }

  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    // A space that was made after the snapshot reads as an empty range of any other.
    if (IsNewer(space)) return Scan(kDefaultSpace, {.begin = "empty", .end = "empty"});
    return std::make_unique<TreeCursor>(databases_.TreeOf(space, transaction_.get()),
                                        std::move(range), open_cursors_, trail_);
  }

 private:
  bool IsNewer(Space space) const {
    return static_cast<std::size_t>(space) >= databases_.spaces.size();
  }

  std::shared_ptr<MDB_txn> transaction_;
  Databases databases_;
  std::size_t& open_cursors_;
  PageTrail& trail_;
};

}  // namespace gemel::storage::lmdb
