#include "bench/targets/target.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/random.h"
#include "base/strings.h"
#include "bench/targets/sites.h"
#include "client/scratch_name.h"
#include "document_layer/bson/text.h"
#include "wide_column_layer/cql/coordinator.h"

namespace gemel::bench {
namespace {

using wide_column::Consistency;
using Syncing = Target::Syncing;

constexpr int kMostNodes = 50;
constexpr int kUsualReplicas = 3;
constexpr std::array<std::string_view, 3> kClusters{"nodes", "members", "shards"};

template <class... Arguments>
[[noreturn]] void Refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// A URI, from which the harness takes its own options one by one.
class Uri {
 public:
  explicit Uri(std::string_view text) : place_(text.substr(0, text.find('?'))) {
    if (place_.size() == text.size()) return;
    for (const std::string_view option : Split(text.substr(place_.size() + 1), "&")) {
      options_.emplace_back(option);
    }
  }

  const std::string& place() const { return place_; }
  const std::string& taken() const { return taken_; }

  std::optional<std::string> Take(std::string_view name) {
    const auto found = std::ranges::find_if(options_, [&](std::string_view option) {
      return option.substr(0, option.find('=')) == name;
    });
    if (found == options_.end()) return std::nullopt;
    const std::string option = std::move(*found);
    options_.erase(found);
    taken_ += (taken_.empty() ? '?' : '&') + option;
    return option.substr(std::min(name.size() + 1, option.size()));
  }

  bool TakeFlag(std::string_view name) {
    return std::ranges::count(options_, name) > 0 && Take(name);
  }

  std::optional<int> TakeCount(std::string_view name) {
    const std::optional<std::string> text = Take(name);
    if (!text) return std::nullopt;
    int count = 0;
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data(), end, count).ptr != end || count < 1 || count > kMostNodes) {
      Refuse("a target's {} must be a number from 1 to {}", name, kMostNodes);
    }
    return count;
  }

  std::string Rest() const {
    std::string rest = place_;
    for (const std::string& option : options_) rest += (rest == place_ ? '?' : '&') + option;
    return rest;
  }

 private:
  std::string place_;
  std::vector<std::string> options_;
  std::string taken_;
};

Consistency ParseConsistency(std::string_view name, Protocol protocol) {
  const auto is_named = [name](std::string_view level) { return EqualIgnoringCase(name, level); };
  if (protocol == Protocol::kMongodb) {
    if (is_named("one")) return Consistency::kOne;
    if (is_named("majority")) return Consistency::kQuorum;
    Refuse("documents take consistency=one or majority");
  }
  const auto& names = wide_column::kConsistencyNames;
  const auto* const found = std::ranges::find_if(names, is_named);
  if (found == names.end() || is_named("serial") || is_named("local_serial")) {
    Refuse(
        "consistency must be any, one, two, three, quorum, all, local_one, local_quorum or "
        "each_quorum");
  }
  return static_cast<Consistency>(found - names.begin());
}

int ReplicasThatAnswer(Consistency level, int replicas) {
  // At ANY a hint will do.
  return level == Consistency::kAny ? 0 : wide_column::ReplicasNeeded(level, replicas);
}

Terms TakeTerms(Uri& uri, std::optional<Protocol> protocol, int usual_replicas) {
  Terms terms;
  if (!protocol) return terms;
  if (protocol == Protocol::kCql)
    terms.replicas = uri.TakeCount("replicas").value_or(usual_replicas);
  if (const auto level = uri.Take("consistency")) {
    terms.consistency = ParseConsistency(*level, *protocol);
  }
  if (ReplicasThatAnswer(terms.consistency, terms.replicas) > terms.replicas) {
    Refuse("consistency {} needs more replicas than {}", NameOf(terms.consistency), terms.replicas);
  }
  return terms;
}

Target FindLocal(Uri& uri) {
  const std::size_t colon = uri.place().find(':');
  const std::string layer = uri.place().substr(0, colon);
  const auto engine = storage::EngineNamed(uri.place().substr(colon + 1));
  if (!engine || engine == storage::EngineKind::kMemory ||
      (layer != "documents" && layer != "columns" && layer != "engine")) {
    Refuse(
        "a target is mongodb://HOST, cql://HOST, or documents:, columns: or engine: followed by "
        "lmdb or rocksdb");
  }

  LocalWish wish{.engine = *engine};
  if (layer != "engine") {
    wish.protocol = layer == "documents" ? Protocol::kMongodb : Protocol::kCql;
    wish.listens = uri.TakeFlag("wire");
  }
  for (const std::string_view cluster : kClusters) {
    if (!wish.cluster.empty() || layer != (cluster == "nodes" ? "columns" : "documents")) continue;
    if (const auto size = uri.TakeCount(cluster)) {
      wish = {wish.protocol, wish.engine, /*listens=*/true, std::string(cluster), *size};
    }
  }

  Target target = LocalTarget(wish);
  target.terms = TakeTerms(uri, wish.protocol, std::min(wish.cluster_size, kUsualReplicas));
  target.name = uri.place() + uri.taken();
  if (uri.Rest() != uri.place()) Refuse("{} has no such option", uri.Rest());
  if (target.terms.replicas > wish.cluster_size) Refuse("{} has too few nodes", target.name);
  return target;
}

