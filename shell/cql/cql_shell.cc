#include "shell/cql/cql_shell.h"

#include <algorithm>
#include <set>
#include <thread>

#include "base/wording.h"
#include "shell/mistake.h"
#include "shell/script/lexemes.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::shell {
namespace {

using namespace wide_column;  // Types, and the protocol's numbers.
using client::CqlColumn;
using client::CqlReply;

constexpr std::int32_t kRowsPerPage = 100;
// Cassandra writes a trace in the background. cqlsh too waits ten seconds for it.
constexpr int kMostTriesForTrace = 200;
constexpr std::chrono::milliseconds kPauseBetweenTries{50};

struct ErrorName {
  ErrorCode code;
  const char* name;
};

// As the Python driver, and so cqlsh, calls them.
constexpr ErrorName kErrorNames[] = {{ErrorCode::kProtocol, "ProtocolError"},
                                     {ErrorCode::kBadCredentials, "AuthenticationFailed"},
                                     {ErrorCode::kUnavailable, "Unavailable"},
                                     {ErrorCode::kTruncateFailure, "TruncateError"},
                                     {ErrorCode::kWriteTimeout, "WriteTimeout"},
                                     {ErrorCode::kReadTimeout, "ReadTimeout"},
                                     {ErrorCode::kReadFailure, "ReadFailure"},
                                     {ErrorCode::kFunctionFailure, "FunctionFailure"},
                                     {ErrorCode::kSyntax, kSyntaxError},
                                     {ErrorCode::kUnauthorized, "Unauthorized"},
                                     {ErrorCode::kInvalid, "InvalidRequest"},
                                     {ErrorCode::kConfiguration, "ConfigurationException"},
                                     {ErrorCode::kAlreadyExists, "AlreadyExists"}};

/// Takes "line 2:7 " off the front of a syntax error's message, and gives the place as an offset.
std::optional<std::size_t> TakePlace(std::string& message, std::string_view statement) {
  std::size_t line = 0;
  std::size_t column = 0;
  int size = 0;
  if (std::sscanf(message.c_str(), "line %zu:%zu %n", &line, &column, &size) != 2) {
    return std::nullopt;
  }
  message.erase(0, size);
  std::size_t start = 0;
  for (; line > 1 && start < statement.size(); --line) {
    start = std::min(statement.find('\n', start), statement.size() - 1) + 1;
  }
  // Cassandra gives line 0 for the end of the text.
  return line == 0 ? statement.size() : start + std::min(column, statement.size() - start);
}

/// Other errors have no place, but some name what is not there.
std::optional<std::size_t> PlaceOfUnknownName(std::string_view message,
                                              std::string_view statement) {
  const std::string lower = ToLower(message);
  for (const std::string_view lead : {"undefined column name ", "table ", "keyspace "}) {
    if (!lower.starts_with(lead)) continue;
    const std::size_t start = std::min(lower.find_first_not_of('\'', lead.size()), lower.size());
    const Lexeme name = Scanner(lower, Language::kCql, start).Next();
    Scanner scanner(statement, Language::kCql);
    for (Lexeme word = scanner.Next(); word.kind != Lexeme::Kind::kEnd; word = scanner.Next()) {
      if (ToLower(word.text) == name.text) return word.offset;
    }
  }
  return std::nullopt;
}

Failure FailureOf(const CqlReply& reply, std::string_view statement) {
  const auto code = static_cast<ErrorCode>(reply.error_code());
  const auto* named = std::ranges::find(kErrorNames, code, &ErrorName::code);
  Failure failure{named != std::end(kErrorNames) ? named->name : "ServerError",
                  std::string(reply.error_message())};
  failure.offset = code == ErrorCode::kSyntax ? TakePlace(failure.message, statement)
                                              : PlaceOfUnknownName(failure.message, statement);
  return failure;
}

/// As in cqlsh, only what is inside a collection has quotes.
std::string Show(const Type& type, const Value& value) {
  if (!value || !type.is_native()) return FormatLiteral(type, value);
  if (type.kind == TypeKind::kTimestamp && !value->empty()) {
    return FormatTimestamp(ToInteger(*value), ' ');
  }
  return FormatNative(type.kind, *value);
}

Table TableOf(CqlReply& reply) {
  const std::vector<CqlColumn> columns = reply.Columns();
  Table table;
  for (const CqlColumn& column : columns) table.columns.push_back(column.name);
  for (std::size_t row = 0; row < reply.row_count(); ++row) {
    std::vector<std::string>& cells = table.rows.emplace_back();
    for (const CqlColumn& column : columns) cells.push_back(Show(*column.type, reply.NextValue()));
  }
  return table;
}

Table Select(client::CqlClient& client, const std::string& query) {
  CqlReply reply = client.Query(query);
  return TableOf(reply);
}

bool IsDescribe(std::string_view statement) {
  return ToLower(Scanner(statement, Language::kCql).NextSolid().text).starts_with("desc");
}

/// "CREATED TABLE shop orders" reads better as "created table shop.orders".
std::string DescribeChange(NotationReader change) {
  std::string text = ToLower(change.ReadString());
  const std::string target = ToLower(change.ReadString());
  text += fmt::format(" {} {}", target, change.ReadString());
  return target == "keyspace" ? text : fmt::format("{}.{}", text, change.ReadString());
}

}  // namespace

