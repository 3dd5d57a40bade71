// Apache Thrift, without its sockets.
//
// Thrift's own transports block until bytes arrive, and a session may not. So here Thrift reads
// from bytes that are known to hold a whole message, and writes to the end of a buffer.
#pragma once

#include <thrift/protocol/TProtocol.h>
#include <thrift/transport/TVirtualTransport.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::hbase {

using ThriftProtocol = apache::thrift::protocol::TProtocol;

inline constexpr std::size_t kLargestRequest = std::size_t{64} << 20;
/// Some hundred thousand puts. A value may take one byte on the wire and a hundred in memory.
inline constexpr std::int32_t kMostValues = 8'000'000;
/// Of those, the elements of lists and maps, for which Thrift makes room before it reads them.
inline constexpr std::uint32_t kMostElements = 2'000'000;
[[noreturn]] void RefuseLargeRequest();

/// The framed transport puts the size of each message before it.
using FrameSize = std::uint32_t;

class ByteTransport final : public apache::thrift::transport::TVirtualTransport<ByteTransport> {
 public:
  /// What a read throws when the bytes run out.
  struct Shortage : apache::thrift::transport::TTransportException {
    explicit Shortage(std::size_t count) : TTransportException(END_OF_FILE), missing(count) {}
    std::size_t missing;
  };

  void ReadFrom(std::string_view bytes) { unread_ = bytes; }
  std::string_view unread() const { return unread_; }
  std::string_view Take(std::size_t size) {
    if (size > unread_.size()) throw Shortage(size - unread_.size());
    const std::string_view bytes(unread_.data(), size);
    unread_.remove_prefix(size);
    return bytes;
  }

  /// Adds to the end of `bytes`, which have spare room after them until the next flush.
  void WriteTo(std::string& bytes) {
    written_ = &bytes;
    start_ = end_ = bytes.size();
  }
  void OnFlush(std::function<void()> action) { on_flush_ = std::move(action); }

  // Thrift calls these.
  void flush() override {
    written_->resize(end_);
    on_flush_();
  }
  std::uint32_t read(std::uint8_t* into, std::uint32_t size) { return readAll(into, size); }
  std::uint32_t readAll(std::uint8_t* into, std::uint32_t size) {
    std::memcpy(into, Take(size).data(), size);
    return size;
  }
  /// With scratch space Thrift is only looking ahead. Without, it wants a string, and if it were
  /// told no it would fill as much memory as the string claims.
  const std::uint8_t* borrow(const std::uint8_t* scratch, const std::uint32_t* size) const {
    if (*size <= unread_.size()) return reinterpret_cast<const std::uint8_t*>(unread_.data());
    if (scratch == nullptr) throw Shortage(*size - unread_.size());
    return nullptr;
  }
  void consume(std::uint32_t size) { unread_.remove_prefix(size); }
  void write(const std::uint8_t* bytes, std::uint32_t size) {
    if (end_ + size > written_->size()) MakeRoomFor(size);
    std::memcpy(written_->data() + end_, bytes, size);
    end_ += size;
  }

 private:
  void MakeRoomFor(std::size_t size);

  std::string_view unread_;
  std::string* written_ = nullptr;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::function<void()> on_flush_ = [] {};
};

enum class Encoding { kBinary, kCompact };

std::shared_ptr<ThriftProtocol> MakeProtocol(Encoding encoding,
                                             const std::shared_ptr<ByteTransport>& transport);

/// Thrift takes a list's elements to be of the type that it expects, whatever the list says, and so
/// may find lists where the walker saw a string. This one counts the elements of all that it reads
/// off `elements_left`, and throws if there are more.
std::shared_ptr<ThriftProtocol> MakeRationedProtocol(
    Encoding encoding, const std::shared_ptr<ByteTransport>& transport,
    std::uint32_t& elements_left);

/// How a client talks. HBase's gateway must be told, but the first bytes give it away.
struct Dialect {
  /// Nothing if there are too few bytes to tell.
  static std::optional<Dialect> Of(std::string_view input);

  bool is_framed;
  Encoding encoding;
};

/// Finds where a message ends, which the buffered transport does not say, by walking its values. It
/// keeps its place when the bytes run out, so a message that comes in pieces is walked only once.
/// Thrift allocates for whatever count a list claims, so this also guards it against false claims.
class MessageWalker {
 public:
  struct Message {
    std::string method;
    std::int32_t call_id = 0;
    std::size_t size = 0;
    /// Of all its lists and maps.
    std::uint32_t elements = 0;
  };

  explicit MessageWalker(Encoding encoding) : protocol_(MakeProtocol(encoding, transport_)) {}

  /// Whether all of the message at the front of `input` is there. Once it has said so, the next
  /// call starts on another. Throws TException if the message is malformed or too large.
  bool IsWhole(std::string_view input);
  const Message& message() const { return message_; }

 private:
  using Type = apache::thrift::protocol::TType;

  /// A struct, or so many values whose types take turns, as a map's do.
  struct Level {
    bool is_struct = false;
    std::array<Type, 2> types{};
    std::uint64_t values_left = 0;
  };

  void Step();
  void FindNextValue();
  void PassOrEnter(Type type);
  void CountElements(std::uint32_t count);

  std::shared_ptr<ByteTransport> transport_ = std::make_shared<ByteTransport>();
  std::shared_ptr<ThriftProtocol> protocol_;
  Message message_;
  bool is_under_way_ = false;
  std::size_t awaited_size_ = 0;
  std::int32_t values_ = 0;
  std::vector<Level> levels_;
  std::optional<Type> next_value_;
  std::string scratch_;
};

}  // namespace gemel::hbase
