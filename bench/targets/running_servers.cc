// Servers that run elsewhere. All that is known of one is what it reports over the wire, and its
// counters are those of the whole server, with whatever else that is doing.
#include <fmt/core.h>

#include "bench/targets/sites.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace {

namespace bson = document::bson;
using Syncing = Target::Syncing;

constexpr double kMebibyte = 1 << 20;
constexpr double kMicrosecond = 1e-6;

/// The reply to a command, which a user with few rights may see refused.
class Reply {
 public:
  Reply(client::MongoClient& client, std::string_view database, std::string_view command) {
    const std::string request = bson::FromText(command);
    client.Send(database, bson::Document(request));
    bytes_ = client.Receive().bytes();
  }

  bson::Value At(std::initializer_list<std::string_view> path) const {
    bson::Value value = bson::Document(bytes_);
    for (const std::string_view name : path) {
      value = value.is_document() ? value.document().Get(name) : bson::Value();
    }
    return value;
  }

  std::optional<double> Number(std::initializer_list<std::string_view> path,
                               double unit = 1) const {
    const bson::Value value = At(path);
    return value.is_number() ? std::optional(value.ToDouble() * unit) : std::nullopt;
  }

  std::string_view Text(std::string_view name) const {
    const bson::Value value = At({name});
    return value.is_string() ? value.string() : "";
  }

 private:
  std::string bytes_;
};

std::optional<double> Sum(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

/// CQL tells of none of the counters, and has no way to ask for a flush.
class Scratch : public Site {
 public:
  Scratch(client::Target server, const Progress& progress)
      : server_(std::move(server)), progress_(progress) {
    server_.database = UniqueScratchName();
  }

  // On a new connection, because after a failure the others may have replies on their way.
  ~Scratch() override {
    try {
      if (server_.protocol == Protocol::kCql) {
        server_.Cql().Query("DROP KEYSPACE IF EXISTS " + server_.database);
      } else {
        const std::string command = bson::FromText("{dropDatabase: 1}");
        server_.Mongo().Run(server_.database, bson::Document(command));
      }
    } catch (const std::exception& error) {
      progress_.notify(fmt::format("could not drop {}: {}", server_.database, error.what()));
    }
  }

  const client::Target* server() override { return &server_; }

 private:
  client::Target server_;
  const Progress& progress_;
};

class MongoScratch final : public Scratch {
 public:
  using Scratch::Scratch;

  Counters ReadCounters() override {
    const Reply status(client_, "admin", "{serverStatus: 1}");
    has_wired_tiger_ = status.At({"wiredTiger"}).is_document();
    return {.cpu_seconds = Sum(status.Number({"extra_info", "user_time_us"}, kMicrosecond),
                               status.Number({"extra_info", "system_time_us"}, kMicrosecond)),
            .bytes_written = Sum(status.Number({"wiredTiger", "block-manager", "bytes written"}),
                                 status.Number({"wiredTiger", "log", "log bytes written"})),
            .bytes_read = status.Number({"wiredTiger", "block-manager", "bytes read"}),
            .resident_bytes = status.Number({"mem", "resident"}, kMebibyte)};
  }

  // WiredTiger writes its tables at a checkpoint, which otherwise comes once a minute.
  bool Settle() override {
    return has_wired_tiger_ && Reply(client_, "admin", "{fsync: 1}").At({"ok"}).IsTrue();
  }

  std::optional<double> BytesStored() override {
    return Reply(client_, server()->database, "{dbStats: 1}").Number({"totalSize"});
  }

 private:
  client::MongoClient client_ = server()->Mongo();
  bool has_wired_tiger_ = false;
};

Target AskMongodb(const client::Target& server) {
  client::MongoClient client = server.Mongo();
  const Reply build(client, "admin", "{buildInfo: 1}");
  if (build.Text("gemelVersion").empty()) {
    return {.description = fmt::format("MongoDB {}{}", build.Text("version"),
                                       build.At({"debug"}).IsTrue() ? " (a debug build)" : "")};
  }
  // Gemel syncs every write or none, whatever the write concern says.
  const Reply status(client, "admin", "{serverStatus: 1}");
  const bson::Value persists = status.At({"storageEngine", "persistent"});
  const Syncing syncing = persists.IsTrue() ? Syncing::kAlways : Syncing::kNever;
  return {.description = fmt::format("Gemel {}", build.Text("gemelVersion")),
          .syncing = persists.missing() ? Syncing::kUnknown : syncing};
}

Target AskCql(const client::Target& server) {
  client::CqlClient client = server.Cql();
  const auto setting = [&](std::string_view query) {
    client.SendQuery(query);
    client::CqlReply reply = client.Receive();
    return std::string(reply.row_count() == 0 ? "" : reply.NextValue().value_or(""));
  };
  const std::string version = setting("SELECT release_version FROM system.local");
  const std::string gemel =
      setting("SELECT value FROM system_views.settings WHERE name = 'gemel_version'");
  const std::string log =
      setting("SELECT value FROM system_views.settings WHERE name = 'commitlog_sync'");
  const Syncing syncing = log == "batch" || log == "group" ? Syncing::kAlways : Syncing::kNever;
  return {.description = gemel.empty() ? "Cassandra " + version : "Gemel " + gemel,
          .syncing = log.empty() ? Syncing::kUnknown : syncing};
}

}  // namespace

Target RunningServer(const client::Target& server, const Progress& progress) {
  Target target = server.protocol == Protocol::kMongodb ? AskMongodb(server) : AskCql(server);
  target.protocol = server.protocol;
  target.open = [server, &progress](const Terms&, bool) -> std::unique_ptr<Site> {
    if (server.protocol == Protocol::kCql) return std::make_unique<Scratch>(server, progress);
    return std::make_unique<MongoScratch>(server, progress);
  };
  return target;
}

}  // namespace gemel::bench
