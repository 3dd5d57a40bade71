#include "wide_column_layer/database.h"

#include <xxhash.h>

#include <algorithm>

#include "wide_column_layer/cql/backfill.h"
#include "wide_column_layer/cql/batch.h"
#include "wide_column_layer/cql/definitions.h"
#include "wide_column_layer/cql/describe.h"
#include "wide_column_layer/cql/parser.h"
#include "wide_column_layer/cql/select.h"
#include "wide_column_layer/cql/system_tables.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

// A prepared statement is counted as its text and a fixed share for what was bound.
constexpr std::size_t kMaxPreparedBytes = std::size_t{16} << 20;
constexpr std::size_t kBytesPerStatement = 512;

constexpr Seconds kShortestSweepInterval = 10;
constexpr Seconds kLongestSweepInterval = 3600;

class UseStatement final : public Statement {
 public:
  explicit UseStatement(std::string keyspace) : keyspace_(std::move(keyspace)) {}

  std::unique_ptr<Job> Execute(Node& node, const Request&, Result& result) const override {
    result.event.keyspace = node.catalog().GetKeyspace(keyspace_).name;
    result.kind = ResultKind::kSetKeyspace;
    return nullptr;
  }

 private:
  std::string keyspace_;
};

class TruncateStatement final : public Statement {
 public:
  TruncateStatement(const syntax::Truncate& truncate, Binder& binder)
      : table_(binder.Enter(truncate.table)) {
    if (binder.keyspace().kind != Keyspace::Kind::kUser) {
      throw Error(ErrorCode::kUnauthorized, "{} keyspace is not user-modifiable", table_->keyspace);
    }
    if (table_->view) throw Invalid("Cannot TRUNCATE a materialized view; truncate its base table");
  }

  std::unique_ptr<Job> Execute(Node& node, const Request&, Result&) const override {
    return Await(node.coordinator().Truncate(*table_));
  }

 private:
  TablePtr table_;
};

// Visits a statement's syntax.
struct BindStatement {
  using Bound = std::unique_ptr<Statement>;

  Bound operator()(syntax::Select& s) { return std::make_unique<SelectStatement>(s, binder); }
  Bound operator()(syntax::Modification& m) { return std::make_unique<Modification>(m, binder); }
  Bound operator()(syntax::Batch& b) { return std::make_unique<BatchStatement>(b, binder); }
  Bound operator()(syntax::Truncate& t) { return std::make_unique<TruncateStatement>(t, binder); }
  Bound operator()(syntax::Use& use) { return std::make_unique<UseStatement>(use.keyspace); }
  Bound operator()(syntax::SchemaChange& c) { return BindSchemaChange(std::move(c), keyspace); }
  Bound operator()(syntax::Describe& d) { return BindDescribe(std::move(d), keyspace); }

  Binder& binder;
  const std::string& keyspace;
};

void CheckValueCount(const Statement& statement, std::size_t count) {
  const std::size_t markers = statement.signature.markers.columns().size();
  if (count != markers)
    throw Invalid("There were {} markers(?) in CQL but {} bound variables", markers, count);
}

}  // namespace

Database::Database(storage::Engine& engine, const Clock& clock, Random& random,
                   Coordinator* coordinator, const TestControls* controls)
    : engine_(engine), node_(engine, clock, random, coordinator, controls) {
  Reload();
}

void Database::Reload() {
  sweeper_.reset();
  last_swept_.clear();
  node_.replica().Forget();
  // Parsed once, however many nodes the program runs.
  static const ByName<Keyspace> system_keyspaces = SystemKeyspaces();
  node_.catalog().Load(system_keyspaces);
}

std::vector<TablePtr> Database::UserTables() {
  std::vector<TablePtr> tables;
  for (const auto& [keyspace_name, keyspace] : node_.catalog().keyspaces()) {
    if (keyspace.kind != Keyspace::Kind::kUser) continue;
    for (const auto& [name, table] : keyspace.tables) tables.push_back(table);
  }
  return tables;
}

void Database::SweepALittle() {
  BuildALittle(node_);
  node_.catalog().TuneALittle();
  const Seconds now = node_.NowInSeconds();
  const std::vector<TablePtr> tables = UserTables();
  if (sweeper_ && std::ranges::count(tables, sweeper_->table()) == 0) sweeper_.reset();

  // Of the tables that are due, the one that has waited longest.
  std::map<StorageId, Seconds> last_swept;
  TablePtr due;
  for (const TablePtr& table : tables) {
    const Seconds last = last_swept[table->id] =
        last_swept_.try_emplace(table->id, now).first->second;
    const Seconds interval =
        std::clamp<Seconds>(table->gc_grace_seconds, kShortestSweepInterval, kLongestSweepInterval);
    if (now - last >= interval && (!due || last < last_swept[due->id])) due = table;
  }
  last_swept_ = std::move(last_swept);
  if (!sweeper_ && due) sweeper_.emplace(due, now);
  if (sweeper_ && sweeper_->Step(engine_)) {
    last_swept_[sweeper_->table()->id] = now;
    sweeper_.reset();
  }
}

