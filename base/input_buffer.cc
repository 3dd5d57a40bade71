#include "base/input_buffer.h"

#include <algorithm>
#include <utility>

namespace gemel {
namespace {

constexpr std::size_t kFirstCapacity = std::size_t{16} << 10;
constexpr std::size_t kLargestIdleCapacity = std::size_t{1} << 20;

}  // namespace

std::span<char> InputBuffer::Room() {
  const std::string_view kept = waiting();
  if (kept.empty()) {
    begin_ = end_ = 0;
    if (capacity_ > kLargestIdleCapacity) capacity_ = 0;
  }
  if (end_ == capacity_) {
    capacity_ = std::max({kFirstCapacity, capacity_, 2 * kept.size()});
    auto moved = std::make_unique_for_overwrite<char[]>(capacity_);
    std::ranges::copy(kept, moved.get());
    bytes_ = std::move(moved);
    begin_ = 0;
    end_ = kept.size();
  }
  return {bytes_.get() + end_, capacity_ - end_};
}

}  // namespace gemel