client::CqlClient& CqlShell::Client() {
  if (!servers_.columns) {
    throw Mistake({"NoServer", "this is CQL, and the shell has no cql:// server"});
  }
  if (client_ && !IsStale(client_->connection())) return *client_;
  client_.reset();
  client_.emplace(servers_.columns(), servers_.column_login);
  if (keyspace_.empty()) return *client_;
  client_->SendQuery("USE " + QuoteName(keyspace_));
  if (const CqlReply reply = client_->Receive(); reply.is_error()) {
    keyspace_.clear();
    throw Mistake(FailureOf(reply, ""));
  }
  return *client_;
}

bool CqlShell::TryToUse(std::string_view name) {
  Client().SendQuery(fmt::format("USE {}", name));
  const CqlReply reply = client_->Receive();
  if (!reply.is_error()) keyspace_ = NotationReader(reply.rest()).ReadString();
  return !reply.is_error();
}

void CqlShell::LeaveKeyspace() {
  if (!std::exchange(keyspace_, "").empty()) Disconnect();
}

void CqlShell::Run(std::string_view statement, Outcome& outcome) {
  statement_ = statement;
  paging_state_.reset();
  rows_shown_ = 0;
  FetchPage(outcome);
}

void CqlShell::FetchPage(Outcome& outcome) {
  client::CqlClient& client = Client();
  client.UseTracing(is_tracing);
  // To CQL, a comment on the last line lacks its end.
  client.SendQuery(statement_ + '\n', {.page_size = IsDescribe(statement_) ? 0 : kRowsPerPage,
                                       .paging_state = paging_state_,
                                       .consistency = consistency});
  client.UseTracing(false);

  CqlReply reply = client.Receive();
  outcome.warnings.assign(reply.warnings().begin(), reply.warnings().end());
  if (reply.is_error()) {
    outcome.failure = FailureOf(reply, statement_);
  } else {
    TakeResult(reply, outcome);
  }
  if (reply.trace_id().empty()) return;
  // The statement has run, whatever becomes of its trace.
  try {
    outcome.trace = FetchTrace(reply.trace_id());
  } catch (const client::ClientError& error) {
    Disconnect();
    outcome.warnings.push_back(fmt::format("the trace could not be fetched: {}", error.what()));
  }
}

void CqlShell::TakeResult(CqlReply& reply, Outcome& outcome) {
  if (reply.kind() == ResultKind::kSetKeyspace) {
    keyspace_ = NotationReader(reply.rest()).ReadString();
    outcome.message = "switched to keyspace " + keyspace_;
  } else if (reply.kind() == ResultKind::kSchemaChange) {
    outcome.message = DescribeChange(NotationReader(reply.rest()));
  }
  if (reply.kind() != ResultKind::kRows) return;

  Table table = TableOf(reply);
  if (IsDescribe(statement_) && table.columns.back() == "create_statement") {
    outcome.message = Join(table.rows, "\n\n", [](const auto& row) { return row.back(); });
    return;
  }
  paging_state_ = reply.paging_state();
  rows_shown_ += table.rows.size();
  outcome.has_more = paging_state_.has_value();
  if (!outcome.has_more) outcome.message = fmt::format("({})", Counted(rows_shown_, "row"));
  outcome.table = std::move(table);
}

std::vector<TraceLine> CqlShell::FetchTrace(std::string_view id) {
  const std::string session = " WHERE session_id = " + FormatNative(TypeKind::kUuid, id);
  for (int left = kMostTriesForTrace; left > 0; --left) {
    const Table ended = Select(*client_, "SELECT duration FROM system_traces.sessions" + session);
    if (!ended.rows.empty() && ended.rows.front().front() != "null") break;
    std::this_thread::sleep_for(kPauseBetweenTries);
  }

  const Table events =
      Select(*client_,
             "SELECT source, thread, source_elapsed, activity FROM system_traces.events" + session);
  std::set<std::string> sources;
  for (const std::vector<std::string>& event : events.rows) sources.insert(event.front());
  std::vector<TraceLine> lines;
  for (const std::vector<std::string>& event : events.rows) {
    // The nodes of Gemel's ring have no threads, and give their names in that column.
    const std::string& thread = event[1];
    const std::string node = thread.starts_with("node") ? thread
                             : sources.size() > 1       ? event[0]
                                                        : "";
    lines.push_back({node, ParseNumber<std::int64_t>(event[2]), event[3]});
  }
  return lines;
}

std::vector<std::string> CqlShell::Names() {
  std::vector<std::string> names;
  for (const std::string& query :
       {std::string("SELECT keyspace_name FROM system_schema.keyspaces"),
        "SELECT table_name, column_name FROM system_schema.columns WHERE keyspace_name = " +
            Quote(keyspace_.empty() ? "system" : keyspace_)}) {
    const Table found = Select(Client(), query);
    for (const std::vector<std::string>& row : found.rows) {
      std::ranges::transform(row, std::back_inserter(names), QuoteName);
    }
  }
  return names;
}

}  // namespace gemel::shell
