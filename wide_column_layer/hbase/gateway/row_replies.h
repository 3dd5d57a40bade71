// The reply of every call that gives rows: hbase.thrift's list<RowResult>.
//
// The generated code would build a map and two strings for each cell, which is most of the cost of
// a scan. So this one reply goes straight between packed rows and Thrift's protocol.
#pragma once

#include <optional>
#include <vector>

#include "wide_column_layer/hbase/gateway/wire.h"
#include "wide_column_layer/hbase/packed_row.h"

namespace gemel::hbase {

struct RowReply {
  std::vector<PackedRow> rows;
  RowShape shape = RowShape::kMap;
};

/// The protocol is one of MakeProtocol's, as is that of ReadRowReply.
void WriteRowReply(ThriftProtocol& protocol, const MessageWalker::Message& call,
                   const RowReply& reply);

/// Only for the binary protocol, and rows as maps. If the reply is an error, it gives nothing and
/// leaves the reply unread.
std::optional<std::vector<PackedRow>> ReadRowReply(ThriftProtocol& protocol);

}  // namespace gemel::hbase
