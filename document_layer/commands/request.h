// What a command is given: the database's state, its own arguments, and the reply to add to.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/server_options.h"
#include "document_layer/arguments.h"
#include "document_layer/commands/client.h"
#include "document_layer/commands/cursors.h"
#include "document_layer/commands/fail_points.h"
#include "document_layer/commands/message.h"
#include "document_layer/commands/topology.h"
#include "document_layer/commands/traffic.h"
#include "document_layer/script/pool.h"
#include "document_layer/session/sessions.h"
#include "document_layer/store/writer.h"

namespace gemel::document {

class ClusterRole;

inline constexpr std::int32_t kMaxWritesInBatch = 100'000;

class Replication;

/// Everything that outlives a request.
struct State {
  State(storage::Engine& engine, const Clock& clock, Random& random, const ServerOptions& options);

  /// A context for work that starts now.
  Context NewContext(Time now) {
    return {.store = store,
            .catalog = catalog,
            .writer = writer,
            .budget = budget,
            .random = random,
            .script_pool = script_pool,
            .now = now};
  }

  /// For describing it. Data is reached through `store`.
  const storage::Engine& engine;
  const Clock& clock;
  Random& random;
  ServerOptions options;
  Time started;
  /// Each may have lost writes that a request still under way has made.
  std::uint64_t reloads = 0;
  Budget budget;
  script::Pool script_pool;
  Store store;
  Oplog oplog;
  Catalog catalog;
  Writer writer;
  Sessions sessions;
  Cursors cursors;
  Topology topology;
  FailPoint fail_point;
  /// Null outside a sharded cluster.
  ClusterRole* cluster_role = nullptr;
  Gate gate;
  Traffic traffic;
  /// Null for a single server.
  Replication* replication = nullptr;
};

/// What a command has to do with sessions. Only those of the last four kinds can be in a
/// transaction.
enum class Role : std::uint8_t {
  kOther,
  kGreets,
  /// It can read a snapshot.
  kReads,
  /// It can be retried.
  kWrites,
  kJoinsTransaction,
  kEndsTransaction,
};

/// What the arguments that any command may have say about its session and what it reads.
struct RequestOptions {
  /// Empty without a session.
  std::string_view session_id;
  /// Of a transaction or a retryable write.
  std::optional<std::int64_t> transaction_number;
  bool is_in_transaction = false;
  bool starts_transaction = false;
  bool wants_snapshot = false;
  /// Nothing for the latest.
  std::optional<Timestamp> snapshot_time;
};

struct Request {
  State& state;
  Client& client;
  const Message& message;
  /// The command's first field: its name, and usually a collection's.
  bson::Field command;
  /// Those that any command may have are already taken.
  Arguments arguments;
  bson::Builder& reply;
  Time now;
  std::string_view database;
  std::optional<Time> deadline;
  Validation validation = Validation::kEnforce;
  Role role = Role::kOther;
  RequestOptions options;

  /// Null unless the request has a transaction number.
  std::shared_ptr<LogicalSession> session;
  /// The transaction or snapshot that it runs in, or null.
  std::shared_ptr<Transaction> transaction;
  std::vector<std::int32_t> retried_statements;
  /// Where each statement stood in the client's batch, if a router has split that.
  std::vector<std::int32_t> statement_ids;
  /// For the contexts that are made afterwards.
  std::shared_ptr<const Horizon> horizon;
  /// When it reached a router. Those contexts take that as now, so that all shards agree on it.
  std::optional<Time> routed_at;
  /// The time to tell the client, if not that of this server's oplog.
  std::optional<Timestamp> operation_time;
  /// What the fail point has in store for it, or null.
  std::shared_ptr<const Fault> fault;
  /// Whether the alarm of a Pause has gone off.
  bool alarm_rang = false;
  /// In a replica set, while it may still write: the term of the primary that let it in.
  std::optional<std::int64_t> writes_in_term;
  Sequel sequel = Sequel::kNothing;

  /// Runs in `view` from now on. Fails if that can no longer be read.
  void Enter(std::shared_ptr<Transaction> view);
  /// For a reply to a snapshot read outside a transaction: the time of the snapshot. Otherwise
  /// missing.
  bson::Value SnapshotTime() const;

  /// Fails unless the command's first field is a valid name.
  std::string_view CollectionName() const;
  /// Null if the collection does not exist.
  std::shared_ptr<Collection> FindCollection() const;
  /// Fails with NamespaceNotFound instead.
  std::shared_ptr<Collection> RequireCollection() const;

  /// A required array of documents, whether it is in the body or beside it.
  std::vector<bson::Document> TakeDocuments(std::string_view name);

  /// Takes bypassDocumentValidation, for the contexts that are made afterwards.
  void TakeValidation() {
    if (arguments.TakeFlag("bypassDocumentValidation")) validation = Validation::kBypass;
  }

  /// A context with `collation`, or with the collection's own if that is empty.
  Context NewContext(const Collection* collection, bson::Document collation = {}) const;
  /// The same, taking `collation` and `let` from the arguments.
  std::unique_ptr<Cursor> NewCursor(const Collection* collection);

  void RequireAdminDatabase() const;
};

}  // namespace gemel::document
