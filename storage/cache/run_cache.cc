#include "storage/cache/run_cache.h"

#include <algorithm>
#include <utility>

#include "storage/basic_engine.h"

namespace gemel::storage {
namespace {

// A cursor's runs grow as it goes on, so it reads at most about twice what its user wants.
constexpr std::size_t kSmallestRunBytes = 2 << 10;
constexpr std::size_t kLargestRunBytes = 64 << 10;
// The map's node, the run itself and the allocator's share.
constexpr std::size_t kBookkeepingBytes = 320;

/// Of two ends of ranges, the one that comes first.
std::string_view EarlierEnd(std::string_view one, std::string_view other) {
  return one.empty() || other.empty() ? std::max(one, other) : std::min(one, other);
}

std::shared_ptr<Run> Hit(std::shared_ptr<Run> run) {
  run->was_read = true;
  return run;
}

/// Makes the run end at `key`, unless that would leave half of its bytes unused.
bool CutShort(Run& run, std::string_view key) {
  const auto first_cut = std::ranges::partition_point(
      run.entries, [&](const Run::Entry& entry) { return run.KeyOf(entry) < key; });
  std::size_t kept = 0;
  for (auto entry = run.entries.begin(); entry != first_cut; ++entry) {
    kept += entry->key_size + entry->value_size;
  }
  if (2 * kept <= run.bytes.size()) return false;
  run.entries.erase(first_cut, run.entries.end());
  run.covered.end = key;
  run.following.reset();
  return true;
}

}  // namespace

std::size_t Run::Weight() const {
  return kBookkeepingBytes + 2 * covered.begin.size() + covered.end.size() + bytes.capacity() +
         entries.capacity() * sizeof(Entry);
}

/// Always stands in a run. Where the cache has none, it first makes one from the source.
class RunCache::RunCursor final : public CountedCursor {
 public:
  RunCursor(RunCache& cache, const Reader& source, Space space, KeyRange range,
            std::size_t& open_cursors)
      : CountedCursor(open_cursors),
        cache_(cache),
        runs_(cache.runs_[space]),
        source_(source),
        space_(space),
        range_(std::move(range)) {}

  void SeekToFirst() override { Seek(range_.begin); }
  void SeekToLast() override { MoveBefore(range_.end); }

  void Seek(std::string_view key) override {
    if (range_.IsBeforeBegin(key)) key = range_.begin;
    if (range_.IsPastEnd(key)) return StandOnNothing();
    EnterAt(RunFrom(key), key);
    SettleForward();
  }

  void SeekBefore(std::string_view key) override {
    if (key.empty()) return StandOnNothing();
    MoveBefore(EarlierEnd(key, range_.end));
  }

  void Next() override {
    ++index_;
    SettleForward();
  }

  void Prev() override {
    while (index_ == 0) {
      if (run_->covered.begin <= range_.begin) return StandOnNothing();
      EnterAt(RunUpTo(run_->covered.begin), run_->covered.begin);
    }
    const Run::Entry& entry = run_->entries[--index_];
    if (range_.IsBeforeBegin(run_->KeyOf(entry))) return StandOnNothing();
    StandOn(run_->KeyOf(entry), run_->ValueOf(entry));
  }

 private:
  void MoveBefore(std::string_view end) {
    const bool is_unbounded = end.empty();
    if (!is_unbounded && end <= range_.begin) return StandOnNothing();
    EnterAt(RunUpTo(end), end);
    if (is_unbounded) index_ = run_->entries.size();
    Prev();
  }

  /// Moves to the first of the run's entries at or after `key`, which may lie in the current run.
  void EnterAt(std::shared_ptr<Run> run, std::string_view key) {
    const auto is_before = [&](const Run::Entry& entry) { return run->KeyOf(entry) < key; };
    index_ = key == run->covered.begin
                 ? 0
                 : std::ranges::partition_point(run->entries, is_before) - run->entries.begin();
    ends_in_range_ =
        range_.end.empty() || (!run->covered.end.empty() && run->covered.end <= range_.end);
    run_ = std::move(run);
  }

  void SettleForward() {
    while (index_ == run_->entries.size()) {
      const std::string& end = run_->covered.end;
      if (end.empty() || range_.IsPastEnd(end)) return StandOnNothing();
      std::shared_ptr<Run> following = run_->following.lock();
      if (following) {
        following->was_read = true;
      } else {
        run_->following = following = RunFrom(end);
      }
      EnterAt(std::move(following), end);
    }
    const Run::Entry& entry = run_->entries[index_];
    if (!ends_in_range_ && range_.IsPastEnd(run_->KeyOf(entry))) return StandOnNothing();
    StandOn(run_->KeyOf(entry), run_->ValueOf(entry));
  }

