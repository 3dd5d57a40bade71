#include "cluster_sim/replica_set/config.h"
#include "cluster_sim/sharding/sharded_cluster.h"
#include "embed/bson_values.h"
#include "embed/core.h"
#include "gemel/gemel.h"
#include "server/served_ring.h"

namespace gemel {
namespace {

using sim::Words;

std::string NameOf(Engine engine) {
  using storage::EngineKind;
  if (engine == Engine::kUsual) return {};
  if (engine == Engine::kMemory) return std::string(EngineName(EngineKind::kMemory));
  return std::string(
      EngineName(engine == Engine::kLmdb ? EngineKind::kLmdb : EngineKind::kRocksdb));
}

std::optional<std::size_t> CountOf(std::string_view what, int count, std::size_t most) {
  if (count == 0) return std::nullopt;
  if (count > 0 && std::cmp_less_equal(count, most)) return count;
  throw Error(fmt::format("{} must be from 0 to {}", what, most));
}

server::ServeOptions Translate(const Options& options) {
  if (options.engine == Engine::kMemory && !options.folder.empty()) {
    throw Error("an instance in memory has no folder");
  }
  if (!options.listen && (options.mongo_port != 0 || options.cql_port != 0 || options.hbase_port)) {
    throw Error("a port is of no use unless the instance listens");
  }
  const auto members = CountOf("replica_set", options.replica_set, sim::replication::kMostMembers);
  const auto shards = CountOf("shards", options.shards, sim::sharding::kMostShards);
  if (members && shards) throw Error("an instance has either a replica set or shards");
  return {.folder = options.folder,
          .temporary = options.folder.empty(),
          .documents = {.port = options.mongo_port, .engine = NameOf(options.engine)},
          .columns = {.port = options.cql_port, .engine = NameOf(options.engine)},
          .hbase_port = options.hbase_port,
          .ring = {.nodes = CountOf("nodes", options.nodes, server::kMostServedNodes)},
          .document_cluster = members  ? fmt::format("members {}", *members)
                              : shards ? fmt::format("shards {}", *shards)
                                       : "",
          .listens = options.listen,
          .allows_test_controls = options.allow_test_controls,
          .script_program = options.script_program};
}

/// Each stays one word, whatever it holds.
Words WordsOf(std::initializer_list<std::string_view> all) {
  Words words;
  for (const std::string_view word : all) words.Add(std::string(word));
  return words;
}

std::string TextOf(std::chrono::microseconds time) { return fmt::format("{}us", time.count()); }

std::string RunControl(embed::Core& core, std::string_view name, const Words& words) try {
  const sim::Answer answer = core.server().Control(name, words);
  if (answer.is_failure) throw Error(answer.ToText());
  return answer.detail;
} catch (...) {
  embed::RethrowAsError();
}

/// The error counts only without a delay.
void Inject(embed::Core& core, const Requests& requests,
            std::optional<std::chrono::microseconds> delay, std::string_view error) try {
  Words words = WordsOf({requests.api == Api::kMongodb ? "mongodb" : "cql"});
  delay ? words.Add(TextOf(*delay)) : words.AddOption("error", std::string(error));
  if (!requests.verb.empty()) words.Add(requests.verb);
  if (!requests.on.empty()) words.AddOption("on", requests.on);
  words.AddOption("times", std::to_string(requests.times));
  RunControl(core, delay ? "delay" : "fail", words);
} catch (...) {
  embed::RethrowAsError();
}

Siblings CallKeyValues(embed::Core& core, const sim::KeyValueCall& call,
                       const KeyValueOptions& options) try {
  server::ServedRing* ring = core.server().ring();
  if (ring == nullptr) throw Error("the key-value store needs a ring: set Options::nodes");
  Words words;
  for (const auto& [name, count] :
       {std::pair{"n", options.n}, {"r", options.r}, {"w", options.w}}) {
    if (count != 0) words.AddOption(name, std::to_string(count));
  }
  if (!options.context.empty()) words.AddOption("context", options.context);
  if (!options.via.empty()) words.AddOption("via", options.via);
  words.AddOption("quorum", options.sloppy ? "sloppy" : "strict");

  const sim::KeyValueResult result = ring->CallKeyValues(call, words);
  if (result.outcome != sim::KeyValueResult::Outcome::kOk) {
    throw Error(fmt::format("{}: {}", result.OutcomeText(), result.cause));
  }
  return {result.versions.Values(), call.request.ContextText(result.versions.clock)};
} catch (...) {
  embed::RethrowAsError();
}

sim::KeyValueCall CallOn(sim::KeyValueVerb verb, std::string_view name_space, std::string_view key,
                         std::string_view value = {}) {
  return {.verb = verb,
          .request = {std::string(name_space), std::string(key)},
          .value = std::string(value)};
}

server::LayerStatus StatusOfListening(server::Database& database) {
  server::LayerStatus status = database.Status();
  if (status.uri.empty()) throw Error("the instance has no socket: set Options::listen");
  return status;
}

}  // namespace

Instance::Instance(const Options& options) try
    : core_(std::make_shared<embed::Core>(Translate(options))) {
} catch (...) {
  embed::RethrowAsError();
}

Collection Instance::GetCollection(std::string database, std::string name) const {
  return {core_, std::move(database), std::move(name)};
}

Document Instance::RunCommand(std::string_view database, const Document& command) const {
  return core_->RunCommand(database, embed::ViewOf(command));
}

Cql Instance::ConnectCql() const { return Cql(core_); }

Hbase Instance::ConnectHbase() const { return Hbase(core_); }

Siblings Instance::Get(std::string_view name_space, std::string_view key,
                       const KeyValueOptions& options) const {
  return CallKeyValues(*core_, CallOn(sim::KeyValueVerb::kGet, name_space, key), options);
}

Siblings Instance::Put(std::string_view name_space, std::string_view key, std::string_view value,
                       const KeyValueOptions& options) const {
  return CallKeyValues(*core_, CallOn(sim::KeyValueVerb::kPut, name_space, key, value), options);
}

Siblings Instance::Delete(std::string_view name_space, std::string_view key,
                          const KeyValueOptions& options) const {
  return CallKeyValues(*core_, CallOn(sim::KeyValueVerb::kDelete, name_space, key), options);
}

std::string Instance::MongoUri() const {
  return StatusOfListening(core_->server().documents()).uri;
}

std::uint16_t Instance::CqlPort() const {
  server::Database& columns = core_->server().columns();
  StatusOfListening(columns);
  return columns.host().listener()->endpoint().port;
}

std::uint16_t Instance::HbasePort() const {
  const Listener* listener = core_->server().hbase().host().listener();
  if (listener == nullptr) throw Error("HBase has no socket: set Options::listen and hbase_port");
  return listener->endpoint().port;
}

void Instance::Reset() const { RunControl(*core_, "reset", {}); }

void Instance::Snapshot(std::string_view name) const {
  RunControl(*core_, "snapshot", WordsOf({name}));
}

void Instance::Restore(std::string_view name) const {
  RunControl(*core_, "restore", WordsOf({name}));
}

void Instance::Advance(std::chrono::microseconds by) const {
  RunControl(*core_, "advance", WordsOf({TextOf(by)}));
}

void Instance::Fail(const Requests& requests, std::string_view error) const {
  Inject(*core_, requests, std::nullopt, error);
}

void Instance::Delay(const Requests& requests, std::chrono::microseconds by) const {
  Inject(*core_, requests, by, {});
}

void Instance::ClearFaults() const { RunControl(*core_, "clear-faults", {}); }

void Instance::Stop(std::string_view node) const { RunControl(*core_, "stop", WordsOf({node})); }
void Instance::Start(std::string_view node) const { RunControl(*core_, "start", WordsOf({node})); }

void Instance::Partition(const std::vector<std::string>& nodes) const {
  std::string group;
  for (const std::string& node : nodes) group += (group.empty() ? "" : ",") + node;
  RunControl(*core_, "partition", WordsOf({group}));
}

void Instance::Heal() const { RunControl(*core_, "heal", {}); }

std::string Instance::Control(std::string_view command) const try {
  Words words(command);
  const std::string name = words.Take("a control");
  return RunControl(*core_, name, words);
} catch (...) {
  embed::RethrowAsError();
}

}  // namespace gemel
