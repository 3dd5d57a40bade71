// CQL for transcripts. A request is a statement, in which $ks stands for the scratch keyspace.
// Options may come before it, each followed by a bar:
//
//   page 2 | SELECT ...               fetches every page of two rows, and shows where each ends
//   level QUORUM | SELECT ...         sets the consistency level
//   values [1, "a"] | INSERT ...      prepares, and executes with values given as JSON;
//                                     {"hex": "00ff"} is sent as it is, and {"unset": true} unset
//   batch | values [[1], [2]] | ...   sends a BATCH message, with the statement once for each list
//   prepare | SELECT ...              only prepares, and shows the markers and columns
//   raw | 04 00 0001 07 ...           sends bytes on a new connection, after STARTUP
//   raw | first | ...                 the same, before STARTUP
//   raw | ping | ...                  also shows whether the connection can still be used
//
// Rows are shown as CQL literals under their columns' names and types, and an error as its code.
// After CREATE INDEX or CREATE MATERIALIZED VIEW it waits until the server has built them.
#pragma once

#include <memory>
#include <optional>

#include "base/login.h"
#include "base/random.h"
#include "validate/dialect.h"
#include "wide_column_layer/wire/protocol.h"

namespace gemel::validate {

/// The scratch keyspace's replication factor, and the level of requests that name none.
struct CqlDefaults {
  int copies = 1;
  wide_column::Consistency level = wide_column::Consistency::kOne;
  /// For a server that asks for one.
  std::optional<Login> login;
};

std::unique_ptr<Dialect> MakeCqlDialect(Connector connect, Random& random,
                                        CqlDefaults defaults = {});

}  // namespace gemel::validate
