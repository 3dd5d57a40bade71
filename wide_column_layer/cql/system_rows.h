// What the functions that fill system tables share. system_keyspaces.cc says which fills which.
#pragma once

#include <string>
#include <vector>

#include "base/service.h"
#include "storage/write_batch.h"
#include "wide_column_layer/rows/messages.h"

namespace gemel::wide_column {

class Node;

/// Collects the rows of one system table for one read.
class SystemRows {
 public:
  /// Serialized, by column name.
  using Values = ByName<std::string>;

  SystemRows(Node& node, const ReadCommand& command, const Endpoint& local)
      : node_(node), local_(local), command_(command), table_(*command.table) {}

  Node& node() const { return node_; }
  /// Where the client reached the node.
  const Endpoint& local() const { return local_; }
  const storage::WriteBatch& batch() const { return batch_; }

  /// The keyspaces that the table lists. Where a keyspace's name is the table's partition key, this
  /// leaves out those that the read has no use for.
  std::vector<const Keyspace*> Keyspaces() const;
  /// Likewise, for a table whose first clustering column is a table's name.
  std::vector<const Table*> Tables() const;

  /// Whether the read has any use for the partition with this key.
  bool WantsPartition(std::string_view key) const;

  /// Leaves out the values for which the table has no column.
  void Add(const Values& values);

 private:
  Node& node_;
  const Endpoint& local_;
  const ReadCommand& command_;
  const Table& table_;
  storage::WriteBatch batch_;
};

using FillSystemTable = void (*)(SystemRows&);

/// Null for a table that is always empty.
FillSystemTable FillerOf(const Table& table);

/// Serializes a list<text> or a set<text>.
std::string PackTexts(const std::vector<std::string>& texts);

/// The table's keyspace and name, under each column name that they have anywhere.
SystemRows::Values NameOf(const Table& table);

// schema_tables.cc: what has been defined.
void FillKeyspaces(SystemRows& rows);
void FillTables(SystemRows& rows);
void FillViews(SystemRows& rows);
void FillColumns(SystemRows& rows);
void FillDroppedColumns(SystemRows& rows);
void FillIndexes(SystemRows& rows);
void FillTypes(SystemRows& rows);

// node_tables.cc: the nodes, and the state of what this one stores.
void FillLocal(SystemRows& rows);
void FillSettings(SystemRows& rows);
void FillPeers(SystemRows& rows);
void FillBuiltIndexes(SystemRows& rows);
void FillAttachedIndexes(SystemRows& rows);
void FillBuiltViews(SystemRows& rows);
void FillViewsInProgress(SystemRows& rows);
void FillViewStatus(SystemRows& rows);
void FillEstimates(SystemRows& rows);

// inspection/trace_tables.cc: the latest traces.
void FillTraceSessions(SystemRows& rows);
void FillTraceEvents(SystemRows& rows);

}  // namespace gemel::wide_column
