// Asks the processor for memory before it is needed.
//
// A scan spends most of its time waiting for each new leaf page, and LMDB does not say which comes
// next. Pages that were appended follow one another in the file, but an update moves its page. So a
// scan guesses from what the last scan met at the same place. A wrong guess is harmless.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace gemel::storage::lmdb {

inline constexpr std::size_t kPageSize = 4096;

inline std::uintptr_t PageOf(const char* byte) {
  return reinterpret_cast<std::uintptr_t>(byte) / kPageSize;
}

/// Asks for all of a short run of bytes at once, so that one wait for memory serves them.
inline void Prefetch(const char* start, std::size_t size) {
  constexpr std::size_t kLineSize = 64;
  for (std::size_t at = 0; at < size; at += kLineSize) __builtin_prefetch(start + at);
}

/// A large table of zeros. It is from calloc, so that no part costs anything until it is used.
template <class Slot, std::size_t kSlots>
class SparseTable {
 public:
  Slot& operator[](std::size_t hash) {
    if (!slots_) slots_.reset(static_cast<Slot*>(std::calloc(kSlots, sizeof(Slot))));
    if (!slots_) throw std::bad_alloc();
    return slots_[hash % kSlots];
  }

 private:
  std::unique_ptr<Slot[], void (*)(void*)> slots_{nullptr, std::free};
};

/// For each page, how far the page that came two after it lay from where appending would put it.
using PageTrail = SparseTable<std::int32_t, 1 << 20>;

/// Follows one cursor.
class ReadAhead {
 public:
  explicit ReadAhead(PageTrail& trail) : trail_(trail) {}

  /// The cursor has stepped to an entry. Pages are laid out much alike, so this asks for the same
  /// place in the page that is expected.
  void Pass(const char* entry, std::size_t size) {
    constexpr std::size_t kMostBytes = 384;  // Of a long value, often only the start is read.
    const std::uintptr_t page = PageOf(entry);
    if (page != recent_.back()) Enter(page, entry);
    Prefetch(entry + bytes_ahead_, std::min(size, kMostBytes));
  }

 private:
  static constexpr std::ptrdiff_t kPagesAhead = 2;

  void Enter(std::uintptr_t page, const char* entry) {
    // A short scan leaves the trail alone, since looking there is itself a wait for memory.
    if (const std::uintptr_t earlier = recent_.front(); earlier != 0) {
      trail_[earlier] = static_cast<std::int32_t>(page - earlier - kPagesAhead);
      const std::ptrdiff_t pages_ahead = kPagesAhead + trail_[page];
      bytes_ahead_ = pages_ahead * std::ptrdiff_t{kPageSize};
      __builtin_prefetch(&trail_[page + pages_ahead]);
    }
    recent_ = {recent_.back(), page};
    const char* header = entry - reinterpret_cast<std::uintptr_t>(entry) % kPageSize;
    __builtin_prefetch(header + bytes_ahead_);
  }

  PageTrail& trail_;
  std::array<std::uintptr_t, kPagesAhead> recent_{};
  std::ptrdiff_t bytes_ahead_ = kPagesAhead * kPageSize;
};

}  // namespace gemel::storage::lmdb
