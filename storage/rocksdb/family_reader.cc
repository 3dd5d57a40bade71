#include "storage/rocksdb/family_reader.h"

#include <algorithm>
#include <utility>

#include "storage/basic_engine.h"
#include "storage/rocksdb/status.h"

namespace gemel::storage::rocks {

// An iterator reads its bounds through pointers at each seek, so a new range needs no new iterator.
// With bounds it stops at the range's edge, instead of wading through tombstones beyond it.
struct FamilyReader::BoundedIterator {
  Space space;
  bool has_end;
  rocksdb::Slice begin;
  rocksdb::Slice end;
  std::unique_ptr<rocksdb::Iterator> iterator;
};

class FamilyReader::FamilyCursor final : public CountedCursor {
 public:
  FamilyCursor(const FamilyReader& reader, Space space, KeyRange range)
      : CountedCursor(reader.open_cursors_),
        reader_(reader),
        range_(std::move(range)),
        bounded_(reader.TakeIterator(space, !range_.end.empty())),
        iterator_(*bounded_->iterator) {
    bounded_->begin = range_.begin;
    bounded_->end = range_.end;
  }

  ~FamilyCursor() override {
    if (iterator_.status().ok()) reader_.idle_iterators_.push_back(std::move(bounded_));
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

FamilyReader::FamilyReader(rocksdb::DB& database, const Families& families, Moment moment,
                           std::size_t& open_cursors)
    : database_(database), families_(families), open_cursors_(open_cursors) {
  if (moment == Moment::kSnapshotOfNow) options_.snapshot = database.GetSnapshot();
}

FamilyReader::~FamilyReader() {
  DropIdleIterators();
  if (options_.snapshot != nullptr) database_.ReleaseSnapshot(options_.snapshot);
}

std::optional<std::string_view> FamilyReader::Get(Space space, std::string_view key) const {
  // The key may be the value that the last call returned, as when an index entry leads to a record.
  last_key_ = key;
  last_value_.Reset();
  const rocksdb::Status status = database_.Get(options_, Family(space), last_key_, &last_value_);
  if (status.IsNotFound()) return std::nullopt;
  ThrowIfFailed(status);
  return last_value_.ToStringView();
}

std::unique_ptr<Cursor> FamilyReader::Scan(Space space, KeyRange range) const {
  return std::make_unique<FamilyCursor>(*this, space, std::move(range));
}

void FamilyReader::DropIdleIterators() { idle_iterators_.clear(); }

auto FamilyReader::TakeIterator(Space space, bool has_end) const
    -> std::unique_ptr<BoundedIterator> {
  const auto idle = std::ranges::find_if(idle_iterators_, [&](const auto& bounded) {
    return bounded->space == space && bounded->has_end == has_end;
  });
  if (idle != idle_iterators_.end()) {
    std::unique_ptr<BoundedIterator> bounded = std::move(*idle);
    idle_iterators_.erase(idle);
    return bounded;
  }

  auto bounded = std::make_unique<BoundedIterator>(BoundedIterator{space, has_end});
  rocksdb::ReadOptions options = options_;
  options.iterate_lower_bound = &bounded->begin;
  options.iterate_upper_bound = has_end ? &bounded->end : nullptr;
  bounded->iterator.reset(database_.NewIterator(options, Family(space)));
  return bounded;
}

}  // namespace gemel::storage::rocks