void Database::SweepAll() {
  while (!BuildALittle(node_) || !node_.catalog().TuneALittle()) engine_.Commit();
  for (const TablePtr& table : UserTables()) {
    for (Sweeper sweeper(table, node_.NowInSeconds()); !sweeper.Step(engine_);) engine_.Commit();
  }
}

StatementPtr Database::Compile(std::string_view text, const std::string& keyspace) {
  if (!IsUtf8(text)) throw Error(ErrorCode::kProtocol, "The statement is not valid UTF-8");
  syntax::Statement parsed = Parse(text);
  if (parsed.marker_count > UINT16_MAX)
    throw Invalid("A statement may have at most {} markers", UINT16_MAX);
  Binder binder(node_.catalog(), keyspace, parsed.marker_count);
  std::unique_ptr<Statement> statement = std::visit(BindStatement{binder, keyspace}, parsed.body);
  binder.Sign(statement->signature);
  return statement;
}

std::string Database::Prepare(std::string_view text, const std::string& keyspace) {
  if (text.size() > kMaxPreparedBytes / 2) throw Invalid("The statement is too long to prepare");
  Prepared prepared{std::string(text), keyspace, Compile(text, keyspace), node_.catalog().version(),
                    ++uses_};

  // A driver may prepare a statement again on a connection that has since changed its keyspace, and
  // expects the same id. So the keyspace counts only if the text relies on it.
  const std::string identity =
      (prepared.statement->signature.relies_on_keyspace ? keyspace : "") + '\0' + prepared.text;
  const XXH128_hash_t hash = XXH3_128bits(identity.data(), identity.size());
  std::string id = Serialize(hash.high64) + Serialize(hash.low64);

  if (prepared_.insert_or_assign(id, std::move(prepared)).second)
    prepared_bytes_ += text.size() + kBytesPerStatement;
  if (prepared_bytes_ > kMaxPreparedBytes) ForgetLeastUsed();
  return id;
}

// Frees a quarter of the room at once, so that sorting is rare.
void Database::ForgetLeastUsed() {
  std::map<std::uint64_t, ByName<Prepared>::iterator> by_use;
  for (auto entry = prepared_.begin(); entry != prepared_.end(); ++entry)
    by_use[entry->second.last_use] = entry;
  for (const auto& [last_use, entry] : by_use) {
    if (prepared_bytes_ <= kMaxPreparedBytes / 4 * 3) break;
    prepared_bytes_ -= entry->second.text.size() + kBytesPerStatement;
    prepared_.erase(entry);
  }
}

const StatementPtr& Database::FindPrepared(std::string_view id) {
  const auto found = prepared_.find(id);
  const Catalog& catalog = node_.catalog();
  const auto is_current = [&](const TablePtr& t) {
    return catalog.FindTable(t->keyspace, t->name) == t;
  };
  if (found != prepared_.end()) {
    Prepared& prepared = found->second;
    prepared.last_use = ++uses_;
    if (prepared.schema_version == catalog.version()) return prepared.statement;
    // While its tables are the same, the client's metadata is still right. But a view or a type
    // that the statement depends on may have changed, so it is bound again.
    if (std::ranges::all_of(prepared.statement->signature.tables, is_current)) {
      prepared.statement = Compile(prepared.text, prepared.keyspace);
      prepared.schema_version = catalog.version();
      return prepared.statement;
    }
  }
  std::string details;
  AppendString(details, id);
  throw CqlError(ErrorCode::kUnprepared,
                 fmt::format("Prepared query with ID {} not found", ToHex(id)), details);
}

std::string_view Database::TextOfPrepared(std::string_view id) const {
  const auto found = prepared_.find(id);
  return found == prepared_.end() ? std::string_view() : found->second.text;
}

std::unique_ptr<Job> Database::Execute(const Statement& statement, const Request& request,
                                       Result& result) {
  CheckValueCount(statement, request.values.size());
  return statement.Execute(node_, request, result);
}

std::unique_ptr<Job> Database::ExecuteBatch(BatchKind kind, std::span<const BatchEntry> entries,
                                            const Request& request, Result& result) {
  std::vector<BoundWrite> writes;
  writes.reserve(entries.size());
  for (const auto& [statement, values] : entries) {
    const auto* modification = dynamic_cast<const Modification*>(statement.get());
    if (modification == nullptr)
      throw Invalid("Only UPDATE, INSERT and DELETE are allowed in a batch");
    CheckValueCount(*statement, values.size());
    writes.push_back({modification, values});
  }
  return ExecuteWrites(node_, writes, {kind}, request, result);
}

}  // namespace gemel::wide_column
