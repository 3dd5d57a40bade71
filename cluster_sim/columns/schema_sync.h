// How a schema change reaches every node.
//
// Any node may change its own schema. It then pushes the change to the nodes that are up, and
// answers the client once they have it. Each node also gossips a hash of its schema, its version.
// So a node that was away sees a version that it does not know, and pulls that node's schema. And a
// replica that is asked about a table that it has not heard of first pulls from whoever asked.
//
// Schemas merge (schema_rows.h), so it does not matter who pulls from whom, or how often.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "cluster_sim/columns/schema_rows.h"
#include "cluster_sim/kernel/poll.h"

namespace gemel::sim {

class SchemaSync {
 public:
  explicit SchemaSync(LocalNode& local);

  /// Is told of each table that goes, wherever it was dropped.
  std::function<void(const Table&)> on_drop;
  /// Is handed the acknowledgement of a change, to send when the work that it caused is done.
  std::function<void(Action)> when_settled;

  /// Follows a change to this node's catalogue.
  void Spread(Action then);
  /// Calls `then` with whether all of the nodes answered.
  void PullFrom(std::vector<NodeId> nodes, std::function<void(bool)> then);
  /// Pulls from a node whose version is new to this one, if any is. To be called about once a
  /// second.
  void CatchUp();
  /// Forgets all that it knew, and reads the disk again.
  void NoteNewDisk();

  StorageId NewStorageId(std::string_view definition);

  /// Runs `action` once this node knows the table, or that it was dropped. `sender` knows it.
  void WhenKnown(NodeId sender, StorageId table, const Action& action);

  /// Serves a request that has a table(). The server is given null if the table was dropped.
  template <class Request, class Server>
  void Serve(Server server) {
    using Answer = Responder<typename Request::Reply>;
    const auto serve = [this, server](const TablePtr& table, const Request& request,
                                      const Answer& reply) {
      try {
        server(table, request, reply);
      } catch (const CqlError& error) {
        // Its values may not fit this node's schema yet. The sender times out, and keeps a hint.
        local_.process.Note("request failed", "{}", error.what());
      }
    };
    local_.process.Serve<Request>(
        [this, serve](NodeId from, const Request& request, const Answer& reply) {
          if (const TablePtr table = local_.FindTable(request.table()))
            return serve(table, request, reply);
          WhenKnown(from, request.table(),
                    [=, this] { serve(local_.FindTable(request.table()), request, reply); });
        });
  }

 private:
  const std::string& version() const { return local_.membership.own().schema_version; }
  bool IsNews(const std::string& other_version) const;

  void Open();
  std::vector<StoredRow> RecordOwnChanges();
  void Learn(const std::vector<StoredRow>& rows);
  bool Remember(const StoredRow& row);
  std::set<std::string> Store(const std::vector<StoredRow>& rows);
  void Install(const std::string& name, const std::set<std::string>& changed);
  void NoteState(const std::string& name, const cql::Keyspace* keyspace);

  LocalNode& local_;
  bool is_open_ = false;
  SchemaRows rows_;
  /// The exclusive or of the hashes of all rows.
  std::string hash_;
  std::set<StorageId> table_ids_;
  Timestamp newest_ = cql::kNoTimestamp;
  /// The keyspaces as the rows describe them. Where the catalogue differs, a client has changed it.
  cql::ByName<cql::Keyspace> recorded_;
  /// The versions that this node's schema includes.
  std::set<std::string> merged_versions_;
  bool may_be_behind_ = true;
};

}  // namespace gemel::sim
