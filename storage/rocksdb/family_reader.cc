#include "storage/rocksdb/family_reader.h"

#include <algorithm>
#include <utility>

#include "storage/basic_engine.h"
#include "storage/rocksdb/status.h"

namespace gemel::storage::rocks {

// An iterator reads its bounds through pointers at each seek, so a new range needs no new iterator.
// With bounds it stops at the range's edge, instead of wading through tombstones beyond it.
struct FamilyReader::BoundedIterator {
  const Family* family;
  bool has_end;
  rocksdb::Slice begin;
  rocksdb::Slice end;
  std::unique_ptr<rocksdb::Iterator> iterator;
};

class FamilyReader::FamilyCursor final : public CountedCursor {
 public:
  FamilyCursor(const FamilyReader& reader, const Family& family, KeyRange range)
      : CountedCursor(reader.open_cursors_),
        reader_(reader),
        range_(std::move(range)),
        bounded_(reader.TakeIterator(family, !range_.end.empty())),
        iterator_(*bounded_->iterator) {
    // The empty key holds the layout.
    if (range_.begin.empty()) range_.begin = KeyAfter("");
    bounded_->begin = range_.begin;
    bounded_->end = range_.end;
  }

  ~FamilyCursor() override {
    if (!reader_.keeps_iterators_ || !iterator_.status().ok()) return;
    reader_.idle_iterators_.push_back(std::move(bounded_));
  }

  void SeekToFirst() override { Seek(range_.begin); }

  void SeekToLast() override {
    if (!range_.end.empty()) return SeekBefore(range_.end);
    iterator_.SeekToLast();
    Publish();
  }

  void Seek(std::string_view key) override {
    // A copy, because the key may lie in the iterator's own buffer.
    target_ = range_.IsBeforeBegin(key) ? range_.begin : key;
    if (range_.IsPastEnd(target_)) return StandOnNothing();
    iterator_.Seek(target_);
    Publish();
  }

  void SeekBefore(std::string_view key) override {
    target_ = range_.IsPastEnd(key) ? range_.end : key;
    if (target_ <= range_.begin) return StandOnNothing();
    iterator_.SeekForPrev(target_);
    if (iterator_.Valid() && iterator_.key() == target_) iterator_.Prev();
    Publish();
  }

  void Next() override {
    iterator_.Next();
    Publish();
  }

  void Prev() override {
    iterator_.Prev();
    Publish();
  }

 private:
  void Publish() {
    if (iterator_.Valid()) {
      return StandOn(iterator_.key().ToStringView(), iterator_.value().ToStringView());
    }
    StandOnNothing();
    ThrowIfFailed(iterator_.status());
  }

  const FamilyReader& reader_;
  KeyRange range_;
  std::string target_;
  std::unique_ptr<BoundedIterator> bounded_;
  rocksdb::Iterator& iterator_;
};

/// Walks a range that lies in several families, one piece after another.
class FamilyReader::JoinedCursor final : public CountedCursor {
 public:
  JoinedCursor(const FamilyReader& reader, std::vector<Layout::Piece> pieces)
      : CountedCursor(reader.open_cursors_), reader_(reader), pieces_(std::move(pieces)) {}

  void SeekToFirst() override { Seek(""); }

  void SeekToLast() override {
    Enter(pieces_.size() - 1).SeekToLast();
    SettleBackward();
  }

  void Seek(std::string_view key) override {
    const std::string target(key);  // The key may lie in the piece that is about to be left.
    Enter(PieceOf(target)).Seek(target);
    SettleForward();
  }

  void SeekBefore(std::string_view key) override {
    const std::string target(key);
    Enter(PieceOf(target)).SeekBefore(target);
    SettleBackward();
  }

  void Next() override {
    cursor_->Next();
    SettleForward();
  }

  void Prev() override {
    cursor_->Prev();
    SettleBackward();
  }

 private:
  std::size_t PieceOf(std::string_view key) const {
    const auto is_before = [&](const Layout::Piece& piece) { return piece.keys.IsPastEnd(key); };
    return std::partition_point(pieces_.begin(), pieces_.end() - 1, is_before) - pieces_.begin();
  }

