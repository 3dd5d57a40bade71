// The wide-column database, with no socket and no frame in sight.
//
// A statement goes through four stages, each with its own types:
//
//   text --lex--> lexemes --parse--> syntax --bind--> Statement --execute--> Result
//
// Executing turns the statement and its values into a Mutation or a ReadCommand, which the
// Coordinator takes to the replicas. Writes are visible at once, and durable when the engine
// commits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/cql/statement.h"
#include "wide_column_layer/rows/sweeper.h"

namespace gemel::wide_column {

using StatementPtr = std::shared_ptr<const Statement>;

/// For one thread at a time. Everything throws CqlError, or the engine's StorageError.
class Database {
 public:
  /// The engine's merge function must be MergeRows. Without a coordinator, the node is alone.
  Database(storage::Engine& engine, const Clock& clock, Random& random,
           Coordinator* coordinator = nullptr, const TestControls* controls = nullptr);

  Node& node() { return node_; }
  /// With the views.
  std::vector<TablePtr> UserTables();

  /// Binds text to the schema as it is now. `keyspace` is that of the last USE, or empty.
  StatementPtr Compile(std::string_view text, const std::string& keyspace);

  /// Compiles, remembers the statement, and returns its id. The same text always has the same id.
  std::string Prepare(std::string_view text, const std::string& keyspace);

  /// Throws kUnprepared if the statement was forgotten, or its table has changed. Drivers then
  /// prepare it again.
  const StatementPtr& FindPrepared(std::string_view id);

  /// Empty if the statement was forgotten.
  std::string_view TextOfPrepared(std::string_view id) const;

  /// See Statement::Execute.
  std::unique_ptr<Job> Execute(const Statement& statement, const Request& request, Result& result);

  struct BatchEntry {
    StatementPtr statement;
    std::vector<BoundValue> values;
  };
  /// The job must not outlive the entries' statements.
  std::unique_ptr<Job> ExecuteBatch(BatchKind kind, std::span<const BatchEntry> entries,
                                    const Request& request, Result& result);

  /// Does a few milliseconds of sweeping, if a table is due for it, and of any building or tuning
  /// that is unfinished. To be called about once a second.
  void SweepALittle();
  /// Sweeps every table to its end.
  void SweepAll();

  /// Forgets all that is cached from the engine, and reads the schema again. A prepared statement
  /// stays good if its tables are as they were.
  void Reload();

 private:
  struct Prepared {
    std::string text;
    std::string keyspace;
    StatementPtr statement;
    std::uint64_t schema_version = 0;
    std::uint64_t last_use = 0;
  };

  void ForgetLeastUsed();

  storage::Engine& engine_;
  Node node_;
  std::optional<Sweeper> sweeper_;
  std::map<StorageId, Seconds> last_swept_;
  ByName<Prepared> prepared_;
  std::size_t prepared_bytes_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace gemel::wide_column
