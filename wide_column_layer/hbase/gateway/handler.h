#pragma once

#include <memory>
#include <optional>

#include "wide_column_layer/hbase/gateway/row_replies.h"
#include "wide_column_layer/hbase/gateway/service.h"
#include "wide_column_layer/hbase/gateway/thrift.h"

namespace gemel::hbase {

/// What a session and its handler share about the call that is under way.
struct Call {
  enum class Need { kNothing, kAnotherTurn, kNextMillisecond };

  /// Unless it is nothing, the handler's answer does not count, and it must be called again.
  Need need = Need::kNothing;
  bool has_waited = false;
  std::optional<Compaction> compaction;
  /// If set, this is the answer, in place of the empty list that the handler gave Thrift.
  std::optional<RowReply> rows;
};

/// `session` tells one client's writes from another's.
std::shared_ptr<thrift::HbaseIf> MakeHandler(Gateway& gateway, std::uint64_t session,
                                             const Channel& channel, Call& call);

}  // namespace gemel::hbase