  Cursor& Enter(std::size_t piece) {
    if (!cursor_ || piece != piece_) {
      cursor_.emplace(reader_, *pieces_[piece].family, pieces_[piece].keys);
    }
    piece_ = piece;
    return *cursor_;
  }

  void SettleForward() {
    while (!cursor_->valid() && piece_ + 1 < pieces_.size()) Enter(piece_ + 1).SeekToFirst();
    StandOn(cursor_->key(), cursor_->value());
  }

  void SettleBackward() {
    while (!cursor_->valid() && piece_ > 0) Enter(piece_ - 1).SeekToLast();
    StandOn(cursor_->key(), cursor_->value());
  }

  const FamilyReader& reader_;
  std::vector<Layout::Piece> pieces_;
  std::size_t piece_ = 0;
  std::optional<FamilyCursor> cursor_;
};

FamilyReader::FamilyReader(rocksdb::DB& database, std::vector<Layout> layouts, Moment moment,
                           std::size_t& open_cursors)
    : database_(database), layouts_(std::move(layouts)), open_cursors_(open_cursors) {
  if (moment == Moment::kSnapshotOfNow) options_.snapshot = database.GetSnapshot();
}

FamilyReader::~FamilyReader() {
  DropIdleIterators();
  if (options_.snapshot != nullptr) database_.ReleaseSnapshot(options_.snapshot);
}

std::optional<std::string_view> FamilyReader::Get(Space space, std::string_view key) const {
  if (IsNewer(space) || key.empty()) return std::nullopt;
  // The key may be the value that the last call returned, as when an index entry leads to a record.
  last_key_ = key;
  last_value_.Reset();
  rocksdb::ColumnFamilyHandle* family = LayoutOf(space).FamilyOf(last_key_).handle.get();
  const rocksdb::Status status = database_.Get(options_, family, last_key_, &last_value_);
  if (status.IsNotFound()) return std::nullopt;
  ThrowIfFailed(status);
  return last_value_.ToStringView();
}

std::unique_ptr<Cursor> FamilyReader::Scan(Space space, KeyRange range) const {
  // A space that was made after the snapshot reads as an empty range of any other.
  if (IsNewer(space)) return Scan(kDefaultSpace, {.begin = "empty", .end = "empty"});
  if (const Family* family = LayoutOf(space).SoleFamilyOf(range)) {
    return std::make_unique<FamilyCursor>(*this, *family, std::move(range));
  }
  return std::make_unique<JoinedCursor>(*this, LayoutOf(space).PiecesOf(range));
}

void FamilyReader::DropIdleIterators() { idle_iterators_.clear(); }

void FamilyReader::WatchFiles(std::function<void(std::uint64_t)> watcher) const {
  file_watcher_ = std::move(watcher);
  idle_iterators_.clear();
}

auto FamilyReader::TakeIterator(const Family& family, bool has_end) const
    -> std::unique_ptr<BoundedIterator> {
  const auto idle = std::ranges::find_if(idle_iterators_, [&](const auto& bounded) {
    return bounded->family == &family && bounded->has_end == has_end;
  });
  if (idle != idle_iterators_.end()) {
    std::unique_ptr<BoundedIterator> bounded = std::move(*idle);
    idle_iterators_.erase(idle);
    return bounded;
  }

  auto bounded = std::make_unique<BoundedIterator>(BoundedIterator{&family, has_end});
  rocksdb::ReadOptions options = options_;
  options.iterate_lower_bound = &bounded->begin;
  options.iterate_upper_bound = has_end ? &bounded->end : nullptr;
  if (file_watcher_) {
    options.table_filter = [watcher = file_watcher_](const rocksdb::TableProperties& file) {
      watcher(file.orig_file_number);
      return true;
    };
  }
  bounded->iterator.reset(database_.NewIterator(options, family.handle.get()));
  return bounded;
}

}  // namespace gemel::storage::rocks
