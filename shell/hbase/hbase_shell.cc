#include "shell/hbase/hbase_shell.h"

#include <regex.h>

#include <algorithm>
#include <memory>

#include "base/bytes.h"
#include "base/wording.h"
#include "cluster_sim/script/words.h"
#include "shell/mistake.h"

namespace gemel::shell {
namespace {

using client::HbaseClient;
using hbase::kLatest;

constexpr std::int64_t kRowsPerPage = 100;
constexpr std::size_t kAnyNumber = SIZE_MAX;

struct Invocation {
  HbaseShell& shell;
  Outcome& outcome;
  std::span<const RubyValue> arguments;

  HbaseClient& client() const { return shell.Client(); }
  const std::string& table() const { return arguments[0].AsBytes(); }
  const std::string& row() const { return arguments[1].AsBytes(); }
  /// To these statements, "f" alone is the column "f:".
  std::string column() const {
    const std::string& name = arguments[2].AsBytes();
    return name.find(':') == std::string::npos ? name + ':' : name;
  }
  hbase::Timestamp TimestampAt(std::size_t position) const {
    return position < arguments.size() ? arguments[position].AsNumber(0, kLatest) : kLatest;
  }
  void Say(std::string_view done) const {
    outcome.message = fmt::format("{} table {}", done, table());
  }
};

void Create(const Invocation& call) {
  std::vector<hbase::Family> families;
  std::ranges::transform(call.arguments.subspan(1), std::back_inserter(families), FamilyOf);
  call.client().CreateTable(call.table(), families);
  call.Say("created");
}

void List(const Invocation& call) {
  const std::string pattern = fmt::format("^({})$", call.arguments.empty() ? ".*" : call.table());
  regex_t compiled;
  // Counted repeats would multiply the size of the compiled pattern.
  if (pattern.find('{') != std::string::npos ||
      regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw InvalidInput(call.arguments.front().offset, "this is not a simple regular expression");
  }
  const std::unique_ptr<regex_t, void (*)(regex_t*)> regex(&compiled, regfree);
  Table names{{"TABLE"}};
  for (const std::string& name : call.client().ListTables()) {
    if (regexec(regex.get(), name.c_str(), 0, nullptr, 0) == 0) names.rows.push_back({name});
  }
  call.outcome.message = fmt::format("({})", Counted(names.rows.size(), "row"));
  call.outcome.table = std::move(names);
}

void Describe(const Invocation& call) {
  Table families{
      {"NAME", "VERSIONS", "TTL", "COMPRESSION", "BLOOMFILTER", "IN_MEMORY", "BLOCKCACHE"}};
  for (const hbase::Family& family : call.client().Describe(call.table())) {
    families.rows.push_back(
        {family.name, std::to_string(family.versions),
         family.ttl_seconds == hbase::kForever ? "FOREVER" : std::to_string(family.ttl_seconds),
         family.compression, family.bloom_filter, fmt::format("{}", family.in_memory),
         fmt::format("{}", family.caches_blocks)});
  }
  call.outcome.table = std::move(families);
  call.outcome.message =
      fmt::format("Table {} is {}", call.table(),
                  call.client().IsEnabled(call.table()) ? "ENABLED" : "DISABLED");
}

void Exists(const Invocation& call) {
  const bool exists = std::ranges::count(call.client().ListTables(), call.table()) > 0;
  call.outcome.message = fmt::format("Table {} does {}exist", call.table(), exists ? "" : "not ");
}

template <bool kEnabled>
void IsEnabled(const Invocation& call) {
  call.outcome.message = fmt::format("{}", call.client().IsEnabled(call.table()) == kEnabled);
}

void Enable(const Invocation& call) {
  if (!call.client().IsEnabled(call.table())) call.client().Enable(call.table());
  call.Say("enabled");
}

void Disable(const Invocation& call) {
  if (call.client().IsEnabled(call.table())) call.client().Disable(call.table());
  call.Say("disabled");
}

void Drop(const Invocation& call) {
  call.client().Drop(call.table());
  call.Say("dropped");
}

void Truncate(const Invocation& call) {
  const std::vector<hbase::Family> families = call.client().Describe(call.table());
  Disable(call);
  Drop(call);
  call.client().CreateTable(call.table(), families);
  call.Say("truncated");
}

void Put(const Invocation& call) {
  call.client().Mutate(call.table(), {call.row(), {{call.column(), call.arguments[3].AsBytes()}}},
                       call.TimestampAt(4));
}

void DeleteAll(const Invocation& call) {
  if (call.arguments.size() == 2) return call.client().DeleteRow(call.table(), call.row());
  call.client().Mutate(call.table(), {call.row(), {{call.arguments[2].AsBytes()}}},
                       call.TimestampAt(3));
}

void Delete(const Invocation& call) {
  // Thrift would take it for the whole family.
  if (call.arguments[2].AsBytes().find(':') == std::string::npos) {
    throw InvalidInput(call.arguments[2].offset, "delete needs one column, as 'FAMILY:COLUMN'",
                       "deleteall takes a family");
  }
  const hbase::Timestamp until = call.TimestampAt(3);
  const std::vector<hbase::Cell> hit =
      call.client().GetVersions(call.table(), call.row(), call.arguments[2].AsBytes(), 2,
                                until == kLatest ? kLatest : until + 1);
  DeleteAll(call);
  if (hit.size() > 1 || (!hit.empty() && until != kLatest && hit.front().timestamp < until)) {
    call.outcome.warnings.emplace_back(
        "older versions went too, as in HBase 1. The shell of HBase 2 deletes only one");
  }
}

void Increment(const Invocation& call) {
  const std::int64_t amount =
      call.arguments.size() > 3 ? call.arguments[3].AsNumber(INT64_MIN, INT64_MAX) : 1;
  call.outcome.message =
      fmt::format("COUNTER VALUE = {}",
                  call.client().Increment(call.table(), call.row(), call.column(), amount));
}

void GetCounter(const Invocation& call) {
  const std::vector<hbase::Cell> cells =
      call.client().Get(call.table(), call.row(), {{call.column()}});
  if (cells.empty() || cells.front().value.size() != sizeof(std::int64_t)) {
    throw InvalidInput(call.arguments[2].offset, "there is no counter here");
  }
  call.outcome.message =
      fmt::format("COUNTER VALUE = {}", LoadBig<std::int64_t>(cells.front().value.data()));
}

void Append(const Invocation& call) {
  const std::vector<hbase::Cell> cells = call.client().Append(
      call.table(), {call.row(), {{call.column(), call.arguments[3].AsBytes()}}});
  call.outcome.message = "CURRENT VALUE = " + hbase::Printable(cells.at(0).value);
}

void Get(const Invocation& call) {
  HbaseRead read = ReadOf(call.arguments.subspan(2), ReadKind::kGet);
  if (call.row().empty()) {
    throw InvalidInput(call.arguments[1].offset, "a row's key cannot be empty");
  }
  read.scan.start = read.scan.stop = call.row();
  call.shell.StartScan(call.table(), read, call.outcome);
}

void Scan(const Invocation& call) {
  call.shell.StartScan(call.table(), ReadOf(call.arguments.subspan(1), ReadKind::kScan),
                       call.outcome);
}

void Count(const Invocation& call) {
  constexpr std::int32_t kRowsPerCall = 1000;
  ReadOf(call.arguments.subspan(1), ReadKind::kCount);  // Only to check the options.
  HbaseClient& client = call.client();
  const std::int32_t scanner =
      client.OpenScanner(call.table(), {.filter = "FirstKeyOnlyFilter() AND KeyOnlyFilter()"});
  std::size_t rows = 0;
  while (const std::size_t more = client.NextRows(scanner, kRowsPerCall).size()) rows += more;
  client.CloseScanner(scanner);
  call.outcome.message = fmt::format("({})", Counted(rows, "row"));
}

struct Verb {
  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  std::string_view usage;
  void (*run)(const Invocation&);
};

constexpr Verb kVerbs[] = {
    {"append", 4, 4, ", 'ROW', 'FAMILY:COLUMN', 'VALUE'", Append},
    {"count", 1, 2, "[, INTERVAL => 1000]", Count},
    {"create", 2, kAnyNumber, ", 'FAMILY', {NAME => 'FAMILY', VERSIONS => 3}", Create},
    {"delete", 3, 4, ", 'ROW', 'FAMILY:COLUMN'[, TIMESTAMP]", Delete},
    {"deleteall", 2, 4, ", 'ROW'[, 'FAMILY:COLUMN'[, TIMESTAMP]]", DeleteAll},
    {"desc", 1, 1, "", Describe},
    {"describe", 1, 1, "", Describe},
    {"disable", 1, 1, "", Disable},
    {"drop", 1, 1, "", Drop},
    {"enable", 1, 1, "", Enable},
    {"exists", 1, 1, "", Exists},
    {"flush", 1, 1, "", [](const Invocation& call) { call.client().Flush(call.table()); }},
    {"get", 2, kAnyNumber, ", 'ROW'[, {COLUMN => 'FAMILY:COLUMN', VERSIONS => 3}]", Get},
    {"get_counter", 3, 3, ", 'ROW', 'FAMILY:COLUMN'", GetCounter},
    {"incr", 3, 4, ", 'ROW', 'FAMILY:COLUMN'[, AMOUNT]", Increment},
    {"is_disabled", 1, 1, "", IsEnabled<false>},
    {"is_enabled", 1, 1, "", IsEnabled<true>},
    {"list", 0, 1, "", List},
    {"major_compact", 1, 1, "",
     [](const Invocation& call) { call.client().MajorCompact(call.table()); }},
    {"put", 4, 5, ", 'ROW', 'FAMILY:COLUMN', 'VALUE'[, TIMESTAMP]", Put},
    {"scan", 1, 2, "[, {STARTROW => 'ROW', LIMIT => 10}]", Scan},
    {"truncate", 1, 1, "", Truncate},
};

/// The message begins with the full name of a Java exception, and may end with a stack trace.
Mistake MistakeOf(const client::HbaseRefusal& refusal) {
  std::string_view message = refusal.what();
  message = message.substr(0, message.find("\n\tat "));
  const std::size_t colon = message.find(": ");
  if (!refusal.JavaName().ends_with("Exception") || colon == std::string_view::npos) {
    return Mistake({refusal.kind(), std::string(message)});
  }
  return Mistake({refusal.JavaName(), std::string(message.substr(colon + 2))});
}

}  // namespace

HbaseClient& HbaseShell::Client() {
  if (!servers_.hbase) {
    throw Mistake({"NoServer", "this is for HBase, and the shell has no hbase:// server"});
  }
  if (client_ && !IsStale(*connection_)) return *client_;
  client_.reset();
  std::unique_ptr<client::Connection> connection = servers_.hbase();
  connection_ = connection.get();
  return client_.emplace(std::move(connection));
}

void HbaseShell::Run(std::string_view statement, Outcome& outcome) try {
  const RubyCall call = ParseRuby(statement);
  const Verb* verb = sim::FindNamed(kVerbs, call.verb);
  if (verb == nullptr) {
    throw NotSupported(0, "HBase's " + call.verb, "it has " + sim::NamesIn(kVerbs));
  }
  const std::size_t count = call.arguments.size();
  if (count < verb->least_arguments || count > verb->most_arguments) {
    throw InvalidInput(
        count < verb->least_arguments ? statement.size()
                                      : call.arguments[verb->most_arguments].offset,
        count < verb->least_arguments ? "an argument is missing" : "this argument is one too many",
        fmt::format("{} 'TABLE'{}", verb->name, verb->usage));
  }
  outcome.warnings = call.warnings;
  verb->run({*this, outcome, call.arguments});
} catch (const client::HbaseRefusal& refusal) {
  throw MistakeOf(refusal);
}

void HbaseShell::StartScan(const std::string& table, const HbaseRead& read, Outcome& outcome) {
  CloseScan();
  scan_ = {table, read, Client().OpenScanner(table, read.scan)};
  ShowMore(outcome);
}

void HbaseShell::CloseScan() try {
  if (const std::optional<Scan> scan = std::exchange(scan_, std::nullopt)) {
    Client().CloseScanner(scan->scanner);
  }
} catch (const client::HbaseRefusal&) {  // NOLINT(bugprone-empty-catch): it has timed out.
}

bool HbaseShell::AddRow(const hbase::Row& row, Table& cells) {
  const HbaseRead& read = scan_->read;
  const std::size_t size_before = cells.rows.size();
  for (const hbase::Cell& newest : row.cells) {
    const std::vector<hbase::Cell> versions =
        read.versions == 1 ? std::vector{newest}
                           : Client().GetVersions(scan_->table, row.key, newest.column,
                                                  read.versions, read.scan.selection.before);
    for (const auto& [column, timestamp, value] : versions) {
      if (timestamp < read.since) continue;
      cells.rows.push_back({hbase::Printable(row.key), hbase::Printable(column),
                            std::to_string(timestamp), hbase::Printable(value)});
    }
  }
  return cells.rows.size() > size_before;
}

void HbaseShell::ShowMore(Outcome& outcome) try {
  Table cells{{"ROW", "COLUMN", "TIMESTAMP", "VALUE"}};
  const std::int64_t page_end = std::min(scan_->read.most_rows, scan_->rows_shown + kRowsPerPage);
  bool has_ended = false;
  while (!has_ended && scan_->rows_shown < page_end) {
    const std::vector<hbase::Row> rows =
        Client().NextRows(scan_->scanner, page_end - scan_->rows_shown);
    has_ended = rows.empty();
    for (const hbase::Row& row : rows) scan_->rows_shown += AddRow(row, cells) ? 1 : 0;
  }
  outcome.table = std::move(cells);
  outcome.has_more = !has_ended && scan_->rows_shown < scan_->read.most_rows;
  if (outcome.has_more) return;
  outcome.message = fmt::format("({})", Counted(scan_->rows_shown, "row"));
  CloseScan();
} catch (const client::HbaseRefusal& refusal) {
  throw MistakeOf(refusal);
}

}  // namespace gemel::shell
