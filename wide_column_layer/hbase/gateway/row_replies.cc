#include "wide_column_layer/hbase/gateway/row_replies.h"

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>

namespace gemel::hbase {
namespace {

namespace protocol = apache::thrift::protocol;
using Binary = protocol::TBinaryProtocolT<ByteTransport>;
using Compact = protocol::TCompactProtocolT<ByteTransport>;
using protocol::TType;

struct Field {
  TType type;
  std::int16_t number;

  bool operator==(const Field&) const = default;
};

// As in hbase.thrift.
constexpr Field kSuccess{protocol::T_LIST, 0};
constexpr Field kRowKey{protocol::T_STRING, 1};
constexpr Field kColumns{protocol::T_MAP, 2};
constexpr Field kSortedColumns{protocol::T_LIST, 3};
constexpr Field kColumnName{protocol::T_STRING, 1};
constexpr Field kColumnVersion{protocol::T_STRUCT, 2};
constexpr Field kValue{protocol::T_STRING, 1};
constexpr Field kTimestamp{protocol::T_I64, 2};

/// With the protocol's own class, its methods can be inlined. Neither marks the end of a field, a
/// list or a map.
template <class Protocol>
class Writer {
 public:
  explicit Writer(Protocol& out) : out_(out) {}

  [[gnu::flatten]] void Write(const RowReply& reply) {
    Struct([&] {
      Begin(kSuccess);
      out_.writeListBegin(protocol::T_STRUCT, reply.rows.size());
      for (const PackedRow& row : reply.rows) Struct([&] { Row(row, reply.shape); });
    });
  }

 private:
  void Row(const PackedRow& row, RowShape shape) {
    Begin(kRowKey);
    Bytes(row.key());
    if (shape == RowShape::kMap) {
      Begin(kColumns);
      out_.writeMapBegin(protocol::T_STRING, protocol::T_STRUCT, row.size());
      return row.ForEach([this](const PackedRow::CellRef& cell) {
        Bytes(cell.column);
        Version(cell);
      });
    }
    Begin(kSortedColumns);
    out_.writeListBegin(protocol::T_STRUCT, row.size());
    row.ForEach([this](const PackedRow::CellRef& cell) {
      Struct([&] {
        Begin(kColumnName);
        Bytes(cell.column);
        Begin(kColumnVersion);
        Version(cell);
      });
    });
  }

  void Version(const PackedRow::CellRef& cell) {
    Struct([&] {
      Begin(kValue);
      Bytes(cell.value);
      Begin(kTimestamp);
      out_.writeI64(cell.timestamp);
    });
  }

  void Struct(auto write_fields) {
    out_.writeStructBegin("");
    write_fields();
    out_.writeFieldStop();
    out_.writeStructEnd();
  }

  void Begin(Field field) { out_.writeFieldBegin("", field.type, field.number); }

  void Bytes(std::string_view bytes) {
    if constexpr (std::same_as<Protocol, Binary>) {
      out_.writeString(bytes);
    } else {
      out_.writeBinary(scratch_.assign(bytes));
    }
  }

  Protocol& out_;
  std::string scratch_;
};

/// It expects the fields in the order of their numbers, in which all of Thrift's compilers put
/// them.
class Reader {
 public:
  explicit Reader(Binary& in) : in_(in), bytes_(static_cast<ByteTransport&>(*in.getTransport())) {}

  [[gnu::flatten]] std::optional<std::vector<PackedRow>> Read() {
    const std::string_view whole = bytes_.unread();
    protocol::TMessageType type{};
    std::int32_t call_id = 0;
    in_.readMessageBegin(name_, type, call_id);
    if (type != protocol::T_REPLY || NextField() != kSuccess) {
      bytes_.ReadFrom(whole);
      return std::nullopt;
    }
    TType element{};
    std::uint32_t count = 0;
    in_.readListBegin(element, count);
    std::vector<PackedRow> rows;
    while (rows.size() < count) rows.push_back(Row(rows.empty() ? 0 : rows.back().size_bytes()));
    return rows;
  }

 private:
  static constexpr Field kEnd{protocol::T_STOP, 0};

  PackedRow Row(std::size_t room) {
    Expect(kRowKey);
    PackedRow row(Bytes(), room);
    Expect(kColumns);
    TType key{};
    TType value{};
    std::uint32_t count = 0;
    in_.readMapBegin(key, value, count);
    while (row.size() < count) {
      PackedRow::CellRef cell{.column = Bytes()};
      Expect(kValue);
      cell.value = Bytes();
      Expect(kTimestamp);
      in_.readI64(cell.timestamp);
      Expect(kEnd);
      row.Add(cell);
    }
    Expect(kEnd);
    return row;
  }

  Field NextField() {
    Field field{};
    in_.readFieldBegin(name_, field.type, field.number);
    return field;
  }

  void Expect(Field field) {
    if (NextField() != field) throw apache::thrift::TException("a row is not as it should be");
  }

  std::string_view Bytes() {
    std::int32_t size = 0;
    in_.readI32(size);
    return bytes_.Take(size);
  }

  Binary& in_;
  ByteTransport& bytes_;
  std::string name_;
};

}  // namespace

void WriteRowReply(ThriftProtocol& protocol, const MessageWalker::Message& call,
                   const RowReply& reply) {
  protocol.writeMessageBegin(call.method, protocol::T_REPLY, call.call_id);
  if (auto* binary = dynamic_cast<Binary*>(&protocol)) return Writer(*binary).Write(reply);
  Writer(dynamic_cast<Compact&>(protocol)).Write(reply);
}

std::optional<std::vector<PackedRow>> ReadRowReply(ThriftProtocol& protocol) {
  return Reader(dynamic_cast<Binary&>(protocol)).Read();
}

}  // namespace gemel::hbase
