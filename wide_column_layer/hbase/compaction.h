// HBase's flushes and compactions, as far as they change answers.
//
// An engine's own compaction never does, so these are made of ordinary erasures. Each looks at some
// of a table's entries, and drops what is dead among those alone:
//
//   a flush              the entries in memory: those written since the last flush
//   a minor compaction   the entries in files: all that were flushed
//   a major compaction   the same, and it drops their markers too
//
// Hence HBase's two surprises. A version beyond the family's limit can be read by its time until a
// flush. And a put that a marker hides comes to light if the marker is compacted away before the
// put is flushed.
#pragma once

#include <string>
#include <vector>

#include "wide_column_layer/hbase/entries.h"

namespace gemel::hbase {

/// One pass over some stores. Other writes may come between its steps.
class Compaction {
 public:
  struct Scope {
    /// The entries after the one, up to and including the other.
    Sequence after = 0;
    Sequence up_to = 0;
    bool drops_markers = false;
  };

  Compaction(std::vector<Store> stores, Scope scope, Timestamp now)
      : stores_(std::move(stores)), scope_(scope), now_(now) {}

  /// Does a few milliseconds of the pass, in whole rows, and returns whether it is over.
  bool Step(storage::Engine& engine);

  std::uint64_t kept_bytes() const { return kept_bytes_; }

 private:
  void SweepSomeRows(const storage::Reader& reader, const Store& store);
  void SweepColumn(StoreCursor& cursor, Sieve& sieve);

  std::vector<Store> stores_;  // Those that are left, the last one first.
  Scope scope_;
  Timestamp now_;
  std::string next_key_;
  std::size_t work_ = 0;
  storage::WriteBatch erasures_;
  std::uint64_t erased_bytes_ = 0;
  std::uint64_t kept_bytes_ = 0;
};

}  // namespace gemel::hbase