  /// The run that covers `key`.
  std::shared_ptr<Run> RunFrom(std::string_view key) {
    const auto later = runs_.upper_bound(key);
    if (later != runs_.begin() && std::prev(later)->second->covered.Contains(key)) {
      return Hit(std::prev(later)->second);
    }
    const std::string_view end =
        later == runs_.end() ? range_.end : EarlierEnd(later->first, range_.end);
    auto run = std::make_shared<Run>(Run{.covered = {std::string(key), std::string(end)}});

    Cursor& source = SourceCursor();
    if (!source.valid() || source.key() != key) source.Seek(key);
    if (Fill(*run, &Cursor::Next)) run->covered.end = source.key();
    cache_.Keep(space_, run);
    return run;
  }

  /// The run that covers the keys just before `end`.
  std::shared_ptr<Run> RunUpTo(std::string_view end) {
    const auto later = end.empty() ? runs_.end() : runs_.lower_bound(end);
    std::string_view begin = range_.begin;
    if (later != runs_.begin()) {
      const std::shared_ptr<Run>& earlier = std::prev(later)->second;
      if (EarlierEnd(earlier->covered.end, end) == end) return Hit(earlier);
      begin = std::max<std::string_view>(begin, earlier->covered.end);
    }
    auto run = std::make_shared<Run>(Run{.covered = {std::string(begin), std::string(end)}});

    Cursor& source = SourceCursor();
    end.empty() ? source.SeekToLast() : source.SeekBefore(end);
    if (Fill(*run, &Cursor::Prev)) run->covered.begin = run->KeyOf(run->entries.back());
    std::ranges::reverse(run->entries);
    cache_.Keep(space_, run);
    return run;
  }

  /// Copies entries from the source cursor. Returns whether it stopped short of the run's edge.
  bool Fill(Run& run, void (Cursor::*step)()) {
    Cursor& source = *source_cursor_;
    const auto has_more = [&] { return source.valid() && run.covered.Contains(source.key()); };
    const std::size_t enough = std::clamp(bytes_read_, kSmallestRunBytes, kLargestRunBytes);
    for (buffer_.clear(); has_more() && buffer_.size() < enough; (source.*step)()) {
      run.entries.push_back({buffer_.size(), static_cast<std::uint32_t>(source.key().size()),
                             static_cast<std::uint32_t>(source.value().size())});
      buffer_.append(source.key()).append(source.value());
    }
    run.bytes = buffer_;
    run.entries.shrink_to_fit();
    bytes_read_ += buffer_.size();
    return has_more();
  }

  Cursor& SourceCursor() {
    if (!source_cursor_) {
      ++cache_.misses_;
      source_cursor_ = source_.Scan(space_, range_);
    }
    return *source_cursor_;
  }

  RunCache& cache_;
  Runs& runs_;
  const Reader& source_;
  Space space_;
  KeyRange range_;

  std::shared_ptr<Run> run_;
  std::size_t index_ = 0;
  bool ends_in_range_ = false;

  std::unique_ptr<Cursor> source_cursor_;
  std::string buffer_;
  std::size_t bytes_read_ = 0;
};

std::unique_ptr<Cursor> RunCache::Scan(const Reader& source, Space space, KeyRange range,
                                       std::size_t& open_cursors) {
  return std::make_unique<RunCursor>(*this, source, space, std::move(range), open_cursors);
}

void RunCache::Keep(Space space, const std::shared_ptr<Run>& run) {
  if (run->Weight() > capacity_bytes_) return;
  MakeRoomFor(run->Weight());
  used_bytes_ += run->Weight();
  runs_[space].emplace(run->covered.begin, run);
}

// The hand goes against the order of the keys. Ahead of a long scan, it would drop each run just
// before the scan came to it.
void RunCache::MakeRoomFor(std::size_t bytes) {
  while (used_bytes_ + bytes > capacity_bytes_) {
    Runs& runs = runs_[hand_space_];
    const auto after = hand_key_ ? runs.lower_bound(*hand_key_) : runs.end();
    if (after == runs.begin()) {
      const auto next_space = runs_.upper_bound(hand_space_);
      hand_space_ = (next_space != runs_.end() ? next_space : runs_.begin())->first;
      hand_key_.reset();
      continue;
    }
    const auto run = std::prev(after);
    hand_key_ = run->first;
    if (std::exchange(run->second->was_read, false)) continue;
    used_bytes_ -= run->second->Weight();
    runs.erase(run);
  }
}

void RunCache::Forget(const Change& change) {
  Runs& runs = runs_[change.space];
  auto run = runs.upper_bound(change.key);
  const auto last = change.kind == Change::Kind::kEraseRange ? runs.lower_bound(change.value) : run;
  if (run != runs.begin() && std::prev(run)->second->covered.Contains(change.key)) {
    Run& changed = *std::prev(run)->second;
    used_bytes_ -= changed.Weight();
    if (!CutShort(changed, change.key)) --run;
    used_bytes_ += changed.Weight();
  }
  for (; run != last; run = runs.erase(run)) used_bytes_ -= run->second->Weight();
  MakeRoomFor(0);
}

}  // namespace gemel::storage
