#include "validate/cql_dialect.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <thread>

#include "base/strings.h"
#include "client/cql_client.h"
#include "client/scratch_name.h"
#include "wide_column_layer/types/json.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"

namespace gemel::validate {
namespace {

using namespace wide_column;  // Types, and the protocol's numbers.
using client::CqlClient;
using client::CqlColumn;
using client::CqlReply;

constexpr std::string_view kScratchName = "$ks";
constexpr std::string_view kBar = " | ";
constexpr std::array kOptionNames = {"page",    "level", "values", "batch",
                                     "prepare", "raw",   "first",  "ping"};

struct ParsedRequest {
  std::map<std::string, std::string> options;
  std::string text;
};

ParsedRequest ParseRequest(std::string_view request) {
  ParsedRequest parsed;
  while (true) {
    request.remove_prefix(std::min(request.find_first_not_of(" \n"), request.size()));
    const std::string name(request.substr(0, request.find(' ')));
    const std::size_t bar = request.find(" |");
    if (bar == std::string_view::npos || std::ranges::count(kOptionNames, name) == 0) break;
    parsed.options[name] = request.substr(0, bar).substr(std::min(name.size() + 1, bar));
    request.remove_prefix(bar + 2);
  }
  parsed.text = request;
  return parsed;
}

// The values for one execution.
struct BoundValues {
  BoundValues(const Json& list, const std::vector<CqlColumn>& markers) {
    for (std::size_t i = 0; i < list.items.size(); ++i) {
      const Json& item = list.items[i];
      const std::string key = item.keys.empty() ? "" : item.keys.front();
      if (key == "unset") unset_mask |= std::uint64_t{1} << i;
      owned.push_back(key == "unset" ? std::nullopt
                      : key == "hex" ? FromHex(item.items.front().text)
                                     : FromJson(*markers.at(i).type, item));
    }
    views.assign(owned.begin(), owned.end());
  }

  std::vector<OwnedValue> owned;
  std::vector<Value> views;
  std::uint64_t unset_mask = 0;
};

std::string ShowColumns(const std::vector<CqlColumn>& columns) {
  return Join(columns, kBar, [](const CqlColumn& c) { return c.name + ' ' + TypeName(*c.type); });
}

std::string ShowRows(CqlReply& reply) {
  const std::vector<CqlColumn> columns = reply.Columns();
  std::string shown;
  for (std::size_t row = 0; row < reply.row_count(); ++row) {
    const std::string line = Join(columns, kBar, [&](const CqlColumn& c) {
      return FormatLiteral(*c.type, reply.NextValue());
    });
    // A line of an answer may not be blank, nor look like a request or a comment.
    shown += ReplaceAll(line, "\n", "\n\\") + '\n';
  }
  return shown;
}

std::string ShowPrepared(const CqlReply& reply) {
  const auto number = [](std::uint16_t marker) { return std::to_string(marker); };
  return fmt::format(
      "markers: ({})\npartition key: ({})\ncolumns: ({})\n", ShowColumns(reply.Markers()),
      Join(reply.partition_key_markers(), ", ", number), ShowColumns(reply.Columns()));
}

std::string Show(CqlReply reply) {
  if (reply.is_error()) return fmt::format("error {:04x}\n", reply.error_code());
  if (reply.header().opcode != Opcode::kResult) {
    return fmt::format("opcode {:02x}\n", static_cast<int>(reply.header().opcode));
  }
  if (reply.kind() == ResultKind::kRows)
    return ShowColumns(reply.Columns()) + '\n' + ShowRows(reply);
  if (reply.kind() == ResultKind::kPrepared) return ShowPrepared(reply);
  std::vector<std::string_view> words;
  for (NotationReader rest(reply.rest()); !rest.empty();) words.push_back(rest.ReadString());
  return words.empty() ? "ok\n" : Join(words, " ") + '\n';
}

bool StartsABuild(std::string_view statement) {
  const std::string lower = ToLower(statement);
  return lower.starts_with("create index") || lower.starts_with("create custom index") ||
         lower.starts_with("create materialized view");
}

class CqlDialect final : public Dialect {
 public:
  CqlDialect(Connector connect, Random& random, CqlDefaults defaults)
      : connect_(std::move(connect)),
        defaults_(std::move(defaults)),
        keyspace_(client::ScratchName("scratch", random)) {}

  std::string Answer(std::string_view request) override {
    const ParsedRequest parsed = ParseRequest(ReplaceAll(request, kScratchName, keyspace_));
    const std::string answer = parsed.options.contains("raw") ? SendRaw(parsed) : Send(parsed);
    if (!answer.starts_with("error") && StartsABuild(parsed.text)) AwaitBuilds();
    return ReplaceAll(answer, keyspace_, kScratchName);
  }

  void Disconnect() override { client_.reset(); }

