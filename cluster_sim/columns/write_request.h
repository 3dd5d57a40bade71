// The one message by which rows reach a replica: from a client, a hint, a repair or the batch log.
// Rows merge, so it does no harm if it comes twice or late.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cluster_sim/columns/local_node.h"
#include "cluster_sim/kernel/poll.h"

namespace gemel::sim {

struct WriteRequest {
  using Reply = Ack;

  /// Of one table, with the rows of a partition together. Never empty.
  std::vector<StoredRow> rows;
  /// Set if this is the commit of a conditional write.
  Timestamp ballot = cql::kNoTimestamp;

  std::string_view key() const { return rows.front().key; }
  StorageId table() const { return cql::TableIdOfKey(key()); }
};

using WritePtr = std::shared_ptr<const WriteRequest>;

/// One request for each partition, since each has its own replicas.
std::vector<WritePtr> SplitByPartition(std::vector<StoredRow> rows);

std::vector<StoredRow> RowsOf(cql::Mutation mutation);
cql::Mutation MutationOf(const Table& table, std::span<const StoredRow> rows);

/// "1 row" or "2 rows", for the trace.
std::string CountOfRows(std::size_t count);

/// For keeping rows on disk: each key and each row as [bytes].
std::string EncodeRows(std::span<const StoredRow> rows);
std::vector<StoredRow> DecodeRows(std::string_view bytes);

/// Rows that wait on disk to be written, as a hint or in the batch log.
struct KeptWrite {
  Time written_at;
  std::vector<StoredRow> rows;

  /// The time (8), then the rows.
  std::string Encode() const;
  static KeptWrite Decode(std::string_view bytes);
};

}  // namespace gemel::sim