Target FindRunning(Uri& uri, const Progress& progress) {
  const Protocol protocol = client::ParseServerUri(uri.place()).protocol;
  if (protocol == Protocol::kHbase) Refuse("hbase:// is not supported as a target");
  const Terms terms = TakeTerms(uri, protocol, 1);
  const client::Target server = client::RemoteTarget(client::ParseServerUri(uri.Rest()));
  Target target = RunningServer(server, progress);
  target.terms = terms;
  target.name = server.label + uri.taken();
  return target;
}

}  // namespace

Consistency Terms::ReadConsistency() const {
  return consistency == Consistency::kAny ? Consistency::kOne : consistency;
}

bool Terms::AllowsStaleReads() const {
  const int writers = ReplicasThatAnswer(consistency, replicas);
  return writers + ReplicasThatAnswer(ReadConsistency(), replicas) <= replicas;
}

std::string Terms::WriteConcern() const {
  return document::bson::FromText(
      fmt::format("{{writeConcern: {{w: {}, j: {}}}}}",
                  consistency == Consistency::kOne ? "1" : R"("majority")", syncs));
}

std::string Terms::CreateCollection(std::string_view name) const {
  constexpr std::string_view kPlain =
      R"(, storageEngine: {wiredTiger: {configString: "block_compressor=none"}})";
  return document::bson::FromText(
      fmt::format(R"({{create: "{}"{}}})", name, compresses ? "" : kPlain));
}

std::string Terms::CreateKeyspace(std::string_view name) const {
  return fmt::format(
      "CREATE KEYSPACE {} WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': "
      "{}}}",
      name, replicas);
}

std::string_view Terms::TableOptions() const {
  return compresses ? " WITH compression = {'class': 'LZ4Compressor'}"
                    : " WITH compression = {'enabled': false}";
}

std::string UniqueScratchName() {
  SystemRandom random;
  return client::ScratchName("bench", random);
}

void MatchDurability(std::vector<Target>& targets, std::string_view wish) {
  if (wish == "as-is") return;
  const bool one_must_sync = std::ranges::count(targets, Syncing::kAlways, &Target::syncing) > 0;
  const bool syncs = wish == "synced" || (wish == "matched" && one_must_sync);
  for (Target& target : targets) {
    target.terms.syncs = syncs;
    if (target.syncing != (syncs ? Syncing::kNever : Syncing::kAlways)) continue;
    Refuse(
        "{} {} syncs a write before it answers, and this run's writes are {}. Start it otherwise, "
        "or accept an unequal race with --durability as-is",
        target.name, syncs ? "never" : "always", syncs ? "synced" : "unsynced");
  }
}

std::vector<Target> FindTargets(const Options& options, const Progress& progress) {
  std::vector<Target> targets;
  std::map<std::string, int> uses_of_name;
  for (const std::string& text : options.uris) {
    Uri uri(text);
    const bool is_running = text.find("://") != std::string::npos;
    Target& target = targets.emplace_back(is_running ? FindRunning(uri, progress) : FindLocal(uri));
    target.terms.compresses = options.compression == "default";
    // Racing a target against itself shows how large the noise is.
    if (const int use = ++uses_of_name[target.name]; use > 1)
      target.name += fmt::format(" #{}", use);
  }
  MatchDurability(targets, options.durability);
  return targets;
}

std::string DescribeTerms(const Target& target) {
  if (target.syncing == Syncing::kStoresNothing) return "nothing is stored";
  const Terms& terms = target.terms;
  std::string text = terms.syncs || target.syncing == Syncing::kAlways ? "writes are synced"
                                                                       : "writes are not synced";
  if (target.syncing == Syncing::kUnknown) text = "it does not say whether writes are synced";
  text += terms.compresses ? "; its default compression" : "; no compression";
  if (target.protocol == Protocol::kCql && terms.replicas > 1) {
    text += fmt::format("; {} replicas, at {}", terms.replicas, NameOf(terms.consistency));
  } else if (target.protocol == Protocol::kMongodb && terms.consistency != Consistency::kOne) {
    text += "; majority writes";
  }
  return text;
}

}  // namespace gemel::bench
