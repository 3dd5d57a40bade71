#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace gemel {

/// Bytes that have arrived from a socket and wait to be used. It grows with what really arrives,
/// never with what a frame's header claims, and shrinks again after a large frame.
class InputBuffer {
 public:
  std::string_view waiting() const { return {bytes_.get() + begin_, end_ - begin_}; }
  void Consume(std::size_t count) { begin_ += count; }

  /// Room for the next read. This alone moves the waiting bytes.
  std::span<char> Room();
  void Filled(std::size_t count) { end_ += count; }

 private:
  std::unique_ptr<char[]> bytes_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace gemel
