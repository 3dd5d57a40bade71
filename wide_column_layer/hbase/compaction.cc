#include "wide_column_layer/hbase/compaction.h"

#include <utility>

namespace gemel::hbase {
namespace {

constexpr std::size_t kEntriesPerStep = 1024;

}  // namespace

bool Compaction::Step(storage::Engine& engine) {
  if (stores_.empty() || scope_.up_to <= scope_.after) return true;
  erasures_.Clear();
  SweepSomeRows(engine, stores_.back());
  if (!erasures_.empty()) {
    engine.Write(erasures_);
    engine.NoteGarbage(storage::kDefaultSpace, stores_.back().Prefix(),
                       std::exchange(erased_bytes_, 0));
  }
  if (next_key_.empty()) stores_.pop_back();
  return stores_.empty();
}

// A marker must go in the same batch as all that it hides, so a step never ends within a row.
void Compaction::SweepSomeRows(const storage::Reader& reader, const Store& store) {
  StoreCursor cursor(reader, storage::KeyRange::WithPrefix(store.Prefix()));
  Sieve sieve(store.family, now_);
  cursor.raw().Seek(next_key_);
  for (work_ = 0; cursor.raw().valid() && work_ < kEntriesPerStep;) {
    cursor.EnterRow();
    sieve.StartRow();
    while (cursor.EnterColumn()) SweepColumn(cursor, sieve);
  }
  next_key_ = cursor.raw().valid() ? store.Prefix().append(cursor.EncodedRow()) : "";
}

void Compaction::SweepColumn(StoreCursor& cursor, Sieve& sieve) {
  sieve.StartColumn(/*is_of_family_markers=*/!cursor.qualifier());
  Sieve::Fate fate = Sieve::Fate::kLive;
  for (storage::Cursor& entries = cursor.raw(); cursor.IsInColumn(); entries.Next()) {
    ++work_;
    const EntryKey entry(entries.key());
    if (entry.sequence() <= scope_.after || entry.sequence() > scope_.up_to) continue;
    if (fate != Sieve::Fate::kDead) fate = sieve.Judge(entry);
    const bool stays =
        fate == Sieve::Fate::kLive || (fate == Sieve::Fate::kMarker && !scope_.drops_markers);
    (stays ? kept_bytes_ : erased_bytes_) += entries.key().size() + entries.value().size();
    if (!stays) erasures_.Erase(storage::kDefaultSpace, entries.key());
  }
}

}  // namespace gemel::hbase