  void CleanUp() override {
    CqlClient(connect_(), defaults_.login).Query("DROP KEYSPACE IF EXISTS " + keyspace_);
    Disconnect();
  }

 private:
  CqlClient& Client() {
    if (client_) return *client_;
    client_.emplace(connect_(), defaults_.login);
    client_->Query("CREATE KEYSPACE IF NOT EXISTS " + keyspace_ +
                   " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': " +
                   std::to_string(defaults_.copies) + '}');
    client_->Query("USE " + keyspace_);
    return *client_;
  }

  // Cassandra builds even an empty index in the background, and fails reads until it is done.
  void AwaitBuilds() {
    using namespace std::chrono_literals;
    const auto count = [&](std::string_view table, std::string_view key = "keyspace_name") {
      return Client()
          .Query(fmt::format("SELECT * FROM {} WHERE {} = '{}'", table, key, keyspace_))
          .row_count();
    };
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (count(R"(system."IndexInfo")", "table_name") < count("system_schema.indexes") ||
           count("system.built_views") < count("system_schema.views")) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error("the server takes too long to build an index or view");
      }
      std::this_thread::sleep_for(10ms);
    }
  }

  std::string Send(const ParsedRequest& request) {
    const auto& [options, text] = request;
    client::CqlOptions sent{.consistency = defaults_.level};
    if (options.contains("page")) sent.page_size = std::stoi(options.at("page"));
    if (options.contains("level")) {
      const auto* level = std::ranges::find(kConsistencyNames, options.at("level"));
      sent.consistency = static_cast<Consistency>(level - kConsistencyNames.begin());
    }
    if (!options.contains("prepare") && !options.contains("values")) {
      return FetchPages(sent, [&] { Client().SendQuery(request.text, sent); });
    }

    Client().SendPrepare(text);
    const CqlReply prepared = Client().Receive();
    if (prepared.is_error() || options.contains("prepare")) return Show(prepared);
    const std::string id(prepared.prepared_id());
    const Json values = ParseJson(options.at("values"));
    if (options.contains("batch")) return SendBatch(id, values, prepared.Markers());

    const BoundValues bound(values, prepared.Markers());
    sent.values = bound.views;
    sent.unset_mask = bound.unset_mask;
    return FetchPages(sent, [&] { Client().SendExecute(id, sent); });
  }

  // An empty page is not shown: a server may or may not know that the page before it was the last.
  std::string FetchPages(client::CqlOptions& options, const std::function<void()>& send) {
    std::string shown;
    OwnedValue paging_state;
    do {
      options.paging_state = paging_state;
      send();
      CqlReply reply = Client().Receive();
      paging_state = reply.paging_state();
      if (shown.empty() || reply.is_error()) {
        shown += Show(reply);
      } else if (reply.row_count() > 0) {
        shown += "-- next page\n" + ShowRows(reply);
      }
      // Cassandra hangs up after a protocol error.
      if (reply.is_error() && reply.error_code() == static_cast<int>(ErrorCode::kProtocol))
        Disconnect();
    } while (paging_state);
    return shown;
  }

  std::string SendBatch(const std::string& id, const Json& lists,
                        const std::vector<CqlColumn>& markers) {
    std::vector<BoundValues> bound;
    std::vector<client::CqlBatchEntry> entries;
    bound.reserve(lists.items.size());
    entries.reserve(lists.items.size());
    for (const Json& list : lists.items)
      entries.push_back({id, bound.emplace_back(list, markers).views});
    Client().SendBatch(BatchKind::kUnlogged, entries);
    return Show(Client().Receive());
  }

  std::string SendRaw(const ParsedRequest& request) {
    const auto bytes = FromHex(ReplaceAll(ReplaceAll(request.text, " ", ""), "\n", ""));
    if (!bytes) throw std::runtime_error("a raw request is pairs of hexadecimal digits");
    std::optional<CqlClient> started;
    std::unique_ptr<client::Connection> bare = connect_();
    client::Connection& connection = *bare;
    if (!request.options.contains("first")) started.emplace(std::move(bare), defaults_.login);

    std::string shown;
    try {
      connection.Send(*bytes);
      shown = Show(CqlReply(connection.Receive(client::CqlFraming())));
      if (!request.options.contains("ping")) return shown;
      std::string ping;
      BeginFrame(ping, {.opcode = Opcode::kOptions});
      connection.Send(ping);
      connection.Receive(client::CqlFraming());
      return shown + "connection open\n";
    } catch (const client::ConnectionClosed&) {
      return shown + "connection closed\n";
    }
  }

  Connector connect_;
  CqlDefaults defaults_;
  std::string keyspace_;
  std::optional<CqlClient> client_;
};

}  // namespace

std::unique_ptr<Dialect> MakeCqlDialect(Connector connect, Random& random, CqlDefaults defaults) {
  return std::make_unique<CqlDialect>(std::move(connect), random, std::move(defaults));
}

}  // namespace gemel::validate
