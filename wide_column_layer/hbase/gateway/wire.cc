#include "wide_column_layer/hbase/gateway/wire.h"

#include <fmt/core.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>

namespace gemel::hbase {
namespace {

namespace protocol = apache::thrift::protocol;
using apache::thrift::TException;

// The first byte of a message.
constexpr char kBinaryMark = '\x80';
constexpr char kCompactMark = '\x82';

constexpr std::size_t kDeepestNesting = 32;
constexpr std::size_t kMaxIdleScratchBytes = std::size_t{64} << 10;

using Compact = protocol::TCompactProtocolT<ByteTransport>;
using Binary = protocol::TBinaryProtocolT<ByteTransport>;

template <class Base>
class Rationed final : public Base {
 public:
  Rationed(const std::shared_ptr<ByteTransport>& transport, std::uint32_t& elements_left)
      : Base(transport), elements_left_(elements_left) {}

  std::uint32_t readListBegin_virt(protocol::TType& type, std::uint32_t& count) override {
    const std::uint32_t size = Base::readListBegin(type, count);
    Take(count);
    return size;
  }
  std::uint32_t readMapBegin_virt(protocol::TType& key, protocol::TType& value,
                                  std::uint32_t& count) override {
    const std::uint32_t size = Base::readMapBegin(key, value, count);
    Take(count);
    return size;
  }

 private:
  void Take(std::uint32_t count) {
    if (count > elements_left_) throw TException("a list has elements of the wrong type");
    elements_left_ -= count;
  }

  std::uint32_t& elements_left_;
};

}  // namespace

void RefuseLargeRequest() {
  throw TException(
      fmt::format("a request takes at most {} MiB and {} values, with {} in lists and maps",
                  kLargestRequest >> 20, kMostValues, kMostElements));
}

void ByteTransport::MakeRoomFor(std::size_t size) {
  constexpr std::size_t kLeastSpare = 256;
  written_->resize(end_ + size + std::max(kLeastSpare, (end_ - start_) / 2));
}

std::shared_ptr<ThriftProtocol> MakeProtocol(Encoding encoding,
                                             const std::shared_ptr<ByteTransport>& transport) {
  constexpr std::int32_t kAnyCount = 0;
  if (encoding == Encoding::kCompact)
    return std::make_shared<Compact>(transport, kLargestRequest, kAnyCount);
  return std::make_shared<Binary>(transport, kLargestRequest, kAnyCount, /*strict_read=*/false,
                                  /*strict_write=*/true);
}

std::shared_ptr<ThriftProtocol> MakeRationedProtocol(
    Encoding encoding, const std::shared_ptr<ByteTransport>& transport,
    std::uint32_t& elements_left) {
  if (encoding == Encoding::kCompact)
    return std::make_shared<Rationed<Compact>>(transport, elements_left);
  return std::make_shared<Rationed<Binary>>(transport, elements_left);
}

std::optional<Dialect> Dialect::Of(std::string_view input) {
  if (input.size() <= sizeof(FrameSize)) return std::nullopt;
  const auto is_mark = [](char byte) { return byte == kBinaryMark || byte == kCompactMark; };
  const bool is_framed = !is_mark(input.front()) && is_mark(input[sizeof(FrameSize)]);
  const char mark = input[is_framed ? sizeof(FrameSize) : 0];
  return Dialect{is_framed, mark == kCompactMark ? Encoding::kCompact : Encoding::kBinary};
}

bool MessageWalker::IsWhole(std::string_view input) {
  if (!is_under_way_) {
    message_.size = 0;
    message_.elements = 0;
    values_ = 0;
  }
  if (input.size() < awaited_size_) return false;
  awaited_size_ = 0;
  transport_->ReadFrom(input.substr(message_.size));
  try {
    do {
      Step();
      message_.size = input.size() - transport_->unread().size();
    } while (is_under_way_);
  } catch (const ByteTransport::Shortage& shortage) {
    awaited_size_ = input.size() + shortage.missing;
  } catch (const protocol::TProtocolException& error) {
    if (error.getType() == protocol::TProtocolException::SIZE_LIMIT) RefuseLargeRequest();
    throw;
  }
  if (std::max(message_.size, awaited_size_) > kLargestRequest) RefuseLargeRequest();
  if (scratch_.capacity() > kMaxIdleScratchBytes) std::string().swap(scratch_);
  return awaited_size_ == 0;
}

// Each step reads first and takes note last, so one that runs short can be taken again.
void MessageWalker::Step() {
  if (!is_under_way_) {
    protocol::TMessageType type{};
    protocol_->readMessageBegin(message_.method, type, message_.call_id);
    is_under_way_ = true;
    next_value_ = protocol::T_STRUCT;
  } else if (next_value_) {
    PassOrEnter(*next_value_);
    next_value_.reset();
    if (levels_.size() > kDeepestNesting) throw TException("a request is nested too deeply");
    if (++values_ > kMostValues) RefuseLargeRequest();
  } else {
    FindNextValue();
    if (!next_value_) levels_.pop_back();
    is_under_way_ = !levels_.empty();
  }
}

void MessageWalker::FindNextValue() {
  Level& level = levels_.back();
  if (!level.is_struct) {
    if (level.values_left > 0) next_value_ = level.types.at(level.values_left-- % 2);
    return;
  }
  Type type{};
  std::int16_t field = 0;
  protocol_->readFieldBegin(scratch_, type, field);
  if (type == protocol::T_STOP) {
    protocol_->readStructEnd();
  } else {
    next_value_ = type;
  }
}

void MessageWalker::CountElements(std::uint32_t count) {
  if (count > kMostElements - message_.elements) RefuseLargeRequest();
  message_.elements += count;
}

void MessageWalker::PassOrEnter(Type type) {
  std::array<Type, 2> types{};
  std::uint32_t count = 0;
  switch (type) {
    case protocol::T_STRUCT:
      protocol_->readStructBegin(scratch_);
      return levels_.push_back({.is_struct = true});
    case protocol::T_MAP:
      protocol_->readMapBegin(types[0], types[1], count);
      CountElements(count);
      return levels_.push_back({.types = types, .values_left = std::uint64_t{2} * count});
    case protocol::T_LIST:
    case protocol::T_SET:
      protocol_->readListBegin(types[0], count);
      CountElements(count);
      return levels_.push_back({.types = {types[0], types[0]}, .values_left = count});
    case protocol::T_STRING:
      protocol_->readBinary(scratch_);
      return;
    default:
      protocol_->skip(type);
  }
}

}  // namespace gemel::hbase
